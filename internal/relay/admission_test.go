package relay_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// maxBody is also one caller's share of the memory.
const maxBody = 64 << 20

func signIn(t *testing.T, name string, only auth.Part) *auth.Principal {
	cfg := must(config.Load(config.Sources{Data: t.TempDir()}))
	token := must(auth.Mint(cfg, auth.Grant{Kind: auth.App, Name: name, Only: only}))
	return must(must(auth.NewVerifier(cfg, slog.New(slog.DiscardHandler))).Verify(t.Context(), token))
}

// bareSite is a backend that can only send.
type bareSite struct{ *site }

func (bareSite) Abilities() relay.Abilities { return relay.Abilities{} }

// strictSite refuses every request that has a method.
type strictSite struct{ *site }

func (s strictSite) Abilities() relay.Abilities { return relay.Abilities{Checker: s} }

func (strictSite) CheckRequest(request relay.Request) (relay.Header, error) {
	if request.Method != "" {
		return nil, errors.New("no methods here")
	}
	return relay.Header{}, nil
}

func (strictSite) CheckValues(relay.Subject) error { return nil }

func (s *site) nodeWith(bank relay.Policy) *relay.Ledger {
	bank.Name, bank.MaxConcurrent, bank.Window.Timeout = "bank", 1, callTimeout
	ledger := relay.New(relay.Options{Store: s, Pauses: neverPaused{}, Targets: []relay.Policy{bank}, Retention: time.Hour, Log: slog.New(slog.DiscardHandler)})
	s.t.Cleanup(func() { ledger.Close(context.Background()) })
	return ledger
}

func TestAdmissionRefusesInItsOrder(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.nodeWith(relay.Policy{Backend: strictSite{s}, Callers: []relay.Caller{"mobile"}, MaxBody: maxBody})
		mobile, atm := signIn(t, "mobile", auth.OnlyRelay), signIn(t, "atm", auth.OnlyRelay)
		unsized := must(ledger.Admit(mobile, "bank", relay.Request{}, -1))

		// Each request also has all the faults that come after its own.
		for _, c := range []struct {
			principal     *auth.Principal
			target, known relay.TargetName
			method, want  string
		}{
			{signIn(t, "atm", auth.OnlyExchange), "other", "", "PUT", "lacks the role"},
			{atm, "other", "", "PUT", "no such target"},
			{atm, "bank", "bank", "PUT", "not among the target's callers"},
			{mobile, "bank", "bank", "PUT", "no methods here"},
			{mobile, "bank", "bank", "", "too many requests"},
		} {
			got, err := ledger.Admit(c.principal, c.target, relay.Request{Method: c.method}, 0)
			if err == nil || !strings.Contains(err.Error(), c.want) || got.Target != c.known {
				t.Errorf("got %v at the target %q, want %q", err, got.Target, c.want)
			}
		}
		unsized.Free()
		if _, err := ledger.Admit(mobile, "bank", relay.Request{}, 0); err != nil {
			t.Errorf("after the release: %v", err)
		}
	})
}

func TestABackendThatCanOnlySendIsServed(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger, mobile := s.nodeWith(relay.Policy{Backend: bareSite{s}, MaxBody: 3, ReadThrough: true}), signIn(t, "mobile", auth.OnlyRelay)
		admission := must(ledger.Admit(mobile, "bank", relay.Request{Header: relay.Header{"Password": {"secret"}}}, -1))
		defer admission.Free()
		body := func(text string) func(int64) ([]byte, error) {
			return func(int64) ([]byte, error) { return []byte(text), nil }
		}
		if _, err := admission.ReadBody(body("1000")); err == nil {
			t.Error("a body above the limit was taken from a door that does not check")
		}
		must(admission.ReadBody(body("100")))
		if _, err := admission.ReadThrough(t.Context()); err == nil || s.calls.Load() > 0 {
			t.Errorf("a read-through gave %v", err)
		}
		if guid, got, err := admission.Submit(t.Context(), relay.Key{Text: "g"}, false, nil); guid != "g" || got.State != relay.Done || err != nil {
			t.Errorf("got %q, %+v, %v", guid, got, err)
		}

		if entry := must(ledger.Entry(t.Context(), mobile, "g")); entry.Caller != "mobile" || len(entry.Request.Header) > 0 {
			t.Errorf("the ledger holds %+v", entry)
		}
		if _, err := ledger.Entry(t.Context(), signIn(t, "atm", auth.OnlyRelay), "g"); !errors.Is(err, relay.ErrNotFound) {
			t.Errorf("another caller got %v", err)
		}
	})
}

func TestABarredCallerIsNeverToldThatNothingWasStored(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.nodeWith(relay.Policy{Backend: bareSite{s}, MaxBody: 3})
		free, barred := auth.AccountPrincipal(auth.App, "mobile", ""), auth.AccountPrincipal(auth.App, "mobile", auth.OnlyExchange)
		submit := func(admission relay.Admission, guid string) (relay.Summary, error) {
			defer admission.Free()
			_, summary, err := admission.Submit(t.Context(), relay.Key{Text: guid}, false, nil)
			return summary, err
		}
		admit := func(p *auth.Principal) relay.Admission { return must(ledger.Admit(p, "bank", relay.Request{}, 0)) }

		first := admit(free)
		if _, err := submit(admit(barred), "slow"); !errors.Is(err, relay.ErrBusy) {
			t.Errorf("while its first try has not reached the ledger: %v", err)
		}
		must(submit(first, "slow"))
		s.outcome = relay.Outcome{Result: relay.NotExecuted, Code: relay.CodeNotExecuted}
		must(submit(admit(free), "failed"))
		for guid, want := range map[string]relay.State{"slow": relay.Done, "failed": relay.Failed} {
			if got, err := submit(admit(barred), guid); got.State != want || err != nil {
				t.Errorf("%s: got %+v, %v", guid, got, err)
			}
		}
		late := admit(free)
		late.Narrow(barred)
		if got, err := submit(late, "late"); err == nil {
			t.Errorf("a request whose caller was barred while its body came: %+v", got)
		}
		other := admit(barred)
		defer other.Free()
		_, err := submit(admit(barred), "new")
		if _, forbidden := errors.AsType[*relay.ForbiddenError](err); !forbidden || s.calls.Load() != 2 {
			t.Errorf("a new GUID got %v, after %d calls", err, s.calls.Load())
		}
	})
}
