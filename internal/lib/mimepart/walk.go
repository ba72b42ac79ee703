package mimepart

import (
	"bufio"
	"errors"
	"io"
	"net/textproto"
	"strings"
)

const (
	// MaxDepth bounds how deep parts may lie within parts.
	MaxDepth = 8
	// maxMailHeader bounds the header of a mail, which is read into memory.
	maxMailHeader = 1 << 20
)

// HasParts reports whether a receiver takes a body of this media type apart.
func HasParts(mediaType string) bool {
	return strings.HasPrefix(mediaType, "multipart/") || mediaType == "message/rfc822"
}

// Visit is given a part's content. Encoded means that these bytes are not in the
// body as they are. It need not read them all.
type Visit func(content io.Reader, encoded bool) error

// Walk visits, at any depth, each part of a body that has no parts itself. It
// returns visit's first error, or an *Error for a body that another reader
// might take apart in another way.
func Walk(body io.Reader, mediaType, parameters string, visit Visit) error {
	w := walker{visit: visit}
	return w.body(body, mediaType, parameters, place{})
}

type walker struct {
	visit Visit
	parts int
}

// place is where in the whole a body lies.
type place struct {
	depth   int
	encoded bool
}

func (w *walker) body(body io.Reader, mediaType, parameters string, at place) error {
	at.depth++
	switch {
	case !HasParts(mediaType):
		content := &partReader{content: body}
		err := w.visit(content, at.encoded)
		if content.err != nil {
			return content.err
		}
		return err
	case at.depth > MaxDepth:
		return unreadable("its parts lie more than %d deep", MaxDepth)
	case mediaType == "message/rfc822":
		return w.mail(body, at)
	default:
		return w.multipart(body, mediaType, parameters, at)
	}
}

func (w *walker) mail(body io.Reader, at place) error {
	head := &io.LimitedReader{R: body, N: maxMailHeader}
	buffered := bufio.NewReader(head)
	header, err := textproto.NewReader(buffered).ReadMIMEHeader()
	if err != nil && (!errors.Is(err, io.EOF) || head.N == 0) { // a mail may end with its header
		return &Error{"the header of a mail cannot be read", err}
	}
	return w.part(header, io.MultiReader(buffered, body), "", at)
}

func (w *walker) multipart(body io.Reader, mediaType, parameters string, at place) error {
	parts, err := openParts(body, parameters)
	if err != nil {
		return err
	}
	var defaultType string
	if mediaType == "multipart/digest" {
		defaultType = "message/rfc822"
	}
	for {
		part, err := parts.next()
		if err != nil {
			return err
		} else if part == nil {
			break
		}
		w.parts++
		if w.parts > MaxParts {
			return errTooManyParts
		}
		if err := w.part(part.Header, part, defaultType, at); err != nil {
			return err
		}
	}
	// Other readers also see a boundary after a bare line feed, say, and would find a part that was not visited.
	if parts.delimiters.count != parts.found+1 {
		return unreadable("its boundary also occurs where it begins no part")
	}
	return nil
}

func (w *walker) part(header textproto.MIMEHeader, raw io.Reader, defaultType string, at place) error {
	content, encoded, err := decode(header, raw)
	if err != nil {
		return err
	}
	at.encoded = at.encoded || encoded
	mediaType, parameters := defaultType, ""
	if stated := header["Content-Type"]; len(stated) > 1 {
		return unreadable("a part has several Content-Type headers")
	} else if len(stated) == 1 {
		_, unread := cutFurtherType(stated[0])
		mediaType, parameters = SplitType(stated[0])
		if mediaType == "" {
			unread = stated[0]
		}
		// Another reader might find parts by the text that was not understood here.
		unread = strings.ToLower(unread)
		if strings.Contains(unread, "multipart") || strings.Contains(unread, "message/") {
			return unreadable("a part's Content-Type cannot be read")
		}
	}
	// A scanner knows gzip by its first bytes, but would not know the parts within it.
	if coding := strings.ToLower(strings.Join(header["Content-Encoding"], ", ")); coding != "" && coding != "identity" {
		if coding != "gzip" || HasParts(mediaType) {
			return unreadable("%w: Content-Encoding is %.40q", ErrCoding, coding)
		}
		at.encoded = true
	}
	return w.body(content, mediaType, parameters, at)
}
