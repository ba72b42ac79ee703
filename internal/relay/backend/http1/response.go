package http1

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/textproto"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
)

// maxHead bounds the status lines and headers of an answer, interim ones included.
const maxHead = 64 << 10

const errHeadTooLarge backend.PlainError = "the answer's headers are longer than 64 KiB"

// headRequest tells net/http that an answer has no body, whatever it announces.
var headRequest = &http.Request{Method: http.MethodHead}

// response is an answer, and what its framing tells.
type response struct {
	relay.Answer
	date    []string // which Answer is without
	address int      // the index of the one that answered
	// endedByClose marks a body without a length, which may have been cut short.
	endedByClose bool
}

func (got *response) read(c *backend.Conn, method string, maxAnswer int64) (backend.Ending, error) {
	head, err := readHead(c, method) //nolint:bodyclose // Close would read on, without a bound.
	if err != nil {
		return backend.Ending{}, err
	}
	length, date := head.Header["Content-Length"], head.Header["Date"] // keepHeader removes both
	*got = response{Answer: relay.Answer{Status: head.StatusCode, Header: keepHeader(head.Header)}, date: date}
	if method == http.MethodHead && length != nil {
		got.Header["Content-Length"] = length // it frames nothing here, and describes the resource
	}
	if head.Body != http.NoBody {
		if got.Body, got.TooLarge, err = readAtMost(head.Body, head.ContentLength, maxAnswer); err != nil {
			return backend.Ending{}, err
		}
	}
	// Of the trailers, the digests may stand among the headers (RFC 9530).
	for _, name := range [...]string{"Content-Digest", "Repr-Digest", "Digest"} {
		if values := head.Trailer[name]; len(values) > 0 {
			got.Header[name] = append(got.Header[name], values...)
		}
	}
	if got.TooLarge {
		delete(got.Header, "Content-Encoding")
	}
	got.endedByClose = head.Body != http.NoBody && head.ContentLength < 0 && len(head.TransferEncoding) == 0
	return backend.Ending{Reusable: !head.Close && !got.TooLarge, Unread: got.TooLarge, Accepted: Protocol{}.Signal(got.Status).Success}, nil
}

// readAtMost reads all of r unless it is longer than limit. size is negative if unknown.
func readAtMost(r io.Reader, size, limit int64) (content []byte, tooLarge bool, err error) {
	switch {
	case size > limit:
		return nil, true, nil
	case size >= 0:
		content = make([]byte, size)
		_, err = io.ReadFull(r, content)
	default:
		if content, err = io.ReadAll(io.LimitReader(r, limit+1)); int64(len(content)) > limit {
			return nil, true, nil
		}
	}
	return content, false, err
}

// headReader is the Source of a connection. It bounds the head of an answer, and
// keeps a copy of it.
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
func readHead(c *backend.Conn, method string) (*http.Response, error) {
	heads := c.Source.(*headReader)
	arrived, _ := c.Reader.Peek(c.Reader.Buffered()) // it cannot fail for what is buffered
	heads.reading, heads.kept = true, append(heads.kept[:0], arrived...)
	defer func() { heads.reading = false }()

	var asked *http.Request
	if method == http.MethodHead {
		asked = headRequest
	}
	for {
		start := len(heads.kept) - c.Reader.Buffered()
		head, err := http.ReadResponse(c.Reader, asked)
		switch {
		case err != nil && len(heads.kept) == maxHead:
			return nil, errHeadTooLarge
		case err != nil:
			return nil, err
		case head.StatusCode < http.StatusContinue || head.StatusCode == http.StatusSwitchingProtocols:
			return nil, errors.ErrUnsupported
		case head.StatusCode >= http.StatusOK:
			if head.Close {
				head.Header["Connection"] = connectionHeader(heads.kept[start:])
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
