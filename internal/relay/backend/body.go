package backend

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/waybill/waybill/internal/relay"
)

// firstChunk appends the head and the first of the body. If the request is small,
// that is all of it, and rest is nil.
func firstChunk(b []byte, call *relay.Call, head AppendHead) (first []byte, rest *body, err error) {
	source, size := call.Stream, call.StreamSize
	if source == nil {
		size = int64(len(call.Request.Body))
	}
	if size < 0 {
		return nil, nil, fmt.Errorf("%w: its size is not known", errBodySource)
	}
	if b, err = head(b, size); err != nil {
		return nil, nil, err
	}
	if source == nil {
		if len(b)+len(call.Request.Body) <= smallRequest {
			return append(b, call.Request.Body...), nil, nil
		}
		source = bytes.NewReader(call.Request.Body)
	}
	rest = &body{source, size}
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

// maxRewind is more than firstChunk reads ahead.
const maxRewind = 2 * chunkSize

// rewinder keeps the start of a stream, so that what was read ahead for one
// address can go to another.
type rewinder struct {
	source io.Reader
	kept   []byte
	next   int   // in kept
	err    error // the source's, which follows kept
	lost   bool  // more was read than is kept
}

func (r *rewinder) Read(p []byte) (n int, err error) {
	if r.next < len(r.kept) {
		n = copy(p, r.kept[r.next:])
		r.next += n
		return n, nil
	}
	if r.err != nil {
		return 0, r.err
	}
	n, r.err = r.source.Read(p)
	if r.lost = r.lost || len(r.kept)+n > maxRewind; !r.lost {
		r.kept = append(r.kept, p[:n]...)
		r.next = len(r.kept)
	}
	return n, r.err
}
