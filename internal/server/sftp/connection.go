package sftp

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/lib/quota"
)

const onlySFTP = "only SFTP is served here; scp needs OpenSSH 9 or its option -s"

var (
	errLeft = errors.New("the client has left")
	errIdle = errors.New("it has been idle for too long")
)

// connection is one client's TCP connection.
type connection struct {
	server *Server
	socket *intake
	from   string
	// ctx ends with the connection, and end closes it.
	ctx      context.Context
	end      context.CancelCauseFunc
	activity activity
	helpers  sync.WaitGroup

	// These are set once the client has signed in.
	signedIn signin.Session
	partner  string
	client   client
	place    quota.Reservation
}

func (s *Server) serve(socket net.Conn) {
	c := &connection{server: s, socket: newIntake(newOutlet(socket)), from: socket.RemoteAddr().String()}
	c.ctx, c.end = context.WithCancelCause(s.alive)
	defer c.helpers.Wait()
	defer c.end(errLeft)
	c.helpers.Go(func() {
		<-c.ctx.Done()
		_ = socket.Close() // This frees whatever waits for the client.
	})

	channels, admitted := c.admit()
	if !admitted {
		return
	}
	defer c.place.Free()
	s.Telemetry.Connected(1)
	defer s.Telemetry.Connected(-1)
	watch := s.SignIn.Watch(&c.signedIn, c.partner, func() { c.end(errSignedOut) })
	defer watch.Stop()
	c.activity.touch()
	c.helpers.Go(c.endWhenIdle)

	c.serveChannels(channels)
	c.logEnd(watch.Err())
}

// admit signs the client in, and gives it a place among its partner's connections. Until
// then it is a stranger, whose time is short and who is not waited for by a drain.
func (c *connection) admit() (_ <-chan ssh.NewChannel, admitted bool) {
	s, attempt := c.server, newRequest(opConnect, "")
	deadline := time.AfterFunc(s.limits.signIn, func() { c.end(errIdle) })
	defer deadline.Stop()
	defer context.AfterFunc(s.draining, func() { c.end(errShutdown) })()

	stranger := s.strangers.For(networkOf(c.from))
	if err := stranger.Add(1); err != nil {
		// SSH allows lines of text before its own first one.
		_, _ = io.WriteString(c.socket, spoken(c.report(attempt, err).Detail))
		return nil, false
	}
	defer stranger.Free()

	h := &handshake{connection: c}
	secure, channels, requests, err := ssh.NewServerConn(c.socket, h.config())
	if err != nil {
		if err = h.explain(err); err != nil {
			_ = c.report(attempt, err)
		}
		return nil, false
	}
	c.helpers.Go(func() { ssh.DiscardRequests(requests) }) // such as for a forwarded port
	c.client = clientOf(string(secure.ClientVersion()))

	c.place = s.connections.For(quota.User(c.partner))
	if refusal := c.report(attempt, c.place.Add(1)); refusal != nil {
		// A failed sign-in would blame the credential, and a job would not try again.
		for channel := range channels {
			_ = channel.Reject(ssh.ResourceShortage, refusal.Detail)
			c.end(refusal)
		}
		return nil, false
	}
	return channels, true
}

// serveChannels returns when the connection and all its sessions have ended.
func (c *connection) serveChannels(channels <-chan ssh.NewChannel) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer c.end(errLeft)
	most := c.server.limits.sessionsPerConnection
	own := quota.New("sessions on this connection", most, most)
	for channel := range channels {
		if channel.ChannelType() != "session" {
			_ = channel.Reject(ssh.Prohibited, onlySFTP)
			continue
		}
		here, overall := own.For(""), c.server.sessions.For(quota.User(c.partner))
		free := func() { here.Free(); overall.Free() }
		err := here.Add(1)
		if err == nil {
			err = overall.Add(1)
		}
		if err != nil {
			free()
			_ = channel.Reject(ssh.ResourceShortage, c.report(newRequest(opConnect, ""), err).Detail)
			continue
		}
		sessions.Go(func() {
			defer free()
			c.serveChannel(channel)
		})
	}
}

// serveChannel serves one request for the SFTP subsystem, and nothing else.
func (c *connection) serveChannel(offered ssh.NewChannel) {
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	begun := false
	for request := range requests {
		switch {
		case begun:
			_ = request.Reply(false, nil)
		case asksForSFTP(request):
			begun = true
			_ = request.Reply(true, nil)
			serving.Go(func() { c.serveSFTP(channel) })
		case request.Type == "shell", request.Type == "exec", request.Type == "subsystem":
			begun = true
			_ = c.report(newRequest(opConnect, ""), forbidden(onlySFTP))
			// A client can block its writes, and the whole connection hangs if its requests are not read meanwhile.
			serving.Go(func() { turnAway(channel, request) })
		default:
			_ = request.Reply(false, nil)
		}
	}
}

// turnAway answers a shell or a command as if it had run and failed, since OpenSSH
// shows no words with a request that is refused. Nothing is run.
func turnAway(channel ssh.Channel, request *ssh.Request) {
	defer channel.Close()
	_ = request.Reply(request.Type != "subsystem", nil)
	_, _ = io.WriteString(channel.Stderr(), spoken(onlySFTP))
	sendExit(channel, 1)
}

func sendExit(channel ssh.Channel, status uint32) {
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{status})) // The client may have left.
}

func asksForSFTP(request *ssh.Request) bool {
	var subsystem struct{ Name string }
	return request.Type == "subsystem" && ssh.Unmarshal(request.Payload, &subsystem) == nil && subsystem.Name == "sftp"
}

// endWhenIdle ends a connection on which nothing moves, and during a drain one that has no transfer.
func (c *connection) endWhenIdle() {
	limits := &c.server.limits
	ticker := time.NewTicker(limits.idle / 10)
	defer ticker.Stop()
	drainBegins := c.server.draining.Done()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-drainBegins:
			drainBegins = nil
			ticker.Reset(limits.afterTransfer / 10)
		case <-ticker.C:
		}
		if c.activity.idleFor(limits.idle) {
			c.end(errIdle)
		} else if drainBegins == nil && c.activity.noTransferFor(limits.afterTransfer) {
			c.end(errShutdown)
		}
	}
}
