package telemetry

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/waybill/waybill/internal/relay"
)

var resultLabels = map[relay.Result]string{relay.Executed: "executed", relay.NotExecuted: "not_executed", relay.Undecided: "undecided"}

// Backend returns a backend that measures and traces the calls to the given one.
func (t *Telemetry) Backend(name relay.TargetName, backend relay.Backend) relay.Backend {
	meter := func(call string) callMeter {
		return callMeter{name, call, t.tracing, newMemo(func(result relay.Result) prometheus.Observer {
			return t.backendCalls.WithLabelValues(string(name), call, resultLabels[result])
		})}
	}
	b := &watchedBackend{backend, backend.Abilities().Inquirer, backend.Abilities().Reader, meter("send"), meter("lookup"), meter("read")}
	for result := range resultLabels {
		b.sends.durations.get(result) // so that increase() sees the first one
	}
	return b
}

type watchedBackend struct {
	relay.Backend
	relay.Inquirer
	relay.Reader
	sends, lookups, reads callMeter
}

// Abilities stands in for those that the backend has, and that make calls.
func (b *watchedBackend) Abilities() relay.Abilities {
	abilities := b.Backend.Abilities()
	if b.Inquirer != nil {
		abilities.Inquirer = b
	}
	if b.Reader != nil {
		abilities.Reader = b
	}
	return abilities
}

func (b *watchedBackend) Send(ctx context.Context, call relay.Call) relay.Outcome {
	return b.sends.watch(call, func(call relay.Call) relay.Outcome { return b.Backend.Send(ctx, call) })
}

func (b *watchedBackend) Lookup(ctx context.Context, guid relay.GUID, caller relay.Caller) relay.Outcome {
	return b.lookups.watch(relay.Call{GUID: guid}, func(relay.Call) relay.Outcome { return b.Inquirer.Lookup(ctx, guid, caller) })
}

func (b *watchedBackend) ReadThrough(ctx context.Context, call relay.Call) (answer relay.Answer, err error) {
	b.reads.watch(call, func(call relay.Call) relay.Outcome {
		if answer, err = b.Reader.ReadThrough(ctx, call); err != nil {
			return relay.Outcome{Result: relay.Undecided}
		}
		return relay.Outcome{Result: relay.Executed}
	})
	return answer, err
}

// callMeter watches one kind of call to one target.
type callMeter struct {
	target    relay.TargetName
	call      string
	tracing   *tracing
	durations *memo[relay.Result, prometheus.Observer]
}

// watch takes the parent span from the call's header, since a call may be made
// long after its request and on another node. It puts its own span there.
func (m *callMeter) watch(call relay.Call, do func(relay.Call) relay.Outcome) (outcome relay.Outcome) {
	if m.tracing.on() {
		span := m.tracing.start(http.Header(call.Request.Header), m.call+" "+string(m.target), trace.SpanKindClient,
			targetKey.String(string(m.target)), guidKey.String(string(call.GUID)))
		defer func() {
			endSpan(span, outcome.Result == relay.Undecided, resultKey.String(resultLabels[outcome.Result]))
		}()
		header := relay.Header{} // the ledger's own must not change
		maps.Copy(header, call.Request.Header)
		header[traceParentHeader] = []string{formatTraceParent(span.SpanContext())}
		call.Request.Header = header
	}
	began := time.Now()
	outcome = do(call)
	m.durations.get(outcome.Result).Observe(time.Since(began).Seconds())
	return outcome
}
