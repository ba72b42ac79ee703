package relay_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

// indexing is a ledger whose target indexes two fields, and keeps no request.
type indexing struct {
	*site
	ledger *relay.Ledger
	// message is the body of every routed entry, and sent that of the latest call.
	message, sent string
}

func withIndexing(t *testing.T, test func(*indexing)) {
	withSite(t, func(t *testing.T, s *site) {
		x := &indexing{site: s}
		policy := *must(s.node(time.Hour).Policy("bank"))
		policy.Backend, policy.MaxBody, policy.MaxAttempts, policy.IgnoreFields = x, 1000, 1, []field.Path{must(field.Parse("trace"))}
		policy.IndexFields = []relay.IndexField{{Name: "account", Path: must(field.Parse("from.iban"))}, {Name: "trace", Path: policy.IgnoreFields[0]}}
		x.ledger = relay.New(relay.Options{
			Store: s, Audit: s, Pauses: neverPaused{}, Payloads: x, Targets: []relay.Policy{policy}, Retention: time.Hour, Log: slog.New(slog.DiscardHandler),
		})
		t.Cleanup(func() { x.ledger.Close(context.Background()) })
		test(x)
	})
}

func (x *indexing) Open(context.Context, *relay.Entry, *relay.Policy) (io.ReadCloser, int64, error) {
	return io.NopCloser(strings.NewReader(x.message)), int64(len(x.message)), nil
}

func (x *indexing) Send(ctx context.Context, call relay.Call) relay.Outcome {
	if x.sent = string(call.Request.Body); call.Stream != nil {
		x.sent = string(must(io.ReadAll(call.Stream)))
	}
	return x.site.Send(ctx, call)
}

func (x *indexing) pay(guid relay.GUID, body string, async bool) {
	s := transfer(guid)
	s.Request.Body, s.Async = []byte(body), async
	must(x.ledger.Submit(x.t.Context(), s))
}

func (x *indexing) has(guid relay.GUID, state relay.State, want relay.Fields) {
	x.t.Helper()
	if e := must(x.EntryGet(x.t.Context(), guid)); e.State != state || !maps.Equal(e.Fields, want) {
		x.t.Errorf("%.40s is %s (%s) with %q, want %s with %q", guid, e.State, e.Reason, e.Fields, state, want)
	}
}

func TestAFieldThatCannotBeIndexedRefusesNothing(t *testing.T) {
	withIndexing(t, func(x *indexing) {
		longest := strings.Repeat("x", relay.MaxFieldValue)
		for body, want := range map[string]relay.Fields{
			`{"from":{"iban":"ch93 0076"},"trace":1.50}`:                     {"account": "ch93 0076", "trace": "1.50"},
			`<a><from><iban> CH93 </iban></from></a>`:                        {"account": "CH93"},
			`{"from":{"iban":"` + longest + `"},"trace":"` + longest + `x"}`: {"account": longest},
			`{"from":{"iban":["a"]},"trace":" "}`:                            nil,
			`{"from":{"iban":"a","iban":"b"},"trace":null}`:                  nil,
			`{"from":{"iban":"a"}`:                                           nil,
		} {
			guid := relay.GUID(body[:min(len(body), 40)])
			x.pay(guid, body, false)
			x.has(guid, relay.Done, want)
		}
	})
}

func TestFieldsAreThoseOfTheRequestThatIsSent(t *testing.T) {
	withIndexing(t, func(x *indexing) {
		body := func(trace string) string { return `{"from":{"iban":"CH93"},"trace":` + trace + `}` }
		x.outcome = absent
		x.pay("g", body("1"), false)
		x.pay("g", body("null"), false)
		x.has("g", relay.Failed, relay.Fields{"account": "CH93"})
		x.pay("g", body("3"), true)
		x.pay("g", body("4"), true) // it replaces nothing
		x.has("g", relay.Received, relay.Fields{"account": "CH93", "trace": "3"})
	})
}

func TestARoutedMessageIsIndexedUnlessItIsTooLarge(t *testing.T) {
	withIndexing(t, func(x *indexing) {
		const message = `{"from":{"iban":"CH93"}}`
		for guid, want := range map[relay.GUID]relay.Fields{"fits": {"account": "CH93"}, "large": nil} {
			if x.message = message + strings.Repeat(" ", 1000-len(message)); want == nil {
				x.message += " "
			}
			if err := x.ledger.Enqueue(relay.Entry{GUID: guid, Target: "bank", Routing: &relay.Routing{Partner: "acme"}}); err != nil {
				t.Fatal(err)
			}
			x.work(x.ledger, "send bank")
			synctest.Wait()
			if x.has(guid, relay.Done, want); x.sent != x.message {
				t.Errorf("%s: the backend got %q", guid, x.sent)
			}
		}
	})
}
