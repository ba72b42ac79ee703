package mailbox

import "fmt"

// Reason says which rule refused a request.
type Reason uint8

// The reasons.
const (
	NoRole Reason = iota + 1
	// OtherPartner means that the principal has the role, but not for this partner.
	OtherPartner
	WrongMediaType
	// TooLarge is for a body that would be refused however idle the node is.
	TooLarge
	// BeyondFeed is for a cursor that the feed has not reached, as after a restore.
	BeyondFeed
)

// RefusedError reports a request that a rule of this package refuses. Nothing was
// written, the same request would be refused again, and any client may see the text.
type RefusedError struct {
	Reason Reason
	text   string
}

func (e *RefusedError) Error() string { return e.text }

func refuse(reason Reason, format string, args ...any) error {
	return &RefusedError{reason, fmt.Sprintf(format, args...)}
}

func tooLarge(limit int64) error {
	return refuse(TooLarge, "the body is larger than the limit of %d bytes", limit)
}
