package mimepart

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/quotedprintable"
	"net/textproto"
	"strings"
)

// MaxParts bounds the parts of a form, and of a multipart body at all its depths.
const MaxParts = 1000

var errTooManyParts = unreadable("it has more than %d parts", MaxParts)

// ErrCoding is the cause of an Error for a part that is encoded in an unknown way.
var ErrCoding = errors.New("a part has a coding that the hub cannot undo")

// Error reports a body that cannot be taken apart. It also wraps an error of the
// body's own reader, which mime/multipart does not tell from its own.
type Error struct {
	// text leaves out a parser's error where that may quote the body, and so must not be logged.
	text  string
	cause error
}

func (e *Error) Error() string { return e.text }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.cause }

func unreadable(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &Error{cause.Error(), cause}
}

// Unencoded reports whether a Content-Transfer-Encoding leaves the bytes as they are.
func Unencoded(transferEncoding string) bool {
	switch strings.ToLower(strings.TrimSpace(transferEncoding)) {
	case "", "binary", "8bit", "7bit":
		return true
	}
	return false
}

// decode undoes a part's Content-Transfer-Encoding. Two of them are refused:
// readers differ in which one they believe.
func decode(header textproto.MIMEHeader, raw io.Reader) (content io.Reader, encoded bool, err error) {
	switch coding := strings.ToLower(strings.Join(header["Content-Transfer-Encoding"], ", ")); {
	case Unencoded(coding):
		return raw, false, nil
	case coding == "base64":
		return base64.NewDecoder(base64.StdEncoding, raw), true, nil
	case coding == "quoted-printable":
		return quotedprintable.NewReader(raw), true, nil
	default:
		return nil, false, unreadable("%w: Content-Transfer-Encoding is %.40q", ErrCoding, coding)
	}
}

// partReader gives a part's read errors as an Error, and keeps the first.
type partReader struct {
	content io.Reader
	err     error
}

func (p *partReader) Read(b []byte) (int, error) {
	if p.err != nil {
		return 0, p.err
	}
	n, err := p.content.Read(b)
	if err != nil && err != io.EOF { // A wrapped EOF is a failure.
		p.err = unreadable("a part is cut short or wrongly encoded: %w", err)
		return n, p.err
	}
	return n, err
}
