package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/scan/guardduty"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const relayRoute = "/relay/{target}/{path}"

func instruments(t testing.TB) *Telemetry {
	t.Helper()
	telemetry, err := New(t.Context(), config.Default(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(telemetry.Close)
	return telemetry
}

func scrape(telemetry *Telemetry) string {
	answer := httptest.NewRecorder()
	telemetry.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func wantSamples(t *testing.T, scrape string, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		if !strings.Contains(scrape, sample+"\n") {
			t.Errorf("the metrics lack %s", sample)
		}
	}
}

func TestLabelsFromOutsideAreBounded(t *testing.T) {
	telemetry := instruments(t)
	telemetry.Duplicate("not UTF-8: \xff")
	for i := range 1000 {
		value := fmt.Sprint("V", i)
		telemetry.Duplicate(exchange.PartnerID(value))
		telemetry.Judged(value, time.Second)
		telemetry.Begin(httptest.NewRequest(value, "/", nil), relayRoute).End(200, "bank", relay.Done, relay.Code(value))
	}
	telemetry.Begin(httptest.NewRequest(http.MethodPost, "/", nil), relayRoute).End(504, "bank", relay.Unknown, relay.CodeUnknown)
	telemetry.Dropped(guardduty.DropExhausted)
	wantSamples(t, scrape(telemetry),
		`received_total{bp_id="other"} 801`, `scanResult="other"} 1000`, `answers_total{code="other",target="bank"} 950`,
		`answers_total{code="E901",target="bank"} 1`, `_count{method="other",route="`+relayRoute+`",status="200"} 1000`,
		`waybill_verdicts_dropped_total{reason="exhausted"} 1`, `waybill_http_requests_in_flight 0`)
}

func TestAClientThatLeftIsNoServerError(t *testing.T) {
	telemetry := instruments(t)
	ctx, leave := context.WithCancel(t.Context())
	span := telemetry.Begin(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), "/api/x")
	leave()
	span.End(503, "", "", "")
	wantSamples(t, scrape(telemetry), `_count{method="GET",route="/api/x",status="499"} 1`)
}

func TestOnlyAValidTraceParentIsHandedOn(t *testing.T) {
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	const valid = "00-" + trace + "-" + span + "-01"
	telemetry := instruments(t)
	for _, c := range []struct {
		sent []string
		want string
	}{
		{[]string{valid}, valid},
		{[]string{"01-" + trace + "-" + span + "-01-more"}, valid},
		{nil, ""},
		{[]string{valid, valid}, ""},
		{[]string{"<script>"}, ""},
		{[]string{"00-" + strings.Repeat("0", 32) + "-" + span + "-01"}, ""},
	} {
		request := &http.Request{Header: http.Header{"Traceparent": c.sent}}
		if got := telemetry.Begin(request, relayRoute).TraceParent(); got != c.want {
			t.Errorf("%q gives %q", c.sent, got)
		}
	}
}

// countingStore answers at once, or hangs.
type countingStore struct {
	readings atomic.Int64
	hangs    atomic.Bool
}

func (s *countingStore) EntriesBacklog(ctx context.Context) ([]relay.Backlog, error) {
	if s.readings.Add(1); s.hangs.Load() {
		<-ctx.Done()
		return nil, errors.New("no answer")
	}
	return []relay.Backlog{{Target: "gone", State: relay.Unknown, Count: 2, Oldest: time.Minute}, {Target: "bank", State: relay.Done, Count: 3}}, nil
}

func (*countingStore) EntriesCount(context.Context) (int, error)                   { return 5, nil }
func (*countingStore) MessagesBacklog(context.Context) ([]exchange.Backlog, error) { return nil, nil }
func (*countingStore) SwitchesGet(context.Context) (control.Switches, error) {
	return control.Switches{}, nil
}

func (*countingStore) WaitingCount(context.Context) (standing.WaitingFiles, error) {
	return standing.WaitingFiles{}, nil
}

func (*countingStore) SinksList(context.Context) ([]outbox.Progress, error) {
	return []outbox.Progress{{Name: "kafka", Parked: 4}}, nil
}

func TestScrapesCannotLoadTheDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		telemetry, store := instruments(t), &countingStore{}
		telemetry.Watch(store, func() []relay.TargetHealth { return []relay.TargetHealth{{Name: "bank", BreakerOpen: true}} })
		var scrapes sync.WaitGroup
		for range 10 {
			scrapes.Go(func() { scrape(telemetry) })
		}
		scrapes.Wait()
		wantSamples(t, scrape(telemetry), `waybill_database_up 1`, `waybill_ledger_oldest_seconds{state="UNKNOWN",target="gone"} 60`,
			`waybill_route_replies_pending{target="bank"} 3`, `waybill_outbox_parked{sink="kafka"} 4`)

		store.hangs.Store(true)
		time.Sleep(minRest)
		during := scrape(telemetry)
		wantSamples(t, during, `waybill_database_up 0`, `waybill_target_breaker_open{target="bank"} 1`)
		if strings.Contains(during, "waybill_ledger_") {
			t.Error("gauges that could not be read have values")
		}
		store.hangs.Store(false)
		time.Sleep(restFactor*readTimeout - time.Second)
		if scrape(telemetry); store.readings.Load() != 2 {
			t.Errorf("the database was read %d times, want 2", store.readings.Load())
		}
		time.Sleep(time.Second)
		wantSamples(t, scrape(telemetry), `waybill_database_up 1`)
	})
}

func TestTheSlowestScanIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slowest peak
		slowest.observe(time.Hour)
		for _, want := range []time.Duration{time.Hour, 0} {
			time.Sleep(peakPeriod)
			if got := slowest.observe(0); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func relayRequest(t testing.TB) func() {
	telemetry, request := instruments(t), httptest.NewRequest(http.MethodPost, "/", nil)
	return func() {
		span := telemetry.Begin(request, relayRoute)
		span.TraceParent()
		span.End(200, "bank", relay.Done, relay.CodeOK)
	}
}

func TestARequestCostsOneAllocationWithoutTracing(t *testing.T) {
	if got := testing.AllocsPerRun(100, relayRequest(t)); got > 1 {
		t.Errorf("got %v", got)
	}
}

func BenchmarkRequest(b *testing.B) {
	watch := relayRequest(b)
	for b.Loop() {
		watch()
	}
}

// ableBackend has the abilities that it is given, and answers every call at once.
type ableBackend struct {
	relay.Inquirer
	relay.Reader
	relay.Checker
	abilities relay.Abilities
}

func (b *ableBackend) Abilities() relay.Abilities { return b.abilities }
func (*ableBackend) Send(context.Context, relay.Call) relay.Outcome {
	return relay.Outcome{Result: relay.Executed}
}
func (*ableBackend) Lookup(context.Context, relay.Subject) relay.Outcome {
	return relay.Outcome{Result: relay.NotExecuted}
}
func (*ableBackend) ReadThrough(context.Context, relay.Call) (relay.Answer, error) {
	return relay.Answer{}, context.Canceled
}

func TestAWatchedBackendKeepsItsAbilitiesAndCountsEachCall(t *testing.T) {
	telemetry, bank := instruments(t), &ableBackend{}
	if got := telemetry.Backend("bare", &ableBackend{}).Abilities(); got != (relay.Abilities{}) {
		t.Errorf("a backend without abilities gains %v", got)
	}
	bank.abilities = relay.Abilities{Inquirer: bank, Reader: bank, Checker: bank}
	watched := telemetry.Backend("bank", bank)
	if watched.Abilities().Checker != relay.Checker(bank) {
		t.Error("the backend has lost its Checker")
	}
	watched.Send(t.Context(), relay.Call{})
	watched.Abilities().Inquirer.Lookup(t.Context(), relay.Subject{GUID: "guid", Caller: "caller"})
	if _, err := watched.Abilities().Reader.ReadThrough(t.Context(), relay.Call{}); err == nil {
		t.Error("a read-through has lost its error")
	}
	wantSamples(t, scrape(telemetry), `_count{call="send",result="executed",target="bank"} 1`,
		`_count{call="lookup",result="not_executed",target="bank"} 1`, `_count{call="read",result="undecided",target="bank"} 1`)
}
