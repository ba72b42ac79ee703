package clamd

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	instream   = "zINSTREAM\x00"
	chunkSize  = 64 << 10
	lengthSize = 4 // a chunk's length goes before it, big-endian
	maxReply   = 4 << 10
)

// waits bound every step of a scan.
type waits struct {
	connect   time.Duration
	idle      time.Duration // for one chunk to be taken
	verdict   time.Duration
	lastWords time.Duration // for a reply after a write has failed
}

// The wait for a verdict leaves room for clamd's queue and its MaxScanTime, two minutes by default.
var defaultWaits = waits{connect: 10 * time.Second, idle: time.Minute, verdict: 5 * time.Minute, lastWords: 5 * time.Second}

var errPayload = errors.New("read the payload")

// ask has payload scanned, and returns the reply and the number of bytes sent.
func (c *Client) ask(ctx context.Context, payload io.Reader) (got reply, sent int64, err error) {
	defer func() {
		// A daemon that failed may be restarting with other settings, so it must be probed again.
		if err != nil && !errors.Is(err, errPayload) {
			c.lastProbe.reset()
		}
		if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
	}()
	conn, err := (&net.Dialer{Timeout: c.waits.connect}).DialContext(ctx, c.network, c.address)
	if err != nil {
		return reply{}, 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	sent, sendErr := c.send(conn, payload)
	switch {
	case errors.Is(sendErr, errPayload):
		return reply{}, sent, sendErr
	case sendErr == nil:
		got, err = readReply(conn, c.waits.verdict)
		return got, sent, err
	}
	// Past StreamMaxLength clamd says so and closes. A verdict would be about bytes that it never had.
	switch got, err = readReply(conn, c.waits.lastWords); {
	case errors.Is(err, errRefused), err == nil && got.finding == streamTooLong:
		return got, sent, err
	default:
		return reply{}, sent, fmt.Errorf("the payload was not taken whole: %w", sendErr)
	}
}

// send writes the command, the chunks, and the empty chunk that ends them. It
// leaves that one out if payload fails, so that a part gets no verdict.
func (c *Client) send(conn net.Conn, payload io.Reader) (sent int64, err error) {
	write := func(p []byte) error {
		if err := conn.SetWriteDeadline(time.Now().Add(c.waits.idle)); err != nil {
			return err
		}
		_, err := conn.Write(p)
		return err
	}
	if err := write([]byte(instream)); err != nil {
		return 0, err
	}
	chunk := make([]byte, lengthSize+chunkSize)
	for {
		n, readErr := payload.Read(chunk[lengthSize:])
		if readErr != nil && readErr != io.EOF { // A wrapped EOF is a failure.
			return sent, fmt.Errorf("%w: %w", errPayload, readErr)
		}
		if n > 0 {
			binary.BigEndian.PutUint32(chunk, uint32(n))
			if err := write(chunk[:lengthSize+n]); err != nil {
				return sent, err
			}
			sent += int64(n)
		}
		if readErr != nil {
			return sent, write(make([]byte, lengthSize))
		}
	}
}

func readReply(conn net.Conn, wait time.Duration) (reply, error) {
	if err := conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return reply{}, err
	}
	line, err := bufio.NewReaderSize(conn, maxReply).ReadSlice(0)
	if err != nil {
		return reply{}, fmt.Errorf("no complete reply: %w", err)
	}
	return parseReply(string(line[:len(line)-1]))
}
