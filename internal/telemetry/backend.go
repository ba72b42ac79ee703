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

var resultLabels = map[relay.Result]string{relay.Executed: "executed", relay.NotExecuted: "not_executed", relay.Undecided: "undecided", relay.Taken: "pending"}

// Backend returns a backend that measures and traces the calls to the given one.
func (t *Telemetry) Backend(name relay.TargetName, backend relay.Backend) relay.Backend {
	durations := newMemo(func(k callKind) prometheus.Observer {
		return t.backendCalls.WithLabelValues(string(name), k.call, resultLabels[k.result])
	})
	// increase() misses the first count of a series that was not there before.
	for result := range resultLabels {
		durations.get(callKind{"send", result})
	}
	abilities := backend.Abilities()
	if abilities.Reverser != nil {
		durations.get(callKind{"reversal", relay.Executed})
		durations.get(callKind{"reversal", relay.Undecided})
	}
	return &watchedBackend{backend, abilities.Inquirer, abilities.Reverser, abilities.Reader, name, t.tracing, durations}
}

type callKind struct {
	call   string
	result relay.Result
}

type watchedBackend struct {
	relay.Backend
	relay.Inquirer
	relay.Reverser
	relay.Reader
	target    relay.TargetName
	tracing   *tracing
	durations *memo[callKind, prometheus.Observer]
}

// Abilities stands in for those that the backend has, and that make calls.
func (b *watchedBackend) Abilities() relay.Abilities {
	abilities := b.Backend.Abilities()
	if b.Inquirer != nil {
		abilities.Inquirer = b
	}
	if b.Reverser != nil {
		abilities.Reverser = b
	}
	if b.Reader != nil {
		abilities.Reader = b
	}
	return abilities
}

func (b *watchedBackend) Send(ctx context.Context, call relay.Call) relay.Outcome {
	return b.watch("send", call, func(call relay.Call) relay.Outcome { return b.Backend.Send(ctx, call) })
}

func (b *watchedBackend) Lookup(ctx context.Context, subject relay.Subject) relay.Outcome {
	return b.watch("lookup", relay.Call{GUID: subject.GUID}, func(relay.Call) relay.Outcome { return b.Inquirer.Lookup(ctx, subject) })
}

func (b *watchedBackend) Reverse(ctx context.Context, subject relay.Subject, writeBy time.Time) relay.Outcome {
	return b.watch("reversal", relay.Call{GUID: subject.GUID}, func(relay.Call) relay.Outcome { return b.Reverser.Reverse(ctx, subject, writeBy) })
}

func (b *watchedBackend) ReadThrough(ctx context.Context, call relay.Call) (answer relay.Answer, err error) {
	b.watch("read", call, func(call relay.Call) relay.Outcome {
		if answer, err = b.Reader.ReadThrough(ctx, call); err != nil {
			return relay.Outcome{Result: relay.Undecided}
		}
		return relay.Outcome{Result: relay.Executed}
	})
	return answer, err
}

// watch takes the parent span from the call's header, since a call may be made
// long after its request and on another node. It puts its own span there.
func (b *watchedBackend) watch(name string, call relay.Call, do func(relay.Call) relay.Outcome) (outcome relay.Outcome) {
	if b.tracing.on() {
		span := b.tracing.start(http.Header(call.Request.Header), name+" "+string(b.target), trace.SpanKindClient,
			targetKey.String(string(b.target)), guidKey.String(string(call.GUID)))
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
	b.durations.get(callKind{name, outcome.Result}).Observe(time.Since(began).Seconds())
	return outcome
}
