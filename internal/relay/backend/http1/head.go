package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
)

// maxHead bounds the status lines and headers of an answer, interim ones included.
const maxHead = 64 << 10

var (
	errHeadTooLarge = fmt.Errorf("the answer's headers are longer than %d KiB", maxHead>>10)
	errUnanswered   = errors.New("the backend closed the connection without an answer")

	// headRequest tells net/http that an answer has no body, whatever it announces.
	headRequest = &http.Request{Method: http.MethodHead}
)

// headReader bounds the head of an answer, and keeps a copy of it.
type headReader struct {
	source  io.Reader
	reading bool   // a head, and not a body
	kept    []byte // all that was read for the last head
}

func (r *headReader) Read(p []byte) (int, error) {
	if !r.reading {
		return r.source.Read(p)
	}
	room := maxHead - len(r.kept)
	if room == 0 {
		return 0, errHeadTooLarge
	}
	n, err := r.source.Read(p[:min(len(p), room)])
	r.kept = append(r.kept, p[:n]...)
	return n, err
}

// readHead returns the final head, after any interim ones.
func (c *conn) readHead(method string) (*http.Response, error) {
	c.heads.reading, c.heads.kept = true, c.heads.kept[:0]
	defer func() { c.heads.reading = false }()
	if _, err := c.reader.Peek(1); errors.Is(err, io.EOF) {
		return nil, errUnanswered
	} else if err != nil {
		return nil, err
	}
	c.unconfirmed = false

	var asked *http.Request
	if method == http.MethodHead {
		asked = headRequest
	}
	for {
		start := len(c.heads.kept) - c.reader.Buffered()
		head, err := http.ReadResponse(c.reader, asked)
		switch {
		case err != nil && len(c.heads.kept) == maxHead:
			return nil, errHeadTooLarge
		case err != nil:
			return nil, err
		case head.StatusCode < http.StatusContinue || head.StatusCode == http.StatusSwitchingProtocols:
			return nil, errors.ErrUnsupported
		case head.StatusCode >= http.StatusOK:
			if head.Close {
				head.Header["Connection"] = connectionHeader(c.heads.kept[start:])
			}
			return head, nil
		}
	}
}

// connectionHeader reads the Connection header of a valid head again. net/http
// removes one that says close, and with it the names of the hop's other headers.
func connectionHeader(head []byte) []string {
	_, fields, _ := bytes.Cut(head, []byte("\n"))
	header, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(fields))).ReadMIMEHeader()
	return header["Connection"]
}
