package sftp

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync"
)

const (
	// Each packet begins with its length, which does not count itself, its type, and a
	// number: the version in the first packet, and the request's id in all others.
	lengthSize = 4
	headSize   = lengthSize + 1 + 4

	packetInit  = 1
	packetRead  = 5
	packetWrite = 6

	bufferSize = 64 << 10
)

// stream stands between a channel and the library's server, and lets it have the next
// request only once it has answered the one before, as OpenSSH's own server does.
//
// Left alone, the library hands reads and writes to eight workers, lets other requests
// overtake them, and queues any number of answers behind a slow one. In turn, a file is
// read and written in the client's order, and a session holds one request at a time. The
// client's further requests wait in the channel, whose window bounds them.
//
// Answers are collected until no request is at hand, which saves most of their system calls.
type stream struct {
	in  *bufio.Reader
	out *bufio.Writer
	// arrived is called for each request.
	arrived func()

	// turn holds a token while no request is unanswered. The fields below, and out, belong to
	// whoever has taken it: first the library's reader, and then its handler and its writer.
	turn chan struct{}
	// packetType is that of the request that is being served.
	packetType byte
	// version is the latest of the protocol that the client knows.
	version   uint32
	unwritten int64
	// unread is only the reader's.
	unread int64

	closed chan struct{}
	close  func()
}

func newStream(channel io.ReadWriter, arrived func()) *stream {
	s := &stream{out: bufio.NewWriterSize(channel, bufferSize), arrived: arrived, turn: make(chan struct{}, 1), closed: make(chan struct{})}
	s.in = bufio.NewReaderSize(flushFirst{channel, s.out}, bufferSize)
	s.close = sync.OnceFunc(func() { close(s.closed) })
	s.turn <- struct{}{}
	return s
}

// Read gives no byte of a request before its turn.
func (s *stream) Read(p []byte) (int, error) {
	if s.unread == 0 {
		if err := s.awaitRequest(); err != nil {
			return 0, err
		}
	}
	n, err := s.in.Read(p[:min(int64(len(p)), s.unread)])
	s.unread -= int64(n)
	return n, err
}

func (s *stream) awaitRequest() error {
	select {
	case <-s.turn:
	case <-s.closed:
		return io.ErrClosedPipe
	}
	for {
		head, err := s.in.Peek(headSize)
		if err != nil {
			return err
		}
		s.unread, s.packetType = packetSize(head), head[lengthSize]
		if s.packetType == packetInit {
			s.version = binary.BigEndian.Uint32(head[lengthSize+1:])
		}
		s.arrived()
		if answered, err := s.answerLimits(); !answered || err != nil {
			return err
		}
	}
}

// Write takes an answer, whose first part has at least its length.
func (s *stream) Write(p []byte) (int, error) {
	write, greets := s.out.Write, s.packetType == packetInit
	if s.unwritten == 0 {
		s.unwritten = packetSize(p)
		if greets {
			write = s.offerLimits
		}
	}
	n, err := write(p)
	s.unwritten -= int64(n)
	if err == nil && greets && s.unwritten == 0 {
		_, err = s.out.Write(limitsOffer)
	}
	if err != nil {
		s.close() // The library would not notice.
		return n, err
	}
	if s.unwritten == 0 {
		s.turn <- struct{}{}
	}
	return n, nil
}

// flush sends the answers so far. It is for a handler.
func (s *stream) flush() error { return s.out.Flush() }

// Close ends the reading, and leaves the channel open.
func (s *stream) Close() error {
	s.close()
	return nil
}

func packetSize(head []byte) int64 { return lengthSize + int64(binary.BigEndian.Uint32(head)) }

// flushFirst sends the answers that a client may be waiting for, before it waits for the client.
type flushFirst struct {
	from    io.Reader
	answers *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.answers.Flush(); err != nil {
		return 0, err
	}
	return f.from.Read(p)
}
