package api

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/mailbox"
)

const (
	// A transfer may stall for stallTimeout, and after that first allowance must
	// average minRate bytes a second.
	stallTimeout = 30 * time.Second
	minRate      = 4 << 10
	// chunkedRead can come within stallTimeout. A read in a long chunk returns only when it is full.
	chunkedRead = 64 << 10

	// A body that is not needed is read on for lingerFor, while it keeps coming.
	lingerFor   = 30 * time.Second
	lingerStall = 2 * time.Second
	// readByServer is how much of an unread body net/http discards by itself, on a
	// connection that stays open.
	readByServer = 256 << 10
)

// pace gives a transfer its next deadline.
type pace struct {
	began, renewed time.Time
	moved          int64
}

// deadline returns a new deadline about once a second, and else the zero time.
func (p *pace) deadline() time.Time {
	now := time.Now()
	if p.began.IsZero() {
		p.began = now
	} else if now.Sub(p.renewed) < time.Second {
		return time.Time{}
	}
	p.renewed = now
	earned := p.began.Add(time.Duration(p.moved/minRate) * time.Second)
	if earned.Before(now) {
		now = earned
	}
	return now.Add(stallTimeout)
}

// pacedBody is a request's body that a slow client cannot hold open for ever.
type pacedBody struct {
	call *call
	pace
	ended bool
}

func (b *pacedBody) Read(p []byte) (int, error) {
	// The first read is covered by the server's own deadline.
	if deadline := b.deadline(); !deadline.IsZero() && b.moved > 0 {
		_ = b.call.control().SetReadDeadline(deadline) // a test's recorder has no deadlines
	}
	if b.call.request.ContentLength < 0 {
		p = p[:min(len(p), chunkedRead)]
	}
	n, err := b.call.request.Body.Read(p)
	b.moved += int64(n)
	b.ended = err != nil || b.moved == b.call.request.ContentLength
	return n, err
}

// readAll reads a body that is kept in memory.
func (b *pacedBody) readAll(limit int64) ([]byte, error) {
	declared := b.call.request.ContentLength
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

// mayBeStillComing reports an unread body that net/http will not discard by itself.
func (b *pacedBody) mayBeStillComing() bool {
	request := b.call.request
	if b.ended || request.ContentLength == 0 {
		return false
	}
	return request.Close || request.ContentLength < 0 || request.ContentLength-b.moved >= readByServer
}

// discard sends the answer off and reads on. Closing on a sender in mid-body would
// reset the connection, and it would see that reset in place of the answer.
func (b *pacedBody) discard(ctx context.Context) {
	if b.call.control().Flush() != nil {
		return
	}
	for end := time.Now().Add(lingerFor); time.Now().Before(end) && ctx.Err() == nil; {
		if b.call.control().SetReadDeadline(time.Now().Add(lingerStall)) != nil {
			return
		}
		if n, _ := io.CopyN(io.Discard, b.call.request.Body, 16<<10); n == 0 {
			return
		}
	}
}
