package transfer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/mailbox"
)

const (
	// chunkedRead can come within StallTimeout. A read in a long chunk returns only when it is full.
	chunkedRead = 64 << 10

	// A body that is not needed is read on for lingerFor, while it keeps coming.
	lingerFor   = 30 * time.Second
	lingerStall = 2 * time.Second
)

// ReadByServer is how much of an unread body net/http discards by itself, on a
// connection that stays open.
const ReadByServer = 256 << 10

// Body is a request's body that a slow client cannot hold open for ever. The
// server's ReadTimeout must be StallTimeout, which covers the first read.
type Body struct {
	writer  http.ResponseWriter
	request *http.Request
	pace
	ended bool
}

// BodyOf returns r's body. W must lead an http.ResponseController to the connection.
func BodyOf(w http.ResponseWriter, r *http.Request) Body { return Body{writer: w, request: r} }

func (b *Body) Read(p []byte) (int, error) {
	if deadline := b.deadline(); !deadline.IsZero() && b.moved > 0 {
		_ = http.NewResponseController(b.writer).SetReadDeadline(deadline) // a test's recorder has no deadlines
	}
	if b.request.ContentLength < 0 {
		p = p[:min(len(p), chunkedRead)]
	}
	n, err := b.request.Body.Read(p)
	b.moved += int64(n)
	b.ended = err != nil || b.moved == b.request.ContentLength
	return n, err
}

// ReadAll reads a body that is kept in memory.
func (b *Body) ReadAll(limit int64) ([]byte, error) {
	declared := b.request.ContentLength
	if declared > limit {
		return nil, mailbox.TooLarge(limit)
	}
	var body []byte
	var err error
	if declared >= 0 {
		body = make([]byte, declared)
		_, err = io.ReadFull(b, body)
	} else if body, err = io.ReadAll(io.LimitReader(b, limit+1)); int64(len(body)) > limit {
		return nil, mailbox.TooLarge(limit)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, &spool.ReadError{Err: err}
	}
	return body, nil
}

// ExpectMore says that the hub itself has interrupted the last read, so the sender may be going on.
func (b *Body) ExpectMore() { b.ended = false }

// MayBeStillComing reports an unread body that net/http will not discard by itself.
func (b *Body) MayBeStillComing() bool {
	request := b.request
	if b.ended || request.ContentLength == 0 {
		return false
	}
	return request.Close || request.ContentLength < 0 || request.ContentLength-b.moved >= ReadByServer
}

// Discard sends the answer off and reads on. Closing on a sender in mid-body would
// reset the connection, and it would see that reset in place of the answer.
func (b *Body) Discard(ctx context.Context) {
	control := http.NewResponseController(b.writer)
	if control.Flush() != nil {
		return
	}
	for end := time.Now().Add(lingerFor); time.Now().Before(end) && ctx.Err() == nil; {
		if control.SetReadDeadline(time.Now().Add(lingerStall)) != nil {
			return
		}
		if n, _ := io.CopyN(io.Discard, b.request.Body, 16<<10); n == 0 {
			return
		}
	}
}
