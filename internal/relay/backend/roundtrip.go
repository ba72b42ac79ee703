package backend

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

const (
	// smallRequest fits into a socket's buffer, so writing it does not wait for the backend.
	smallRequest = 16 << 10
	chunkSize    = 64 << 10
	// drainPoll is how often the kernel is asked whether it has sent everything.
	drainPoll = 5 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// AppendHead appends what a protocol writes before a body of that size.
type AppendHead func(b []byte, bodySize int64) ([]byte, error)

// ReadAnswer reads one answer, of which the first byte has arrived, and keeps it.
type ReadAnswer func(*Conn) (Ending, error)

// Ending is what an answer means for its connection.
type Ending struct {
	// Reusable says that the connection can serve another call.
	Reusable bool
	// Unread says that a part of the answer was left unread.
	Unread bool
	// Accepted says that the backend takes the request. If it has answered before
	// the body was out, it may still want the rest.
	Accepted bool
}

// RoundTrip writes a call's request once, on one connection, and has the answer
// read. It has stopped reading call.Stream when it returns. An error is for Failure.
func (p *Pool) RoundTrip(ctx context.Context, call *relay.Call, head AppendHead, read ReadAnswer) error {
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	first, rest, err := firstChunk(buffer[:0], call, head)
	if err != nil {
		return Unwritable(err)
	}
	c, err := p.connect(ctx, call)
	if err != nil {
		return nothingSent(err)
	}
	return p.exchange(ctx, c, first, rest, read)
}

// exchange sends on a connection that is armed for the call, and then keeps or closes it.
func (p *Pool) exchange(ctx context.Context, c *Conn, first []byte, rest *body, read ReadAnswer) (err error) {
	stop := context.AfterFunc(ctx, c.socket.reset)
	var got Ending
	if rest == nil {
		got, err = c.sendSmall(first, read)
	} else {
		got, err = c.sendLarge(first, rest, read)
	}
	interrupted := !stop()

	// Only a connection with nothing under way in either direction is kept or closed in good order.
	switch {
	case err != nil:
		c.socket.reset()
		return c.explain(err, interrupted, p.Protocol)
	case got.Reusable && !interrupted:
		p.put(c)
	case got.Unread || interrupted || !c.socket.delivered():
		c.socket.reset()
	default:
		c.close()
	}
	return nil
}

// connect returns a connection that is armed for the call.
func (p *Pool) connect(ctx context.Context, call *relay.Call) (*Conn, error) {
	if err := mayBegin(ctx, call); err != nil {
		return nil, err
	}
	c, err := p.get(ctx, call.WriteBy)
	if err != nil && ctx.Err() != nil {
		return nil, errGivenUp
	} else if err != nil {
		return nil, err
	}
	return c, c.arm(call)
}

func mayBegin(ctx context.Context, call *relay.Call) error {
	if ctx.Err() != nil {
		return errGivenUp
	}
	if !time.Now().Before(call.WriteBy) {
		return errTooLate
	}
	return nil
}

// arm gives the connection a call's deadlines, or else closes it.
func (c *Conn) arm(call *relay.Call) error {
	err := c.socket.begin(call.WriteBy, call.AnswerBy)
	if err != nil {
		c.socket.reset()
	}
	return err
}

// receive waits for the answer to begin, and has it read.
func (c *Conn) receive(read ReadAnswer) (Ending, error) {
	if _, err := c.Reader.Peek(1); errors.Is(err, io.EOF) {
		return Ending{}, errUnanswered
	} else if err != nil {
		return Ending{}, err
	}
	c.unconfirmed = false // a peer that answers has accepted our certificate
	return read(c)
}

// sendSmall sends a whole request in one write.
func (c *Conn) sendSmall(whole []byte, read ReadAnswer) (Ending, error) {
	_, err := c.stream.Write(whole)
	if err != nil && !c.socket.touched.Load() {
		return Ending{}, err // No answer can be ours.
	}
	c.socket.complete.Store(err == nil)
	got, readErr := c.receive(read)
	got.Reusable = got.Reusable && err == nil
	return got, readErr
}

// sendLarge reads while it writes, since a backend may answer, and stop
// reading, before it has the whole body.
func (c *Conn) sendLarge(first []byte, rest *body, read ReadAnswer) (Ending, error) {
	written := make(chan error, 1)
	go func() { written <- c.writeChunks(first, rest) }()
	got, readErr := c.receive(read)

	// A backend that accepts early may still want the rest, and has until the timeout to take it.
	accepted := readErr == nil && got.Accepted
	if !accepted && !c.socket.delivered() {
		c.socket.reset()
	}
	// The writer must have ended before the call does. A reset makes it.
	var writeErr error
	select {
	case writeErr = <-written:
	case <-time.After(time.Until(c.socket.writeBy)):
		if !c.socket.delivered() {
			c.socket.reset()
		}
		writeErr = <-written
	}
	// What our kernel still holds would be dropped with the connection, so it gets time to leave.
	for accepted && writeErr == nil && !c.socket.delivered() && time.Now().Before(c.socket.writeBy) && c.quiet() {
		time.Sleep(drainPoll)
	}

	if errors.Is(writeErr, errBodySource) || writeErr != nil && !c.socket.touched.Load() {
		return Ending{}, writeErr
	}
	got.Reusable = got.Reusable && c.socket.delivered()
	return got, readErr
}

func (c *Conn) writeChunks(chunk []byte, rest *body) error {
	for {
		if _, err := c.stream.Write(chunk); err != nil {
			return err // The reader goes on: an answer may have come first.
		}
		if rest.left == 0 {
			c.socket.complete.Store(true)
			return nil
		}
		var err error
		if chunk, err = rest.fill(chunk[:0]); err != nil {
			c.socket.reset()
			return err
		}
	}
}
