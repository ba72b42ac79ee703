package http1

import (
	"io"
	"net/http"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
)

// response is an answer, and what its framing tells.
type response struct {
	relay.Answer
	date []string // which Answer is without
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
