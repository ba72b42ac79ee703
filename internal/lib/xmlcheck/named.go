package xmlcheck

// CharsetNamed returns the charset that a label names, in a declaration or in a
// Content-Type. The labels of UTF-16 give UTF-8, since only its bytes show UTF-16.
func CharsetNamed(label string) (Charset, error) { return charsetNamed([]byte(label)) }
