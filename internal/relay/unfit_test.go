package relay_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/waybill/waybill/internal/relay"
)

func TestATargetThatPassesAHeaderTakesNothingForLater(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		policy := s.policy()
		policy.PassHeaders = []string{"X-User"}
		for _, header := range []relay.Header{{"X-User": {"token"}}, {}} {
			later := transfer("g")
			later.Async, later.Request.Header = true, header
			_, err := s.nodeWith(policy).Submit(t.Context(), later)
			if _, refused := errors.AsType[*relay.InvalidError](err); !refused || s.inserts.Load() > 0 {
				t.Errorf("with %v, got %v after %d inserts", header, err, s.inserts.Load())
			}
		}
	})
}

// referring has a template that reads "ref" from the body.
type referring struct {
	*indexing
	relay.Checker
}

func (r referring) Abilities() relay.Abilities { return relay.Abilities{Checker: r, ReadsBody: true} }

func (referring) CheckValues(s relay.Subject) error {
	if !strings.Contains(string(s.Request.Body), `"ref"`) {
		return errors.New("{request.ref} is missing")
	}
	return nil
}

func TestARoutedMessageThatDoesNotSuitItsTemplatesIsCancelled(t *testing.T) {
	const fit = `{"ref":1}`
	for _, c := range []struct {
		message string
		code    relay.Code
		reason  string
		calls   int64
	}{
		{fit, relay.CodeOK, "", 1},
		{`{}`, relay.CodeCancelled, "{request.ref} is missing", 0},
		{fit + strings.Repeat(" ", 1000), relay.CodeCancelled, "up to 1000 bytes", 0},
	} {
		withIndexing(t, func(x *indexing) {
			policy := *must(x.ledger.Policy("bank"))
			policy.Backend, x.message = referring{indexing: x}, c.message
			x.ledger.SetTargets([]relay.Policy{policy})
			if err := x.ledger.Enqueue(relay.Entry{GUID: "g", Target: "bank", Routing: &relay.Routing{Partner: "acme"}}); err != nil {
				x.t.Fatal(err)
			}
			x.work(x.ledger, "send bank")
			synctest.Wait()
			if e := x.stored("g"); e.Code != c.code || !strings.Contains(e.Reason, c.reason) || x.calls.Load() != c.calls {
				x.t.Errorf("%.20q is %s %s (%s) after %d calls", c.message, e.State, e.Code, e.Reason, x.calls.Load())
			}
		})
	}
}
