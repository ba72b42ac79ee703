package xmlcheck

import "fmt"

// SyntaxError says where and why a document was refused. It quotes nothing
// from the document but short names, so it is safe to log and to send back.
type SyntaxError struct {
	// Line and Column count from 1; Column counts characters.
	Line, Column int
	Cause        string
}

// Error gives the position and the cause.
func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// short quotes at most the first 32 characters of a name.
func short(name []byte) string {
	return fmt.Sprintf("%.32q", name)
}
