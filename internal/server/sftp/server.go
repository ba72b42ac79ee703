package sftp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/hostkey"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/mailbox"
)

// acceptPause follows a failure to accept, such as for lack of file descriptors.
const acceptPause = 100 * time.Millisecond

var errShutdown = errors.New("the node is shutting down")

// Options are the parts of a Server.
type Options struct {
	HostKeys hostkey.Keys
	// LegacyAlgorithms also offers ChaCha20, and signatures and a key exchange with SHA-1.
	LegacyAlgorithms bool

	SignIn    signin.Service
	Mailboxes *mailbox.Service
	Telemetry Telemetry

	// Log is for the hub's faults, and RefusalLog for what any client can cause.
	// RequestLog gets a line for each request: at the level debug, or always with LogRequests.
	Log, RefusalLog, RequestLog *slog.Logger
	LogRequests                 bool
}

// Server is the door. Its methods are those of an http.Server.
type Server struct {
	Options
	limits limits
	ssh    ssh.ServerConfig

	strangers, connections, sessions, listedNames *quota.Quota

	// draining ends when no more connections are taken, and alive when those that are open are cut off.
	draining, alive context.Context
	drain           context.CancelFunc
	cutOff          context.CancelCauseFunc

	// mu keeps a goroutine from joining running once the drain has begun.
	mu      sync.Mutex
	running sync.WaitGroup
}

// New returns a door, or says what is wrong with a host key.
func New(options Options) (*Server, error) { return newServer(options, defaultLimits) }

func newServer(options Options, limits limits) (*Server, error) {
	config, err := newSSHConfig(options.HostKeys, options.LegacyAlgorithms)
	if err != nil {
		return nil, err
	}
	config.MaxAuthTries = limits.attempts
	s := &Server{
		Options: options, limits: limits, ssh: config,
		strangers:   quota.New("sign-ins", limits.strangers, limits.strangersPerAddress),
		connections: quota.New("SFTP connections", limits.connections, limits.connectionsPerPartner),
		sessions:    quota.New("SFTP sessions", limits.sessions, limits.sessionsPerPartner),
		listedNames: quota.New("long listings", limits.listedNames, limits.listedNamesPerPartner),
	}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.alive, s.cutOff = context.WithCancelCause(context.Background())
	return s, nil
}

// Serve takes connections until Shutdown or Close, and then closes the listener and returns nil.
func (s *Server) Serve(listener net.Listener) error {
	defer context.AfterFunc(s.draining, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case s.draining.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.Log.Warn("an SFTP connection could not be accepted", "error", err)
			backoff.Sleep(s.draining, acceptPause)
		}
	}
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Err() != nil {
		_ = socket.Close()
		return
	}
	s.running.Go(func() { s.serve(socket) })
}

// Shutdown takes no more connections, and ends each open one once it has no transfer
// under way. If ctx ends first, it cuts off the rest and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.drain()
	s.mu.Unlock()
	stop := context.AfterFunc(ctx, func() { s.cutOff(errShutdown) })
	s.running.Wait()
	if !stop() {
		return ctx.Err()
	}
	return nil
}

// Close cuts off all connections, and waits until their uploads have left the spool.
func (s *Server) Close() error {
	s.cutOff(errShutdown)
	return s.Shutdown(context.Background())
}
