package testenv

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const probeTimeout = 10 * time.Second

// server is a child process that can be stopped and started again.
type server struct {
	t     TB
	dir   string   // holds its data and its log
	argv  []string // the program and its arguments
	env   []string // added to this process's
	owner *account // nil for the current user
	ready func() error

	// The signals for Stop and Kill; by default SIGTERM and SIGKILL.
	stopSignal, killSignal syscall.Signal

	mu      sync.Mutex
	process *os.Process
	exited  chan struct{}
}

// account is a user that a server runs as.
type account struct{ uid, gid int }

// launch starts the server for the first time.
func (s *server) launch() {
	s.t.Helper()
	if s.stopSignal == 0 {
		s.stopSignal = syscall.SIGTERM
	}
	if s.killSignal == 0 {
		s.killSignal = syscall.SIGKILL
	}
	s.t.Cleanup(func() { s.end(s.killSignal) })
	s.start()
}

// Start starts a stopped server on the same port and folder, and waits until
// it answers.
func (s *server) Start() {
	s.t.Helper()
	s.refuseIfShared()
	s.start()
}

// Stop shuts the server down in good order and waits until it has gone.
func (s *server) Stop() {
	s.refuseIfShared()
	s.end(s.stopSignal)
}

// Kill ends the server at once, as a crash would, and waits until it has gone.
func (s *server) Kill() {
	s.refuseIfShared()
	s.end(s.killSignal)
}

// Folder returns the folder that holds the server's data and its log.
func (s *server) Folder() string { return s.dir }

func (s *server) isShared() bool {
	_, shared := s.t.(processTB)
	return shared
}

func (s *server) refuseIfShared() {
	if s.isShared() {
		panic("testenv: other tests use this shared server; start one of your own to stop it")
	}
}

func (s *server) start() {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil {
		return
	}
	name := filepath.Base(s.argv[0])
	log, err := os.OpenFile(s.logPath(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(s.t, "open the log of "+name, err)
	defer log.Close()

	cmd := s.command(s.argv...)
	cmd.Stdout, cmd.Stderr = log, log
	exited, err := spawn(cmd)
	must(s.t, "start "+name, err)
	s.process, s.exited = cmd.Process, exited

	poll(func() bool {
		select {
		case <-exited:
			err = fmt.Errorf("it ended with %v", cmd.ProcessState)
			return true
		default:
			err = s.ready()
			return err == nil
		}
	})
	if err != nil {
		s.t.Fatalf("testenv: %s did not start: %v\n%s", name, err, s.logTail())
	}
}

func (s *server) end(signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		return
	}
	if s.process.Signal(signal) != nil {
		_ = s.process.Kill() // Windows has no other signal.
	}
	select {
	case <-s.exited:
	case <-time.After(patience):
		_ = s.process.Kill()
		<-s.exited
	}
	s.process = nil
}

func (s *server) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), s.env...)
	cmd.SysProcAttr = childAttributes(s.owner, s.killSignal)
	return cmd
}

// prepare runs a program to its end, as the server's user and in its folder.
func (s *server) prepare(argv ...string) {
	s.t.Helper()
	runtime.LockOSThread() // See spawn.
	defer runtime.UnlockOSThread()
	if output, err := s.command(argv...).CombinedOutput(); err != nil {
		s.t.Fatalf("testenv: %s: %v\n%s", argv[0], err, output)
	}
}

// spawn starts cmd and returns a channel that closes when it has ended. Linux
// sends the parent-death signal when the starting thread ends, not the
// process, so that thread is held for as long as the child lives.
func spawn(cmd *exec.Cmd) (chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		}
	}()
	return exited, <-started
}

func (s *server) logPath() string { return filepath.Join(s.dir, "server.log") }

func (s *server) logTail() []byte {
	log, _ := os.ReadFile(s.logPath())
	return log[max(0, len(log)-4000):]
}

// oneShotClient keeps no connection, so it leaves no goroutine behind and
// does not notice a restart.
func oneShotClient(timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
}

func answersOK(url string) error {
	response, err := oneShotClient(probeTimeout).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}
