package backend

import (
	"context"
	"time"
)

const (
	// maxHeadStart bounds how long an address may try to connect before the next begins too.
	maxHeadStart = time.Second
	// restFor is how long an address that cost a call time goes last.
	restFor = 5 * time.Second
)

// inOrder returns the indexes of the addresses, with those that rest at the end.
func (ps Pools) inOrder() []int {
	order := make([]int, 0, len(ps))
	var resting []int
	for address, p := range ps {
		if p.rests() {
			resting = append(resting, address)
		} else {
			order = append(order, address)
		}
	}
	return append(order, resting...)
}

func (p *Pool) rest() { p.restUntil.Store(new(time.Now().Add(restFor))) }

func (p *Pool) endRest() { p.restUntil.Store(nil) }

// rests reports whether a call should prefer the other addresses. When the rest is
// over, one call finds out whether the address is back, and the others still pass it by.
func (p *Pool) rests() bool {
	until := p.restUntil.Load()
	if until == nil {
		return false
	}
	return time.Now().Before(*until) || !p.restUntil.CompareAndSwap(until, new(time.Now().Add(restFor)))
}

// dialed is the end of one try at connecting.
type dialed struct {
	address int
	conn    *Conn
	err     error
}

// connectAny returns a connection to one of the addresses, or nil, and notes in
// failures those that had none.
//
// Each has a head start on the next, and is not cut off when that begins. So one that
// hangs leaves the others their chance, and one that is slow still has the whole time.
func (ps Pools) connectAny(ctx context.Context, addresses []int, by time.Time, failures addressErrors) (int, *Conn) {
	if c := ps[addresses[0]].takeIdle(); c != nil {
		ps[addresses[0]].endRest()
		return addresses[0], c
	}
	ctx, cancel := context.WithCancel(ctx)
	results := make(chan dialed, len(addresses))
	begun, ended := 0, 0
	defer func() {
		for cancel(); ended < begun; ended++ {
			if late := <-results; late.err == nil {
				late.conn.close()
			}
		}
	}()
	// Together the head starts take less than half of the time, so that the last can still answer.
	headStart := min(time.Until(by)/time.Duration(2*len(addresses)), maxHeadStart)
	for ended < len(addresses) {
		var headStartOver <-chan time.Time
		if begun < len(addresses) {
			address := addresses[begun]
			begun++
			go func() {
				c, err := ps[address].get(ctx, by)
				results <- dialed{address, c, err}
			}()
		}
		if begun < len(addresses) {
			headStartOver = time.After(headStart)
		}
		select {
		case <-headStartOver:
			ps[addresses[begun-1]].rest()
		case result := <-results:
			ended++
			if result.err == nil {
				ps[result.address].endRest()
				return result.address, result.conn
			}
			failures[result.address] = result.err
		}
	}
	return 0, nil
}
