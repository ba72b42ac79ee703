package chaos

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

// The names under which some faults are counted.
const (
	Kill               = "kill"        // kill -9 of a node
	ClientKill         = "folder kill" // and of a command that serves a folder
	PowerLoss          = "power loss"
	Failover           = "failover"
	CancelledCommits   = "cancelled commits"
	RestartWhileCutOff = "restart while cut off"
	RollingChange      = "rolling change"
	Reload             = "reload"
	RefusedReload      = "refused reload"
)

// Server is a server that can be taken away and brought back.
type Server interface {
	Kill()
	Stop()
	Start()
}

// Link is the connections to one party, through one proxy or one for each node.
type Link struct {
	Name    string
	Proxies []*testenv.Proxy
	// MaxStall bounds one stall.
	MaxStall time.Duration
}

// Rollout makes one change after another to the nodes' config.
type Rollout interface {
	// Begin makes the next config, which no node has yet.
	Begin()
	// Apply gives it to a node that is down.
	Apply(node string)
	// End is called once every node serves with it.
	End()
}

// Reloads gives a running node one config after another.
type Reloads interface {
	// Offer writes a node's next config, which is an unfit one on request. The result
	// takes the node's answer, and leaves a file with which it can start.
	Offer(node string, unfit bool) (answered func(Answer))
}

// Plan says what to harm. The seed fixes the order and length of the faults,
// but not what they hit: that depends on timing.
type Plan struct {
	Seed  uint64
	Nodes []*Node
	// Clients are the commands that serve folders.
	Clients []*Node
	Links   []Link
	// Database and Storage are nil on the embedded stack.
	Database         *Database
	Storage, Scanner Server
	// Volume holds the data folder of the embedded stack's node, if it may be mounted.
	Volume  *Volume
	Rollout Rollout
	Reloads Reloads
	// KillEvery and ServerEvery are mean intervals.
	KillEvery, ServerEvery time.Duration
	// MaxPause bounds one SIGSTOP.
	MaxPause time.Duration
	// Log gets a line for each fault.
	Log io.Writer
}

// Chaos is a plan in progress.
type Chaos struct {
	Plan
	stop   context.CancelFunc
	tracks sync.WaitGroup

	mu     sync.Mutex
	counts map[string]int
}

// fault does harm and undoes it. It returns nil if it met nothing.
type fault struct {
	name   string
	strike func(context.Context, dice) *hit
}

type hit struct {
	victim string
	began  time.Time
}

// Start begins seven tracks of faults, and one for each client, which overlap as they happen to.
func Start(plan Plan) *Chaos {
	ctx, stop := context.WithCancel(context.Background())
	c := &Chaos{Plan: plan, stop: stop, counts: map[string]int{Kill: 0}}
	stream := func(n uint64) dice { return dice{rand.New(rand.NewPCG(plan.Seed, n<<32))} }
	c.tracks.Go(func() { c.killNodes(ctx, stream(1)) })
	c.deal(ctx, stream(2), 2*plan.KillEvery, nil, []fault{{"SIGSTOP", c.pause}, {"full disk", c.fillDisk}})
	c.deal(ctx, stream(3), plan.KillEvery/2, nil, c.linkFaults())
	c.deal(ctx, stream(4), 2*plan.ServerEvery, nil, c.serverFaults())
	opening, others := c.storeFaults()
	c.deal(ctx, stream(5), plan.ServerEvery, opening, others)
	c.deal(ctx, stream(6), 3*plan.ServerEvery/2, nil, []fault{{RollingChange, c.roll}})
	c.deal(ctx, stream(7), plan.KillEvery/2, nil, []fault{{Reload, c.reload(false)}, {Reload, c.reload(false)}, {RefusedReload, c.reload(true)}})
	for i, client := range plan.Clients {
		c.deal(ctx, stream(8+uint64(i)), plan.KillEvery, nil, []fault{{ClientKill, c.killClient(client)}})
	}
	return c
}

// Heal ends the faults. Nodes may still be starting when it returns.
func (c *Chaos) Heal() {
	c.stop()
	c.tracks.Wait()
}

// Counts says how often each fault of the plan has struck, even if never.
func (c *Chaos) Counts() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

// deal plays every fault once before any comes again. The first round starts
// with the opening ones, so that a short run meets them.
func (c *Chaos) deal(ctx context.Context, d dice, every time.Duration, opening, others []fault) {
	deck := slices.Concat(opening, d.shuffled(others))
	if len(deck) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range deck {
		c.counts[f.name] = 0
	}
	c.tracks.Go(func() {
		for ; ; deck = d.shuffled(deck) {
			for _, f := range deck {
				if !sleep(ctx, d.between(every/2, every*3/2)) {
					return
				}
				if h := f.strike(ctx, dice{rand.New(rand.NewPCG(d.Uint64(), 0))}); h != nil {
					c.note(f.name, *h)
				}
			}
		}
	})
}

func (c *Chaos) note(name string, h hit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name]++
	fmt.Fprintf(c.Log, "%s for %s: %s %s\n", h.began.Format(time.RFC3339Nano), time.Since(h.began).Round(time.Millisecond), name, h.victim)
}

// victim waits for a node that is up and rested, trying the drawn one first. It is nil once ctx has ended.
func (c *Chaos) victim(ctx context.Context, d dice) *Node {
	first := d.IntN(len(c.Nodes))
	nodes := slices.Concat(c.Nodes[first:], c.Nodes[:first])
	for {
		if at := slices.IndexFunc(nodes, (*Node).rested); at >= 0 {
			return nodes[at]
		}
		if !sleep(ctx, 20*time.Millisecond) {
			return nil
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) shuffled(faults []fault) []fault {
	faults = slices.Clone(faults)
	d.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

// upTo is mostly short, so that the hub gets work done, and now and then near the bound.
func (d dice) upTo(bound time.Duration) time.Duration {
	if d.IntN(6) == 0 {
		return d.between(bound*3/4, bound)
	}
	return d.between(50*time.Millisecond, min(bound, 1200*time.Millisecond))
}
