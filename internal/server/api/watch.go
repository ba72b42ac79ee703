package api

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/transfer"
)

// waiting returns a wait that ends with the call's session. The caller stops the watch.
func (s *Server) waiting(c *call, partner exchange.PartnerID, wait time.Duration) (mailbox.Wait, *signin.Watch) {
	if wait <= 0 {
		return mailbox.Wait{}, nil
	}
	recheck := make(chan struct{}, 1)
	watch := s.SignIn.Watch(&c.session, string(partner), func() {
		select {
		case recheck <- struct{}{}:
		default:
		}
	})
	return mailbox.Wait{For: wait, Recheck: recheck, SignIn: func(ctx context.Context) error { return s.SignIn.Renew(ctx, &c.session) }}, watch
}

// watchBody breaks an upload off when its session ends. The watch stops with the
// body's last byte: a refusal after that might be untrue. The caller stops it too.
func (s *Server) watchBody(c *call, upload *mailbox.Upload, partner exchange.PartnerID) *signin.Watch {
	watch := s.SignIn.Watch(&c.session, string(partner), func() {
		_ = c.control().SetReadDeadline(time.Now()) // a test's recorder has no deadlines
	})
	upload.Body = watchedBody{c, watch}
	upload.SignIn = func(ctx context.Context) error {
		watch.Stop()
		return cmp.Or(c.cutOff(watch.Err()), s.SignIn.Recheck(ctx, &c.session))
	}
	return watch
}

// cutOff keeps a connection whose deadline was used to interrupt it from being used again.
func (c *call) cutOff(ended error) error {
	if ended != nil {
		c.Header().Set("Connection", "close")
	}
	return ended
}

type watchedBody struct {
	call  *call
	watch *signin.Watch
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.call.body.Read(p)
	if b.watch.Err() == nil {
		return n, err
	}
	// A sender that goes on is still read from for a while, so that it gets to see the refusal.
	if err != io.EOF { //nolint:errorlint // a Reader returns io.EOF itself
		b.call.body.ExpectMore()
	}
	b.watch.Stop()
	return 0, b.call.cutOff(b.watch.Err())
}

// watchDownload breaks a download off when its session ends. The caller stops the watch.
func (s *Server) watchDownload(c *call, download mailbox.Download) *signin.Watch {
	if download.Size <= transfer.Chunk {
		return nil // it is one write
	}
	var partner exchange.PartnerID
	if download.Message.Direction == exchange.Outbound {
		partner = download.Message.Partner
	}
	return s.SignIn.Watch(&c.session, string(partner), func() {
		_ = c.control().SetWriteDeadline(time.Now()) // a test's recorder has no deadlines
	})
}

// slowBody is how long a relayed body may take before its caller is checked again.
const slowBody = 50 * time.Millisecond

// recheckAfterBody keeps a caller from holding a request open, to finish it after it has been disabled.
func (s *Server) recheckAfterBody(c *call) error {
	if time.Since(c.began) < slowBody {
		return nil
	}
	return s.SignIn.Recheck(c.context(), &c.session)
}
