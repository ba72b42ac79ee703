package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret = "whsec_YSBrZXkgb2YgdGhpcnR5LXR3byBieXRlcywgdGVzdHM="
	// target stands for a URL whose path and query are secrets.
	target = "/hidden-path?token=hidden-query"
)

func sample(id string) wire.Event {
	return wire.Event{
		Cursor: 7, Type: wire.EventMessageSent, IdempotenceID: id, MessageID: wire.MessageID(id), Partner: "acme & söhne", MessageType: "Receipt",
		Time: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), TraceParent: "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
	}
}

func open(t *testing.T, base string) *Sink {
	t.Helper()
	sink, err := New(config.Webhook{URL: base + target, Secrets: []config.Secret{secret}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sink.Close)
	return sink
}

func serve(t *testing.T, handler http.HandlerFunc) *Sink {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return open(t, server.URL)
}

func wantFault(t *testing.T, err error, text string) {
	t.Helper()
	_, refused := errors.AsType[*outbox.Refusal](err)
	if err == nil || refused || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hidden-query") {
		t.Fatalf("error = %v, want a passing fault with %q and without the query", err, text)
	}
}

func TestAWebhookGetsOnlyItsTypes(t *testing.T) {
	t.Parallel()
	events := []wire.Event{sample("a"), {Type: wire.EventTransactionDone}, {Type: wire.EventMessageExpired}, {Type: "of.a.later.release"}}
	for want, types := range map[string][]string{
		"message.sent message.expired ":  nil,
		"transaction.done ":              {"transaction.done"},
		"message.sent transaction.done ": {"transaction.done", "message.sent"},
	} {
		var got strings.Builder
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var e wire.Event
			if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
				t.Error(err)
			}
			got.WriteString(string(e.Type) + " ")
		}))
		sink, err := New(config.Webhook{URL: server.URL, Secrets: []config.Secret{secret}, Types: types})
		if err != nil {
			t.Fatal(err)
		}
		taken, err := sink.Deliver(t.Context(), events)
		sink.Close()
		server.Close()
		if got.String() != want || taken != len(events) || err != nil {
			t.Errorf("%v: it got %q, and %d were taken: %v", types, &got, taken, err)
		}
	}
}

func TestEventsArriveSignedAndInOrder(t *testing.T) {
	t.Parallel()
	repeat, other := sample("a.1"), sample("a.1")
	repeat.Cursor, other.Type = 99, wire.EventMessageAcknowledged
	events := []wire.Event{sample("a.1"), repeat, other, sample("b")}

	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	ids := make(chan string, len(events))
	sink := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil {
			t.Errorf("verify: %v", err)
		}
		var got wire.Event
		if err := json.Unmarshal(body, &got); err != nil || got != events[len(ids)] {
			t.Errorf("request %d has body %s: %v", len(ids), body, err)
		}
		if r.Method != http.MethodPost || r.RequestURI != target ||
			r.Header.Get("Content-Type") != "application/json" || r.Header.Get("Traceparent") != got.TraceParent {
			t.Errorf("got %s %s with %v", r.Method, r.RequestURI, r.Header)
		}
		ids <- r.Header.Get("Webhook-Id")
	})
	if taken, err := sink.Deliver(t.Context(), events); taken != len(events) || err != nil {
		t.Fatalf("Deliver = %d, %v", taken, err)
	}
	first, again, otherType, otherID := <-ids, <-ids, <-ids, <-ids
	if first != again || first == otherType || first == otherID || strings.Contains(first, ".") {
		t.Errorf("ids: %s, its repeat %s, another type %s, another message %s", first, again, otherType, otherID)
	}
}

func TestStatusDecidesBetweenTakenParkedAndRetried(t *testing.T) {
	t.Parallel()
	for want, statuses := range map[string][]int{
		"taken":   {200, 202, 204, 299},
		"parked":  {400, 409, 413, 415, 422, 451},
		"retried": {301, 302, 304, 307, 308, 401, 403, 404, 405, 407, 408, 410, 425, 429, 500, 502, 503},
	} {
		for _, status := range statuses {
			t.Run(strconv.Itoa(status), func(t *testing.T) {
				t.Parallel()
				var requests atomic.Int32
				sink := serve(t, func(w http.ResponseWriter, r *http.Request) {
					if requests.Add(1) == 2 {
						w.Header().Set("Location", "/elsewhere")
						http.Error(w, r.RequestURI, status)
					}
				})
				taken, err := sink.Deliver(t.Context(), []wire.Event{sample("a"), sample("b"), sample("c")})
				got := fmt.Sprintf("%d taken in %d requests: %v", taken, requests.Load(), err)
				_, refused := errors.AsType[*outbox.Refusal](err)
				switch {
				case want == "taken" && taken == 3 && err == nil:
				case want != "taken" && taken == 1 && requests.Load() == 2 && refused == (want == "parked") &&
					strings.Contains(got, "answered "+strconv.Itoa(status)) && !strings.Contains(got, "hidden"):
				default:
					t.Errorf("want the second event %s; got %s", want, got)
				}
			})
		}
	}
}

func TestNothingIsSentWhileRetryAfterRuns(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	sink := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	events := []wire.Event{sample("a")}
	for _, text := range []string{"answered 429", "asked for no requests until"} {
		_, err := sink.Deliver(t.Context(), events)
		wantFault(t, err, text)
	}
	sink.quietUntil.Store(new(sink.quietUntil.Load().Add(-601 * time.Second)))
	if taken, err := sink.Deliver(t.Context(), events); taken != 1 || requests.Load() != 2 {
		t.Errorf("%d taken in %d requests: %v", taken, requests.Load(), err)
	}
}

func TestAnEndpointThatIsGoneIsLeftAlone(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	sink := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusGone)
	})
	for _, text := range []string{"wants no more events", "asked for no requests until"} {
		_, err := sink.Deliver(t.Context(), []wire.Event{sample("a"), sample("b")})
		wantFault(t, err, text)
	}
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestRetryAfterIsBounded(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 3, 4, 5, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "30": 30 * time.Second, "86400": maxRetryAfter, "99999999999999999999999": maxRetryAfter,
		"Wed, 04 Mar 2026 05:02:00 GMT": 2 * time.Minute,
		"Wed, 04 Mar 2026 04:00:00 GMT": 0,
		"Fri, 31 Dec 9999 00:00:00 GMT": maxRetryAfter,
	} {
		if got := retryAfter(value, now); got != want {
			t.Errorf("Retry-After %q = %v, want %v", value, got, want)
		}
	}
}

func TestEndlessAnswerStillCounts(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"flood": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		},
		"stall": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		if taken, err := serve(t, handler).Deliver(t.Context(), []wire.Event{sample("a")}); taken != 1 || err != nil {
			t.Errorf("%s: Deliver = %d, %v", name, taken, err)
		}
	}
}

func TestDeliverEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	sink := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	if taken, err := sink.Deliver(ctx, []wire.Event{sample("a")}); taken != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("Deliver = %d, %v", taken, err)
	}
}

func TestNetworkFaultsPassAndHideTheQuery(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	for text, base := range map[string]string{"refused": "http://" + testenv.FreeAddress(t), "certificate": untrusted.URL} {
		sink := open(t, base)
		_, err := sink.Deliver(t.Context(), []wire.Event{sample("a")})
		wantFault(t, err, text)
		wantFault(t, sink.Check(t.Context()), text)
	}

	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n\r\n", r.RequestURI)
	})
	_, err := echo.Deliver(t.Context(), []wire.Event{sample("a")})
	wantFault(t, err, "malformed")
}

func TestCheckSendsNoRequest(t *testing.T) {
	t.Parallel()
	sink := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("got a request") })
	if err := sink.Check(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestUnusableSettingsAreRefusedUnquoted(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress(t)
	for _, cfg := range []config.Webhook{
		{URL: "ftp://" + address + target, Secrets: []config.Secret{secret}},
		{URL: "http://user:hidden@" + address, Secrets: []config.Secret{secret}},
		{URL: "http://" + address + "/%zz?hidden", Secrets: []config.Secret{secret}},
		{URL: "http://" + address, Secrets: []config.Secret{"hiddenAA"}},
		{URL: "http://" + address, Secrets: []config.Secret{"whsec_hidden!"}},
		{URL: "http://" + address, Secrets: []config.Secret{"whsec_"}},
	} {
		if _, err := New(cfg); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("New(%s, %s) = %v", cfg.URL, cfg.Secrets[0].Reveal(), err)
		}
	}
}
