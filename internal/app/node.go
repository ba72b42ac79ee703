package app

import (
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/config"
)

// Node is one hub process, from its start over its reloads to its end. It serves once.
type Node struct {
	// first is the config of the start.
	first config.Config
	log   *slog.Logger
	level slog.LevelVar
	times shutdownTimes

	// started closes when the start has succeeded or failed.
	started chan struct{}
	// reloading is held by each reload, and guards running.
	reloading sync.Mutex
	// running is nil but between a start that has succeeded and the closing of the parts.
	running *running
}

// NewNode returns a node that logs to out.
func NewNode(cfg config.Config, out io.Writer) *Node {
	n := &Node{first: cfg, started: make(chan struct{})}
	n.level.Set(levelOf(cfg.Log))
	n.log = newLog(cfg.Log, &n.level, out)
	n.times.follow(cfg)
	return n
}

// ShutdownTime returns how long the delay and the drain may take together. It is for a
// node that has been told to end, since no reload is applied after it.
func (n *Node) ShutdownTime() time.Duration {
	delay, drain := n.times.fix()
	return delay + drain
}

// setRunning waits for a reload under way.
func (n *Node) setRunning(r *running) {
	n.reloading.Lock()
	defer n.reloading.Unlock()
	n.running = r
}
