package relay_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/backend/http1"
	"github.com/waybill/waybill/internal/relay/field"
)

const jsonType = "application/json"

func fieldPaths(dotted ...string) (paths []field.Path) {
	for _, text := range dotted {
		paths = append(paths, must(field.Parse(text)))
	}
	return paths
}

// policy reads bodies as HTTP does, and never stores these fields.
func (s *site) policy(neverStore ...string) relay.Policy {
	return relay.Policy{
		Backend: s, Rules: must(backend.NewRules(http1.Protocol{}, config.Target{}, 1<<20)),
		MaxBody: 1 << 20, MaxAttempts: 3, KeepRequest: true, NeverStore: fieldPaths(neverStore...),
	}
}

func (s *site) stored(guid string) relay.Entry {
	return must(s.EntryGet(s.t.Context(), relay.GUID(guid)))
}

func post(guid, contentType, body string) relay.Submission {
	s := transfer(relay.GUID(guid))
	s.Request.Header, s.Request.Body = relay.Header{"Content-Type": {contentType}}, []byte(body)
	return s
}

// recordingSite keeps the request of the latest call.
type recordingSite struct {
	*site
	got *relay.Request
}

func (s recordingSite) Send(ctx context.Context, call relay.Call) relay.Outcome {
	*s.got = call.Request
	return s.site.Send(ctx, call)
}

func TestOnlyItsCallerSendsWhatWasWithheld(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		var sent relay.Request
		policy := s.policy("card.cvc")
		policy.Backend, policy.PassHeaders = recordingSite{s, &sent}, []string{"X-User"}
		ledger, executed := s.nodeWith(policy), s.outcome
		try := func(cvc string, want relay.State) {
			t.Helper()
			request := post("g", field.FormType, "amount=5&card[cvc]="+cvc)
			for _, name := range []string{"X-User", "X_user", "Content-Md5"} {
				request.Request.Header[name] = []string{cvc}
			}
			if got := must(ledger.Submit(t.Context(), request)); got.State != want || !reflect.DeepEqual(sent, request.Request) {
				t.Errorf("it is %s, and the backend got %+v", got.State, sent)
			}
			if entry := s.stored("g"); !entry.Partial || string(entry.Request.Body) != "amount=5" || len(entry.Request.Header) != 1 {
				t.Errorf("the ledger holds %+v", entry)
			}
		}
		s.outcome = relay.Outcome{Result: relay.NotExecuted}
		try("111", relay.Failed)
		s.outcome = executed
		try("222", relay.Done)

		// Whoever has the fingerprint cannot find the value by trying.
		must(ledger.Submit(t.Context(), post("bare", field.FormType, "amount=5")))
		if bare := s.stored("bare"); bare.Partial || bare.Fingerprint != s.stored("g").Fingerprint {
			t.Errorf("a request without the fields is stored as %+v", bare)
		}
	})
}

func TestARequestThatCannotBeCutIsRefusedBeforeItsClaim(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.nodeWith(s.policy("cvv"))
		later, inQuery, packed := post("g", jsonType, `{"cvv":1}`), post("g", jsonType, `{}`), post("g", field.FormType, gzipped("cvv=1"))
		later.Async, inQuery.Request.Path, packed.Request.Header["Content-Encoding"] = true, "/pay?cvv=1", []string{"gzip"}
		for _, request := range []relay.Submission{
			later, inQuery, packed,
			post("g", jsonType, `{"cvv":1`), post("g", jsonType, `{"cvv":1,"cvv":2}`), post("g", field.FormType, "cvv=1&cvv=2"), post("g", "text/plain", "cvv=1"),
			post("g", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=cvv\r\n\r\n1\r\n--b--\r\n"),
		} {
			_, err := ledger.Submit(t.Context(), request)
			if _, refused := errors.AsType[*relay.InvalidError](err); !refused || s.inserts.Load() > 0 {
				t.Fatalf("%q got %v", request.Request.Body, err)
			}
		}
		if got := must(ledger.Submit(t.Context(), post("g", jsonType, ""))); got.State != relay.Done {
			t.Errorf("an empty body got %+v", got)
		}
	})
}

func TestAResendMatchesWhatAnEarlierConfigOrReleaseStored(t *testing.T) {
	type fields struct{ ignore, never []string }
	const inJSON, inForm = `{"a":1,"t":2, "cvv":3,"pin":4}`, "a=1&t=2&cvv=3&pin=4"
	withSite(t, func(t *testing.T, s *site) {
		for _, keep := range []bool{true, false} {
			node := func(f fields) *relay.Ledger {
				policy := s.policy(f.never...)
				policy.IgnoreFields, policy.KeepRequest = fieldPaths(f.ignore...), keep
				return s.nodeWith(policy)
			}
			// A release that read no forms stored them as if nothing were ignored.
			for i, c := range []struct {
				before, after     fields
				contentType, body string
			}{
				{fields{}, fields{never: []string{"cvv"}}, jsonType, inJSON},
				{fields{}, fields{never: []string{"cvv"}}, "text/plain", "a=1 cannot be cut"},
				{fields{ignore: []string{"t"}}, fields{[]string{"t"}, []string{"cvv"}}, jsonType, inJSON},
				{fields{ignore: []string{"t", "cvv"}}, fields{[]string{"t"}, []string{"cvv"}}, jsonType, inJSON},
				{fields{never: []string{"cvv"}}, fields{never: []string{"pin", "cvv", "t"}}, jsonType, inJSON},
				{fields{}, fields{ignore: []string{"t"}}, field.FormType, inForm},
				{fields{}, fields{[]string{"t"}, []string{"cvv"}}, field.FormType, inForm},
				{fields{[]string{"t"}, []string{"pin"}}, fields{[]string{"t"}, []string{"cvv", "pin"}}, field.FormType, inForm},
			} {
				guid := fmt.Sprintf("%t-%d", keep, i)
				must(node(c.before).Submit(t.Context(), post(guid, c.contentType, c.body)))
				after := node(c.after)
				if got, err := after.Submit(t.Context(), post(guid, c.contentType, c.body)); !got.Replayed {
					t.Errorf("%s: the resend got %+v, %v", guid, got, err)
				}
				if got, err := after.Submit(t.Context(), post(guid, c.contentType, strings.Replace(c.body, "1", "9", 1))); err == nil {
					t.Errorf("%s: another amount got %+v", guid, got)
				}
			}

			ledger, guid := node(fields{ignore: []string{"t"}}), fmt.Sprint(keep)
			must(ledger.Submit(t.Context(), post(guid, field.FormType, "a=1&t=2")))
			for _, resend := range []relay.Submission{post(guid, field.FormType, "a=1&t=3"), post(guid, "text/plain", "a=1&t=2")} {
				if got, err := ledger.Submit(t.Context(), resend); !got.Replayed {
					t.Errorf("%s got %+v, %v", resend.Request.Body, got, err)
				}
			}
		}
	})
}

// demandingSite lacks a value in every request.
type demandingSite struct{ strictSite }

func (s demandingSite) Abilities() relay.Abilities { return relay.Abilities{Checker: s} }

func (demandingSite) CheckValues(s relay.Subject) error {
	return fmt.Errorf("%s of %s lacks a value", s.GUID, s.Caller)
}

func (s *site) admit(ledger *relay.Ledger) relay.Admission {
	admission := must(ledger.Admit(mobileApp, "bank", relay.Request{}, 0))
	s.t.Cleanup(admission.Free)
	return admission
}

var mobileApp = auth.AccountPrincipal(auth.App, "mobile", "")

func TestANewRuleNeverSaysThatAStoredRequestIsNot(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.nodeWith(s.policy())
		submit := func(admission relay.Admission, guid string) (relay.Summary, error) {
			_, summary, err := admission.Submit(t.Context(), relay.Key{Text: guid}, false, nil)
			return summary, err
		}
		underWay, beforeRemoval := s.admit(ledger), s.admit(ledger)
		must(submit(s.admit(ledger), "done"))
		s.outcome = relay.Outcome{Result: relay.NotExecuted}
		must(submit(s.admit(ledger), "failed"))

		stricter := *must(ledger.Policy("bank"))
		stricter.Backend = demandingSite{strictSite{s}}
		ledger.SetTargets([]relay.Policy{stricter})
		for guid, want := range map[string]relay.State{"done": relay.Done, "failed": relay.Failed} {
			if got, err := submit(s.admit(ledger), guid); got.State != want || err != nil {
				t.Errorf("%s: got %+v, %v", guid, got, err)
			}
		}
		if _, err := submit(s.admit(ledger), "new"); err == nil || err.Error() != "new of mobile lacks a value" || s.calls.Load() != 2 {
			t.Errorf("a new GUID got %v, after %d calls", err, s.calls.Load())
		}

		must(submit(underWay, "admitted-before"))
		ledger.SetTargets(nil)
		must(submit(beforeRemoval, "admitted-before-the-removal"))
		if s.calls.Load() != 4 {
			t.Errorf("requests that had been let in made %d calls", s.calls.Load()-2)
		}
	})
}
