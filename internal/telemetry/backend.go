package telemetry

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/waybill/waybill/internal/relay"
)

var resultLabels = map[relay.Result]string{relay.Executed: "executed", relay.NotExecuted: "not_executed", relay.Undecided: "undecided"}

type backendMetrics struct{ durations *prometheus.HistogramVec }

func newBackendMetrics(add promauto.Factory) *backendMetrics {
	return &backendMetrics{add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "waybill_backend_call_duration_seconds", Help: "Calls to backends, and how long they took.", Buckets: latencyBuckets,
	}, []string{"target", "call", "result"})}
}

// Backend returns a backend that measures and traces the calls to the given one.
func (t *Telemetry) Backend(name relay.TargetName, backend relay.Backend) relay.Backend {
	meter := func(call string) callMeter {
		return callMeter{name, call, t.tracing, newMemo(func(result relay.Result) prometheus.Observer {
			return t.backends.durations.WithLabelValues(string(name), call, resultLabels[result])
		})}
	}
	b := &watchedBackend{backend, meter("send"), backend.Abilities()}
	if b.abilities.Inquirer != nil {
		b.abilities.Inquirer = &watchedInquirer{b.abilities.Inquirer, meter("lookup")}
	}
	if b.abilities.Reader != nil {
		b.abilities.Reader = &watchedReader{b.abilities.Reader, meter("read")}
	}
	for result := range resultLabels {
		b.durations.get(result) // so that increase() sees the first one
	}
	return b
}

type watchedBackend struct {
	backend relay.Backend
	callMeter
	abilities relay.Abilities
}

func (b *watchedBackend) Abilities() relay.Abilities { return b.abilities }

func (b *watchedBackend) Send(ctx context.Context, call relay.Call) relay.Outcome {
	began, span := b.begin(&call)
	outcome := b.backend.Send(ctx, call)
	b.end(began, span, outcome.Result)
	return outcome
}

type watchedInquirer struct {
	relay.Inquirer
	callMeter
}

func (i *watchedInquirer) Lookup(ctx context.Context, guid relay.GUID, caller relay.Caller) relay.Outcome {
	began, span := i.begin(&relay.Call{GUID: guid})
	outcome := i.Inquirer.Lookup(ctx, guid, caller)
	i.end(began, span, outcome.Result)
	return outcome
}

type watchedReader struct {
	relay.Reader
	callMeter
}

func (r *watchedReader) ReadThrough(ctx context.Context, call relay.Call) (relay.Answer, error) {
	began, span := r.begin(&call)
	answer, err := r.Reader.ReadThrough(ctx, call)
	result := relay.Executed
	if err != nil {
		result = relay.Undecided
	}
	r.end(began, span, result)
	return answer, err
}

// callMeter watches one kind of call to one target.
type callMeter struct {
	target    relay.TargetName
	call      string
	tracing   *tracing
	durations *memo[relay.Result, prometheus.Observer]
}

// begin takes the parent span from the call's header, since a call may be made
// long after its request and on another node. It puts its own span there.
func (m *callMeter) begin(call *relay.Call) (time.Time, trace.Span) {
	if !m.tracing.on() {
		return time.Now(), nil
	}
	span := m.tracing.start(http.Header(call.Request.Header), m.call+" "+string(m.target), trace.SpanKindClient,
		targetKey.String(string(m.target)), guidKey.String(string(call.GUID)))
	header := relay.Header{} // the ledger's own must not change
	maps.Copy(header, call.Request.Header)
	header[traceParentHeader] = []string{formatTraceParent(span.SpanContext())}
	call.Request.Header = header
	return time.Now(), span
}

func (m *callMeter) end(began time.Time, span trace.Span, result relay.Result) {
	m.durations.get(result).Observe(time.Since(began).Seconds())
	if span == nil {
		return
	}
	span.SetAttributes(resultKey.String(resultLabels[result]))
	if result == relay.Undecided {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
