package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const requestTimeout = 2 * time.Minute

// connection is a client that costs little, since it shares the cores with what it measures.
type connection struct {
	net.Conn
	reader  *bufio.Reader
	request []byte
	body    bytes.Buffer
}

func dial(address string) (*connection, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

// send writes a request. Each of the headers ends in CRLF.
func (c *connection) send(method, path, headers string, body []byte) error {
	c.request = fmt.Appendf(c.request[:0], "%s %s HTTP/1.1\r\nHost: bench\r\nContent-Length: %d\r\n%s\r\n", method, path, len(body), headers)
	if err := c.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return err
	}
	_, err := (&net.Buffers{c.request, body}).WriteTo(c.Conn)
	return err
}

// receive fails unless the answer has this status and body.
func (c *connection) receive(status int, want []byte) error {
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != status || response.ContentLength != int64(len(want)) {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // only for the message
		return fmt.Errorf("want %d with %d bytes, got %s: %s", status, len(want), response.Status, body)
	}
	for part := range slices.Chunk(want, 256<<10) {
		c.body.Grow(len(part))
		got := c.body.AvailableBuffer()[:len(part)]
		if _, err := io.ReadFull(response.Body, got); err != nil {
			return err
		}
		if !bytes.Equal(got, part) {
			return errors.New("the answer's body is not the expected one")
		}
	}
	return nil
}

func (c *connection) do(method, path, headers string, body []byte, status int, want []byte) error {
	if err := c.send(method, path, headers, body); err != nil {
		return err
	}
	return c.receive(status, want)
}

// operation is one request with its check.
type operation func(*connection) error

// load is what a closed loop of clients did.
type load struct {
	elapsed   time.Duration
	latencies []time.Duration // sorted
}

// drive repeats an operation on each client until more says to stop, and at least once.
func drive[Client any](clients []Client, do func(Client) error, more func() bool) (load, error) {
	var (
		mu      sync.Mutex
		all     load
		first   error
		running sync.WaitGroup
	)
	began := time.Now()
	for _, c := range clients {
		running.Go(func() {
			var latencies []time.Duration
			var err error
			for again := true; again; again = err == nil && more() {
				sent := time.Now()
				err = do(c)
				latencies = append(latencies, time.Since(sent))
			}
			mu.Lock()
			defer mu.Unlock()
			if all.latencies = append(all.latencies, latencies...); first == nil {
				first = err
			}
		})
	}
	running.Wait()
	all.elapsed = time.Since(began)
	slices.Sort(all.latencies)
	return all, first
}

func lasting(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

func once() bool { return false }
