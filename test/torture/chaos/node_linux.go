package chaos

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

const (
	// restartDelay follows a start that failed, as one does while the database is away.
	restartDelay = 300 * time.Millisecond
	maxRespite   = 15 * time.Second
	maxRefusals  = 20
)

var alarms = []string{"DATA RACE", "panic: ", "panic serving", "fatal error: "}

// Node is a "waybill serve", or another command that lasts. It is started again whenever it
// ends, as a service manager would.
type Node struct {
	Name string
	// client is set for a command that does not listen. It is up as soon as it runs.
	client bool
	// printed is offered a value at each line of output.
	printed chan struct{}
	stop    context.CancelFunc
	done    chan struct{}
	// starting is held to start a process, and to keep one from starting.
	starting sync.Mutex

	mu         sync.Mutex
	current    *process
	downSince  time.Time
	spareUntil time.Time
	down       time.Duration
	complaints []string
	refusals   []check.Refusal
}

type process struct {
	*os.Process
	listening, killed bool
	// stopped says that it was asked to end. Faults still hit it while it drains.
	stopped bool
	ended   chan struct{}
	// reloaded has its answer to the latest SIGHUP.
	reloaded chan Answer
}

// StartNode runs what command returns. The output reaches log through a pipe,
// which a limit on the size of files leaves alone.
func StartNode(name string, log io.Writer, command func(context.Context) *exec.Cmd) *Node {
	return keepRunning(&Node{Name: name}, log, command)
}

// StartClient is StartNode for a command such as "waybill send --watch". Each write to log is one line.
func StartClient(name string, log io.Writer, command func(context.Context) *exec.Cmd) *Node {
	return keepRunning(&Node{Name: name, client: true}, log, command)
}

func keepRunning(n *Node, log io.Writer, command func(context.Context) *exec.Cmd) *Node {
	ctx, stop := context.WithCancel(context.Background())
	n.stop, n.done, n.printed = stop, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(n.done)
		runtime.LockOSThread() // Pdeathsig is sent when the starting thread ends
		defer runtime.UnlockOSThread()
		for ctx.Err() == nil {
			if p := n.run(ctx, command(ctx), log); !p.killed && !p.stopped {
				sleep(ctx, restartDelay)
			}
		}
	}()
	return n
}

func (n *Node) run(ctx context.Context, command *exec.Cmd, log io.Writer) (ended process) {
	output, pipe := io.Pipe()
	command.Stdout, command.Stderr, command.SysProcAttr = pipe, pipe, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p, err := n.start(command)
	if err != nil {
		fmt.Fprintf(log, "--- not started: %v\n", err)
		return ended
	}
	defer close(p.ended)
	var reading sync.WaitGroup
	reading.Go(func() { n.watch(p, output, log) })
	err = command.Wait()
	_ = pipe.Close() // it never fails
	reading.Wait()
	fmt.Fprintf(log, "--- %s ended: %v\n", time.Now().Format(time.RFC3339Nano), err)
	n.locked(func() {
		if p.listening && !p.killed && !p.stopped && ctx.Err() == nil {
			n.complaints = append(n.complaints, fmt.Sprintf("%s ended by itself: %v", n.Name, err))
		}
		n.current, ended = nil, *p
	})
	return ended
}

func (n *Node) start(command *exec.Cmd) (*process, error) {
	n.starting.Lock()
	defer n.starting.Unlock()
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{Process: command.Process, listening: n.client, ended: make(chan struct{}), reloaded: make(chan Answer, 1)}
	n.locked(func() { n.current = p })
	return p, nil
}

// WhileDown ends the node with a signal, and lets it start again after do.
func (n *Node) WhileDown(signal syscall.Signal, do func()) {
	n.starting.Lock()
	defer n.starting.Unlock()
	var p *process
	n.locked(func() {
		if p = n.current; p != nil {
			p.stopped = true
		}
	})
	if p != nil {
		_ = p.Signal(signal) // it fails only for a process that has ended
		<-p.ended
	}
	n.locked(func() {
		if n.downSince.IsZero() {
			n.downSince = time.Now()
		}
	})
	do()
}

func (n *Node) watch(p *process, output io.Reader, log io.Writer) {
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadBytes('\n')
		_, _ = log.Write(line) // the log only helps to explain a failure
		if err != nil {
			return
		}
		select {
		case n.printed <- struct{}{}:
		default:
		}
		if bytes.Contains(line, []byte("msg=listening")) {
			n.locked(func() {
				if p.listening = true; !p.killed && !n.downSince.IsZero() {
					took := time.Since(n.downSince)
					n.down, n.downSince, n.spareUntil = n.down+took, time.Time{}, time.Now().Add(respite(took))
				}
			})
		}
		p.noteReload(line)
		if check.RefusesStore(string(line)) {
			n.locked(func() {
				if len(n.refusals) < maxRefusals {
					n.refusals = append(n.refusals, check.Refusal{Node: n.Name, Line: string(bytes.TrimSpace(line))})
				}
			})
		}
		if slices.ContainsFunc(alarms, func(alarm string) bool { return bytes.Contains(line, []byte(alarm)) }) {
			n.locked(func() { n.complaints = append(n.complaints, fmt.Sprintf("%s printed %.200q", n.Name, line)) })
		}
	}
}

func (n *Node) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

// Up reports whether the node listens.
func (n *Node) Up() bool { return n.serving() != nil }

// respite is how long to spare what took this long to come back, so that faults
// cannot keep it down for most of the time on a slow machine.
func respite(took time.Duration) time.Duration { return min(2*took, maxRespite) }

func (n *Node) respiteLeft() (left time.Duration) {
	n.locked(func() { left = max(time.Until(n.spareUntil), 0) })
	return left
}

func (n *Node) rested() bool { return n.respiteLeft() == 0 && n.Up() }

func (n *Node) serving() (p *os.Process) {
	n.locked(func() {
		if c := n.current; c != nil && c.listening && !c.killed {
			p = c.Process
		}
	})
	return p
}

// kill reports whether there was a process to kill.
func (n *Node) kill() (killed bool) {
	n.locked(func() {
		if p := n.current; p != nil && !p.killed && p.Kill() == nil {
			if p.killed, killed = true, true; n.downSince.IsZero() {
				n.downSince = time.Now()
			}
		}
	})
	return killed
}

// Downtime is the sum of the times from a kill until the node listened again.
func (n *Node) Downtime() (down time.Duration) {
	n.locked(func() { down = n.down })
	return down
}

// Refusals returns the first lines in which the node refused a store.
func (n *Node) Refusals() (refusals []check.Refusal) {
	n.locked(func() { refusals = slices.Clone(n.refusals) })
	return refusals
}

// Close ends the node for good. It returns the crashes, panics and data races
// of all its processes.
func (n *Node) Close() []string {
	n.stop()
	<-n.done
	return n.complaints
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
