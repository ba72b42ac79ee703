package chaos

import (
	"context"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/waybill/waybill/test/testenv"
)

// killNodes leaves a long gap now and then, in which leases run out.
func (c *Chaos) killNodes(ctx context.Context, d dice) {
	kill := func(n *Node) {
		if n.kill() {
			c.note(Kill, hit{n.Name, time.Now()})
		}
	}
	for round := 1; ; round++ {
		gap := d.between(c.KillEvery/4, c.KillEvery*5/4)
		if round%10 == 0 {
			gap = c.KillEvery * 13 / 4
		}
		if !sleep(ctx, gap) {
			return
		}
		victim := c.victim(ctx, d)
		if victim == nil {
			return
		}
		kill(victim)
		switch d.IntN(20) {
		case 0, 1: // again, while it recovers
			sleep(ctx, d.between(10*time.Millisecond, 150*time.Millisecond))
			kill(victim)
		case 2:
			for _, n := range c.Nodes {
				kill(n)
			}
		}
	}
}

// killClient mostly waits until the command tells of a file. It has not recorded or moved
// that one by then, and a little later it is in the middle of the next.
func (c *Chaos) killClient(client *Node) func(context.Context, dice) *hit {
	return func(ctx context.Context, d dice) *hit {
		select {
		case <-client.printed:
			sleep(ctx, time.Duration(d.IntN(2))*d.between(0, 20*time.Millisecond))
		case <-time.After(d.between(0, 3*c.KillEvery)):
		case <-ctx.Done():
		}
		if ctx.Err() != nil || !client.kill() {
			return nil
		}
		return &hit{client.Name, time.Now()}
	}
}

// meddle does something to a node's present process, and undoes it after a time.
func (c *Chaos) meddle(ctx context.Context, d dice, length time.Duration, do func(pid int) error, undo func(pid int)) *hit {
	victim := c.victim(ctx, d)
	if victim == nil {
		return nil
	}
	p := victim.serving()
	if p == nil || do(p.Pid) != nil {
		return nil
	}
	began := time.Now()
	sleep(ctx, length)
	if victim.serving() == p { // or the pid may be another's by now
		undo(p.Pid)
	}
	return &hit{victim.Name, began}
}

func (c *Chaos) pause(ctx context.Context, d dice) *hit {
	return c.meddle(ctx, d, d.upTo(c.MaxPause),
		func(pid int) error { return syscall.Kill(pid, syscall.SIGSTOP) },
		func(pid int) { _ = syscall.Kill(pid, syscall.SIGCONT) }) // it fails only if the node was just killed
}

// fillDisk sets RLIMIT_FSIZE, so that a write past some offset of any file is
// cut short or fails. The package comment of the test says how that differs
// from a full disk.
func (c *Chaos) fillDisk(ctx context.Context, d dice) *hit {
	var usual unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &usual) != nil {
		return nil
	}
	full := unix.Rlimit{Cur: []uint64{0, 700, 100_000, 1_200_000}[d.IntN(4)], Max: usual.Max}
	return c.meddle(ctx, d, d.upTo(2*time.Second),
		func(pid int) error { return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &full, nil) },
		func(pid int) { _ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil) }) // as in pause
}

// outage ends a server and starts it again.
func outage(server Server, end func()) func(context.Context, dice) *hit {
	return func(ctx context.Context, d dice) *hit {
		began := time.Now()
		end()
		sleep(ctx, d.between(0, 500*time.Millisecond))
		starting := time.Now()
		server.Start()
		up := time.Now()
		sleep(ctx, respite(up.Sub(starting)))
		return &hit{"until " + up.Format(time.TimeOnly+".000"), began}
	}
}

func (c *Chaos) serverFaults() []fault {
	faults := []fault{{"clamd kill", outage(c.Scanner, c.Scanner.Kill)}}
	if c.Storage != nil {
		faults = append(faults, fault{"S3 kill", outage(c.Storage, c.Storage.Kill)})
	}
	return faults
}

// storeFaults share one track, since each needs the database whole at its start.
func (c *Chaos) storeFaults() (opening, others []fault) {
	if c.Volume != nil {
		opening = append(opening, fault{PowerLoss, c.powerOffNode})
	}
	if db := c.Database; db != nil {
		if db.volumeSize > 0 {
			opening = append(opening, fault{PowerLoss, c.powerOffDatabase})
		}
		opening = append(opening, fault{Failover, c.failOver})
		others = []fault{{"database restart", outage(db, db.Stop)}, {"database kill", outage(db, db.Kill)}, {"standby away", c.loseStandby}}
	}
	return opening, others
}

// powerOffNode counts only if the volume did lose what was not synced.
func (c *Chaos) powerOffNode(ctx context.Context, d dice) (h *hit) {
	victim := c.victim(ctx, d)
	if victim == nil {
		return nil
	}
	began := time.Now()
	victim.WhileDown(syscall.SIGKILL, func() {
		if c.Volume.LosePower() {
			h = &hit{victim.Name, began}
		}
	})
	return h
}

// roll restarts one node after another with a new config, and lets them work
// side by side with different ones. A change that has begun reaches every node.
func (c *Chaos) roll(ctx context.Context, d dice) *hit {
	began := time.Now()
	c.Rollout.Begin()
	for _, i := range d.Perm(len(c.Nodes)) {
		node := c.Nodes[i]
		// A node is spared from kills for a while after each start. Without this wait,
		// one roll after another would spare a slow node for ever.
		sleep(ctx, node.respiteLeft()+d.between(300*time.Millisecond, c.ServerEvery/4))
		node.WhileDown(syscall.SIGTERM, func() { c.Rollout.Apply(node.Name) })
		for !node.Up() && ctx.Err() == nil {
			sleep(ctx, 20*time.Millisecond)
		}
	}
	c.Rollout.End()
	return &hit{"of every node", began}
}

func (c *Chaos) linkFaults() (faults []fault) {
	for _, link := range c.Links {
		faults = append(faults, fault{link.Name + " cut", link.cut}, fault{link.Name + " stall", link.stall})
	}
	return faults
}

// pick draws a proxy. The result is nil as long as no byte has met a fault there.
func (l Link) pick(d dice) (proxy *testenv.Proxy, result func() *hit) {
	index := d.IntN(len(l.Proxies))
	proxy = l.Proxies[index]
	began, hits := time.Now(), proxy.Hits()
	return proxy, func() *hit {
		if proxy.Hits() == hits {
			return nil
		}
		return &hit{"proxy" + strconv.Itoa(index), began}
	}
}

// cut loses requests or answers in many brief spells. Each catches whatever is
// in flight, such as a commit whose statements have all gone through.
func (l Link) cut(ctx context.Context, d dice) *hit {
	proxy, result := l.pick(d)
	for range 20 {
		proxy.CutOnly([]testenv.Direction{testenv.Requests, testenv.Answers, testenv.Answers}[d.IntN(3)])
		sleep(ctx, d.between(2*time.Millisecond, 20*time.Millisecond))
		proxy.Heal()
		sleep(ctx, d.between(10*time.Millisecond, 50*time.Millisecond))
	}
	if d.IntN(3) == 0 {
		proxy.Refuse()
		sleep(ctx, d.between(0, 300*time.Millisecond))
		proxy.Heal()
	}
	return result()
}

// stall holds bytes back, and then delivers them late or resets their connections.
func (l Link) stall(ctx context.Context, d dice) *hit {
	proxy, result := l.pick(d)
	proxy.StallOnly([]testenv.Direction{testenv.Requests, testenv.Answers}[d.IntN(2)])
	sleep(ctx, d.upTo(l.MaxStall))
	if d.IntN(3) == 0 {
		proxy.Cut()
	}
	proxy.Heal()
	return result()
}
