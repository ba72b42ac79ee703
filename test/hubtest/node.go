package hubtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

// Operator is the subject of the token that Node.Operate uses.
const Operator = "on-call"

var listening = regexp.MustCompile(`listening(?: url=|","url":")([^ "]+)(?:.*adminUrl(?:=|":")([^ "\n]+))?(?:.*[ "]sftp(?:=|":")([^ "\n]+))?`)

// Node is one "waybill serve" process. It keeps its address over restarts, and
// is killed when the test ends.
type Node struct {
	// Site may be changed between starts, while clients go on. Commands read it, so none may be running.
	Site *Site
	// Address is "127.0.0.1:PORT". URL has the scheme and the base path too.
	Address, URL string
	// AdminURL is that of admin_listen, which may name the port 0.
	AdminURL string
	// SFTPAddress is the "HOST:PORT" of sftp.listen, which may name the port 0.
	SFTPAddress string

	args    []string
	log     *os.File
	command *exec.Cmd
	exited  chan struct{}
	// released says that the latest process is that of a release.
	released atomic.Bool
}

// Start runs a node with these further flags of serve, and waits until it listens.
func (s *Site) Start(args ...string) *Node {
	s.t.Helper()
	log, err := os.CreateTemp(s.Dir, "node-*.log")
	if err != nil {
		s.t.Fatal(err)
	}
	n := &Node{Site: s, Address: testenv.FreeAddress(s.t), args: args, log: log}
	s.t.Cleanup(func() {
		n.Kill()
		defer log.Close()
		output := n.Log()
		if checkOutput(s.t, output); s.t.Failed() {
			s.t.Logf("the log of %s ends:\n%s", n.Address, output[max(0, len(output)-4000):])
		}
	})
	n.Start()
	return n
}

// Start starts a node that has ended again, with the site's present config.
func (n *Node) Start() {
	t := n.Site.t
	t.Helper()
	before := len(n.Log())
	command := n.Site.Command(context.Background(), append([]string{"serve", "--listen", n.Address}, n.args...)...)
	command.Stdout, command.Stderr = n.log, n.log
	n.released.Store(n.Site.release != "")
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	n.command, n.exited = command, exited
	go func() {
		_ = command.Wait() // the exit code is read from ProcessState
		close(exited)
	}()
	testenv.Eventually(t, "the node listens", func() bool {
		select {
		case <-exited:
			t.Fatalf("the node ended at its start:\n%s", n.Log()[before:])
		default:
		}
		found := listening.FindStringSubmatch(n.Log()[before:])
		if found != nil && (n.URL != found[1] || n.AdminURL != found[2] || n.SFTPAddress != found[3]) {
			n.URL, n.AdminURL, n.SFTPAddress = found[1], found[2], found[3]
		}
		return found != nil
	})
}

// Log returns all that the node has printed, over all its starts.
func (n *Node) Log() string {
	output, err := os.ReadFile(n.log.Name())
	if err != nil {
		n.Site.t.Error(err)
	}
	return string(output)
}

// AwaitLog waits until the log has count lines that each hold all the parts.
func (n *Node) AwaitLog(t testing.TB, count int, parts ...string) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("the log has %q", parts), func() bool {
		found := 0
		for line := range strings.Lines(n.Log()) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				found++
			}
		}
		return found >= count
	})
}

// Pid returns the id of the node's latest process.
func (n *Node) Pid() int { return n.command.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (n *Node) Signal(signal os.Signal) {
	if n.command != nil {
		_ = n.command.Process.Signal(signal) // it fails only for a process that has ended
	}
}

// Kill is kill -9. It returns when the process has gone.
func (n *Node) Kill() {
	if n.command != nil {
		n.Signal(os.Kill)
		<-n.exited
	}
}

// Stop sends SIGTERM and returns the exit code.
func (n *Node) Stop() int {
	n.Site.t.Helper()
	n.Signal(syscall.SIGTERM)
	return n.Wait()
}

// Wait returns the exit code of a node that is ending.
func (n *Node) Wait() int {
	n.Site.t.Helper()
	select {
	case <-n.exited:
	case <-time.After(commandTimeout):
		n.Site.t.Fatalf("the node did not end within %s", commandTimeout)
	}
	return n.command.ProcessState.ExitCode()
}

var reloadResult = regexp.MustCompile(`(?m)^.*config reload(ed| refused).*\n`)

// TryReload sends SIGHUP, and returns the line that the node logs as the result.
func (n *Node) TryReload() (line string, applied bool) {
	n.Site.t.Helper()
	before := len(n.Log())
	n.Signal(syscall.SIGHUP)
	testenv.Eventually(n.Site.t, "the node logs a reload's result", func() bool {
		line = reloadResult.FindString(n.Log()[before:])
		return line != ""
	})
	return line, strings.Contains(line, "config reloaded")
}

// Reload puts the site's present config in force, and returns the line that the node logs.
func (n *Node) Reload() string {
	n.Site.t.Helper()
	line, applied := n.TryReload()
	if !applied {
		n.Site.t.Fatalf("the node logged: %s", line)
	}
	return line
}

// Restart kills the node and starts it again.
func (n *Node) Restart() {
	n.Site.t.Helper()
	n.Kill()
	n.Start()
}

// AtAdmin returns the node as it is reached at admin_listen, for clients and commands only.
func (n *Node) AtAdmin() *Node { return &Node{Site: n.Site, URL: n.AdminURL, log: n.log} }

// RunAs runs a command that talks to this node with a token.
func (n *Node) RunAs(token string, args ...string) Result {
	n.Site.t.Helper()
	return n.Site.run([]string{"WAYBILL_URL=" + n.URL, "WAYBILL_TOKEN=" + token}, args)
}

// Operate is RunAs with an operator's token.
func (n *Node) Operate(args ...string) Result {
	n.Site.t.Helper()
	return n.RunAs(n.Site.Token("--operator", Operator), args...)
}
