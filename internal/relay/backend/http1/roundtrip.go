package http1

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// drainPoll is how often the kernel is asked whether it has sent everything.
const drainPoll = 5 * time.Millisecond

// errNothingSent marks the only errors after which a request surely has not run.
var errNothingSent = errors.New("nothing was sent")

func nothingSent(cause error) error { return fmt.Errorf("%w: %w", errNothingSent, cause) }

func unwritable(cause error) error { return nothingSent(fmt.Errorf("%w: %w", errUnwritable, cause)) }

// roundTrip writes req once, on one connection, and reads the answer.
func (p *pool) roundTrip(ctx context.Context, req *request, maxAnswer int64) (response, error) {
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	first, rest, err := req.start(buffer[:0], p.host)
	if err != nil {
		return response{}, unwritable(err)
	}
	c, err := p.connect(ctx, req)
	if err != nil {
		return response{}, nothingSent(err)
	}

	stop := context.AfterFunc(ctx, c.socket.reset)
	var got response
	if rest == nil {
		got, err = c.sendSmall(first, req.Request.Method, maxAnswer)
	} else {
		got, err = c.sendLarge(first, rest, req.Request.Method, maxAnswer)
	}
	interrupted := !stop()

	switch {
	case err != nil:
		c.socket.reset()
		return response{}, c.explain(err, interrupted)
	case got.reusable && !interrupted:
		p.put(c)
	case got.TooLarge || interrupted || !c.socket.delivered():
		c.socket.reset()
	default:
		c.close()
	}
	return got, nil
}

// connect returns a connection that is armed for req.
func (p *pool) connect(ctx context.Context, req *request) (*conn, error) {
	if ctx.Err() != nil {
		return nil, errGivenUp
	}
	if !time.Now().Before(req.WriteBy) {
		return nil, errTooLate
	}
	c, err := p.get(ctx, req.WriteBy)
	if err != nil && ctx.Err() != nil {
		return nil, errGivenUp
	} else if err != nil {
		return nil, err
	}
	if err := c.socket.begin(req.WriteBy, req.AnswerBy); err != nil {
		c.socket.reset()
		return nil, err
	}
	return c, nil
}

// explain turns the failure of a call into its error.
func (c *conn) explain(err error, interrupted bool) error {
	switch {
	case !c.socket.touched.Load():
		return nothingSent(err)
	case c.refusedCertificate(err):
		return nothingSent(certificateRefusal(err))
	case interrupted:
		return errors.New("the hub stopped waiting for the answer")
	default:
		return describe(err)
	}
}

// sendSmall sends a whole request in one write.
func (c *conn) sendSmall(whole []byte, method string, maxAnswer int64) (response, error) {
	_, err := c.stream.Write(whole)
	if err != nil && !c.socket.touched.Load() {
		return response{}, err // No answer can be ours.
	}
	c.socket.complete.Store(err == nil)
	got, readErr := c.readAnswer(method, maxAnswer)
	got.reusable = got.reusable && err == nil
	return got, readErr
}

// sendLarge reads while it writes, since a backend may answer, and stop
// reading, before it has the whole body.
func (c *conn) sendLarge(first []byte, rest *body, method string, maxAnswer int64) (response, error) {
	written := make(chan error, 1)
	go func() { written <- c.writeChunks(first, rest) }()
	got, readErr := c.readAnswer(method, maxAnswer)

	// A backend that accepts early may still want the rest, and has until the timeout to take it.
	accepted := readErr == nil && isSuccess(got.Status)
	if !accepted && !c.socket.delivered() {
		c.socket.reset()
	}
	var writeErr error
	select {
	case writeErr = <-written:
	case <-time.After(time.Until(c.socket.writeBy)):
		if !c.socket.delivered() {
			c.socket.reset()
		}
		writeErr = <-written
	}
	for accepted && writeErr == nil && !c.socket.delivered() && time.Now().Before(c.socket.writeBy) && c.quiet() {
		time.Sleep(drainPoll)
	}

	if errors.Is(writeErr, errBodySource) || writeErr != nil && !c.socket.touched.Load() {
		return response{}, writeErr
	}
	got.reusable = got.reusable && c.socket.delivered()
	return got, readErr
}

func (c *conn) writeChunks(chunk []byte, rest *body) error {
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
