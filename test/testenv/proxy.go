package testenv

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
)

// Direction is one way through a [Proxy].
type Direction int

// The two directions.
const (
	Requests Direction = iota // from the client to the server
	Answers                   // from the server to the client
)

type fault int

const (
	healthy fault = iota
	stalled
	cutting
)

// Proxy passes TCP connections to a server, and breaks them on demand. A fault
// holds for open and new connections alike, until Heal.
type Proxy struct {
	// Addr is "127.0.0.1:PORT".
	Addr string

	t       TB
	workers sync.WaitGroup

	mu       sync.Mutex
	upstream string
	changed  *sync.Cond
	listener net.Listener // nil while refusing
	links    map[*link]bool
	faults   [2]fault // by Direction
	cutsLeft [2]int   // by Direction
	stallIn  [2]int   // by Direction, in bytes
	hits     int
	served   int
}

// link is a client's connection and the one to the server that goes with it.
type link struct{ client, server *net.TCPConn }

// StartProxy starts a healthy proxy for the server at upstream, "HOST:PORT".
func StartProxy(t TB, upstream string) *Proxy {
	t.Helper()
	p := &Proxy{Addr: FreeAddress(t), t: t, upstream: upstream, links: map[*link]bool{}}
	p.changed = sync.NewCond(&p.mu)
	p.Heal()
	t.Cleanup(func() {
		p.Refuse()
		p.workers.Wait()
	})
	return p
}

// Redirect sends new connections to another server, as a moved address would.
func (p *Proxy) Redirect(upstream string) {
	p.change(func() { p.upstream = upstream })
}

// Cut resets the open connections. New ones are served.
func (p *Proxy) Cut() {
	p.change(p.resetAll)
}

// Refuse resets the open connections and closes the port.
func (p *Proxy) Refuse() {
	p.change(func() {
		if p.listener != nil {
			_ = p.listener.Close()
			p.listener = nil
		}
		p.resetAll()
	})
	// A child that was forked meanwhile holds the listener until its exec.
	Eventually(p.t, "the proxy's port is closed", func() bool { return accepts(p.Addr) != nil })
}

// Stall holds back the bytes of both directions. Heal delivers them.
func (p *Proxy) Stall() {
	p.change(func() { p.faults = [2]fault{stalled, stalled} })
}

// StallOnly holds back the bytes of one direction. Heal delivers them.
func (p *Proxy) StallOnly(d Direction) {
	p.change(func() { p.faults[d] = stalled })
}

// StallAfter is StallOnly once n more bytes, or one read more, have passed in that direction.
func (p *Proxy) StallAfter(d Direction, n int) {
	p.change(func() { p.stallIn[d] = n })
}

// CutOnly resets a connection in place of passing on its next bytes in one
// direction. With [Answers], a request arrives but its answer does not.
func (p *Proxy) CutOnly(d Direction) {
	p.change(func() { p.faults[d] = cutting })
}

// CutNext is CutOnly for the next n connections that have bytes in that direction.
func (p *Proxy) CutNext(d Direction, n int) {
	p.change(func() { p.cutsLeft[d] = n })
}

// Connections counts those that have reached the server so far.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.served
}

// Hits counts the reads that were held back or dropped so far. A test waits
// for it to rise to know that a fault has struck.
func (p *Proxy) Hits() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hits
}

// Heal ends every fault.
func (p *Proxy) Heal() {
	p.t.Helper()
	p.change(func() {
		p.faults, p.cutsLeft, p.stallIn = [2]fault{}, [2]int{}, [2]int{}
		if p.listener != nil {
			return
		}
		listener, err := listenAgain(p.Addr)
		must(p.t, "open the proxy's port", err)
		p.listener = listener
		p.workers.Go(func() { p.accept(listener) })
	})
}

func (p *Proxy) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	p.changed.Broadcast()
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.serve(client.(*net.TCPConn)) })
	}
}

func (p *Proxy) serve(client *net.TCPConn) {
	defer client.Close()
	p.mu.Lock()
	upstream := p.upstream
	p.mu.Unlock()
	server, err := net.DialTimeout("tcp", upstream, probeTimeout)
	if err != nil {
		_ = client.SetLinger(0)
		return
	}
	defer server.Close()

	l := &link{client: client, server: server.(*net.TCPConn)}
	p.change(func() {
		p.links[l] = true
		p.served++
		if p.listener == nil { // Refuse came between the accept and now.
			p.reset(l)
		}
	})
	var pumps sync.WaitGroup
	pumps.Go(func() { p.pump(l, Requests, l.client, l.server) })
	p.pump(l, Answers, l.server, l.client)
	pumps.Wait()
	p.change(func() { delete(p.links, l) })
}

func (p *Proxy) pump(l *link, d Direction, from, to *net.TCPConn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !p.admit(l, d, n) {
			break
		}
		if errors.Is(err, io.EOF) {
			_ = to.CloseWrite()
			return
		}
		if err != nil {
			break
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return // The other pump delivers what is left, then meets the same error.
		}
	}
	p.change(func() { p.reset(l) })
}

// admit waits out a stall, and reports whether a read of n bytes may go on.
func (p *Proxy) admit(l *link, d Direction, n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n > 0 && p.cutsLeft[d] > 0 {
		p.cutsLeft[d]--
		p.hits++
		return false
	}
	if n > 0 && p.faults[d] != healthy {
		p.hits++
	}
	for p.links[l] && p.faults[d] == stalled {
		p.changed.Wait()
	}
	passes := p.links[l] && p.faults[d] == healthy
	if p.stallIn[d] > 0 {
		if p.stallIn[d] -= n; p.stallIn[d] <= 0 {
			p.faults[d] = stalled
		}
	}
	return passes
}

func (p *Proxy) resetAll() {
	for l := range p.links {
		p.reset(l)
	}
}

func (p *Proxy) reset(l *link) {
	syscall.ForkLock.RLock() // a child's copy of the sockets would delay the reset
	defer syscall.ForkLock.RUnlock()
	for _, conn := range []*net.TCPConn{l.client, l.server} {
		_ = conn.SetLinger(0) // Close then sends RST, not FIN.
		_ = conn.Close()
	}
	delete(p.links, l)
}
