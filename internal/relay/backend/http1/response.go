package http1

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/waybill/waybill/internal/relay"
)

// response is an answer, and what its framing tells.
type response struct {
	relay.Answer
	date []string // which Answer is without
	// reusable says that the connection can serve another call.
	reusable bool
	// endedByClose marks a body without a length, which may have been cut short.
	endedByClose bool
}

func (c *conn) readAnswer(method string, maxAnswer int64) (response, error) {
	head, err := c.readHead(method) //nolint:bodyclose // Close would read on, without a bound.
	if err != nil {
		return response{}, err
	}
	length, date := head.Header["Content-Length"], head.Header["Date"]
	got := response{Answer: relay.Answer{Status: head.StatusCode, Header: keepHeader(head.Header)}, date: date}
	if method == http.MethodHead && length != nil {
		got.Header["Content-Length"] = length // it frames nothing here, and describes the resource
	}
	if head.Body != http.NoBody {
		if got.Body, got.TooLarge, err = readAtMost(head.Body, head.ContentLength, maxAnswer); err != nil {
			return response{}, err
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
	got.reusable = !head.Close && !got.TooLarge
	return got, nil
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

// describe says why there is no answer. It hides the parser's own errors, which
// quote what the backend sent.
func describe(err error) error {
	op, ofNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errBodySource), errors.Is(err, errNotDelivered),
		errors.Is(err, errUnanswered), errors.Is(err, errHeadTooLarge):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("no complete answer came in time")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the backend's answer was cut short")
	case ofNetwork:
		return fmt.Errorf("the connection broke before the answer was complete: %w", op.Err)
	default:
		return errors.New("the backend's answer is not valid HTTP/1.1")
	}
}

func isSuccess(status int) bool { return status/100 == 2 }
