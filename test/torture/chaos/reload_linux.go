package chaos

import (
	"bytes"
	"context"
	"syscall"
	"time"
)

// reloadWithin is far above any stall or pause.
const reloadWithin = 2 * time.Minute

// Answer is what a node said to a SIGHUP.
type Answer int

// The answers.
const (
	Unanswered Answer = iota // it ended first
	Applied
	Refused
)

// reload sends SIGHUP while the other faults go on. It counts if the node answered as it should.
func (c *Chaos) reload(unfit bool) func(context.Context, dice) *hit {
	return func(ctx context.Context, d dice) *hit {
		victim := c.Nodes[d.IntN(len(c.Nodes))]
		for ctx.Err() == nil {
			began := time.Now()
			switch answer := victim.reload(func() func(Answer) { return c.Reloads.Offer(victim.Name, unfit) }); {
			case answer == Unanswered:
				sleep(ctx, 50*time.Millisecond)
			case unfit == (answer == Refused):
				return &hit{victim.Name, began}
			default:
				return nil
			}
		}
		return nil
	}
}

// reload keeps the node from starting meanwhile, since a start would take the file that is on offer.
func (n *Node) reload(offer func() func(Answer)) (answer Answer) {
	n.starting.Lock()
	defer n.starting.Unlock()
	var p *process
	n.locked(func() {
		if c := n.current; c != nil && c.listening && !c.killed {
			p = c
		}
	})
	if p == nil {
		return Unanswered
	}
	answered := offer()
	_ = p.Signal(syscall.SIGHUP) // it fails only for a process that has ended
	select {
	case answer = <-p.reloaded:
	case <-p.ended:
	case <-time.After(reloadWithin):
		n.locked(func() { n.complaints = append(n.complaints, n.Name+" did not answer a SIGHUP") })
	}
	answered(answer)
	return answer
}

func (p *process) noteReload(line []byte) {
	for text, answer := range reloadLines {
		if bytes.Contains(line, []byte(text)) {
			select {
			case p.reloaded <- answer:
			default: // nobody waited for the one before
			}
		}
	}
}

var reloadLines = map[string]Answer{`msg="config reloaded"`: Applied, `msg="config reload refused"`: Refused}
