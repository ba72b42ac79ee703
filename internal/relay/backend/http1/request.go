package http1

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay"
)

const (
	// smallRequest fits into a socket's buffer, so writing it does not wait for the backend.
	smallRequest = 16 << 10
	chunkSize    = 64 << 10
)

var (
	buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

	errBodySource = errors.New("the request's body could not be read")
)

// request is a call made ready for the wire.
type request struct {
	relay.Call
	uri        string
	guidHeader string // empty if the GUID is not sent
	own        ownHeaders
}

func (r *request) bodySize() int64 {
	if r.Stream != nil {
		return r.StreamSize
	}
	return int64(len(r.Request.Body))
}

// appendHead appends the request line and the headers.
func (r *request) appendHead(b []byte, host string) ([]byte, error) {
	method := r.Request.Method
	if err := CheckMethod(method); err != nil {
		return nil, err
	}
	if r.bodySize() < 0 {
		return nil, fmt.Errorf("%w: its size is not known", errBodySource)
	}
	for _, part := range [...]string{method, " ", r.uri, " HTTP/1.1\r\n"} {
		b = append(b, part...)
	}
	valid := true
	add := func(name, value string) {
		valid = valid && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
		b = append(append(append(append(b, name...), ": "...), value...), "\r\n"...)
	}
	add("Host", host)
	guidKey := asBackendsRead(r.guidHeader)
	for name, values := range r.Request.Header {
		key := asBackendsRead(name)
		if _, replaced := r.own[key]; replaced || key == guidKey || ofConnection(key) {
			continue
		}
		for _, value := range values {
			add(name, value)
		}
	}
	for _, header := range r.own {
		if !header.withheld {
			add(header.name, header.valueFor(r.GUID, r.Caller))
		}
	}
	if r.guidHeader != "" {
		add(r.guidHeader, string(r.GUID))
	}
	if !valid {
		return nil, errors.New("a header's name or value is not valid in HTTP")
	}
	if size := r.bodySize(); size > 0 || method != http.MethodGet && method != http.MethodHead {
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), size, 10), "\r\n"...)
	}
	return append(b, "\r\n"...), nil
}

// start appends the head and the first of the body. If the request is small,
// that is all of it, and rest is nil.
func (r *request) start(b []byte, host string) (first []byte, rest *body, err error) {
	if b, err = r.appendHead(b, host); err != nil {
		return nil, nil, err
	}
	if r.Stream == nil && len(b)+len(r.Request.Body) <= smallRequest {
		return append(b, r.Request.Body...), nil, nil
	}
	rest = &body{source: r.Stream, left: r.bodySize()}
	if r.Stream == nil {
		rest.source = bytes.NewReader(r.Request.Body)
	}
	first, err = rest.fill(b)
	return first, rest, err
}

// body hands out a request's body in chunks.
type body struct {
	source io.Reader
	left   int64
}

// fill appends to chunk as much as its capacity takes. It gives the last bytes
// only once the source has ended cleanly, because a source that checks a digest
// may fail as late as that, and the request must then stay incomplete.
func (b *body) fill(chunk []byte) ([]byte, error) {
	end := len(chunk) + int(min(int64(cap(chunk)-len(chunk)), b.left))
	// Not io.ReadFull, which drops an error that comes with the last bytes.
	var err error
	for len(chunk) < end && err == nil {
		var n int
		n, err = b.source.Read(chunk[len(chunk):end])
		chunk, b.left = chunk[:len(chunk)+n], b.left-int64(n)
	}
	if err == nil && b.left == 0 {
		if _, err = io.ReadFull(b.source, make([]byte, 1)); err == nil {
			err = errors.New("it is longer than announced")
		}
	}
	switch {
	case err == nil, err == io.EOF && b.left == 0: //nolint:errorlint // A wrapped EOF is a failure.
		return chunk, nil
	case err == io.EOF: //nolint:errorlint // As above.
		return nil, fmt.Errorf("%w: it is shorter than announced", errBodySource)
	default:
		return nil, fmt.Errorf("%w: %w", errBodySource, err)
	}
}
