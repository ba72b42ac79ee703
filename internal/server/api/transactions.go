package api

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/transfer"
)

// transaction tells a caller what became of one of its GUIDs.
func (s *Server) transaction(c *call) error {
	wait, watch := s.waitingAtRelay(c, min(c.in.duration("wait"), mailbox.MaxWait))
	defer watch.Stop()
	if c.in.err != nil {
		return c.in.err
	}
	entry, err := s.Hub.Ledger.AwaitEntry(c.context(), c.principal, c.parameter, wait)
	if err != nil {
		return s.relayProblem(c, err)
	}
	c.mark(entry.State, entry.Code)
	return sendJSON(c, http.StatusOK, s.Hub.TransactionOf(&entry).Transaction)
}

// storedAnswer gives a caller the answer to one of its GUIDs, without the request.
func (s *Server) storedAnswer(c *call) error {
	wait, watch := s.waitingAtRelay(c, min(c.in.duration("wait"), mailbox.MaxWait))
	defer watch.Stop()
	if c.in.err != nil {
		return c.in.err
	}
	stored, err := s.Hub.Ledger.AwaitAnswer(c.context(), c.principal, c.parameter, wait)
	defer stored.Free()
	if c.guid = stored.GUID; err != nil {
		return s.relayProblem(c, err)
	}
	if stored.Answer != nil {
		// A cache would take the backend's word for this URL, and keep a PENDING answer, or show one to others.
		answer := *stored.Answer
		answer.Header = relay.Header{}
		maps.Copy(answer.Header, stored.Answer.Header)
		transfer.ForbidCaching(http.Header(answer.Header))
		stored.Answer = &answer
	}
	return s.tell(c, stored.GUID, stored.Summary)
}

// waitingAtRelay returns a wait that ends with the call's session, or at a drain. The caller stops the watch.
func (s *Server) waitingAtRelay(c *call, duration time.Duration) (relay.Wait, *signin.Watch) {
	if duration <= 0 {
		return relay.Wait{}, nil
	}
	wait, watch := s.waiting(c, "", duration)
	return relay.Wait{For: duration, Recheck: wait.Recheck, Drain: s.draining.Done(), SignIn: func(ctx context.Context) (*auth.Principal, error) {
		err := wait.SignIn(ctx)
		return c.session.Principal, err
	}}, watch
}
