package telemetry

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/api"
)

const (
	// maxBackendCodes bounds the codes of one target that come from code_field.
	maxBackendCodes = 50
	// statusClientGone is nginx's word for a client that hung up.
	statusClientGone = 499
)

var hubCodes = []relay.Code{
	relay.CodeOK, relay.CodeDeclined, relay.CodeBackendError, relay.CodeUnknown, relay.CodeNotExecuted,
	relay.CodeInProgress, relay.CodeConflict, relay.CodeNoLedger, relay.CodeCancelled, relay.CodeReversed,
}

type requestKind struct {
	method, endpoint string
	status           int
}

type answerKind struct {
	target relay.TargetName
	code   string
}

type requestMetrics struct {
	inFlight  prometheus.Gauge
	durations *memo[requestKind, prometheus.Observer]
	answers   *memo[answerKind, prometheus.Counter]
	codes     *memo[relay.TargetName, firstFew]
	tracing   *tracing
}

func newRequestMetrics(add promauto.Factory, cfg config.Config, tracing *tracing) *requestMetrics {
	durations := latencies(add, "waybill_http_request_duration_seconds", "Requests that have ended, and how long they took.", "method", "route", "status")
	answers := counters(add, "waybill_relay_answers_total", "The relay's answers to callers, replays included.", "target", "code")
	m := &requestMetrics{
		inFlight: add.NewGauge(prometheus.GaugeOpts{Name: "waybill_http_requests_in_flight", Help: "Requests under way, waiting polls included."}),
		durations: newMemo(func(k requestKind) prometheus.Observer {
			return durations.WithLabelValues(k.method, k.endpoint, strconv.Itoa(k.status))
		}),
		answers: newMemo(func(k answerKind) prometheus.Counter { return answers.WithLabelValues(string(k.target), k.code) }),
		codes:   newMemo(func(relay.TargetName) firstFew { return newFirstFew(maxBackendCodes, hubCodes...) }),
		tracing: tracing,
	}
	m.expectAnswers(cfg.Relay)
	return m
}

// Begin implements api.Telemetry.
func (m *requestMetrics) Begin(r *http.Request, endpoint string) api.Span {
	m.inFlight.Inc()
	watched := &request{metrics: m, request: r, endpoint: endpoint, began: time.Now()}
	// Probes, scrapes and unknown paths would drown the traces that matter.
	if m.tracing.on() && (isRelay(endpoint) || strings.HasPrefix(endpoint, "/api/")) {
		method := methodLabel(r.Method)
		watched.span = m.tracing.start(r.Header, method+" "+endpoint, trace.SpanKindServer,
			attribute.String("http.request.method", method), attribute.String("http.route", endpoint))
	}
	return watched
}

func isRelay(endpoint string) bool { return strings.HasPrefix(endpoint, "/relay/") }

func methodLabel(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return method
	}
	return otherLabel
}

// request is an api.Span.
type request struct {
	metrics  *requestMetrics
	request  *http.Request
	endpoint string
	began    time.Time
	span     trace.Span // nil unless it is traced
}

func (r *request) TraceParent() string {
	if r.span != nil {
		return formatTraceParent(r.span.SpanContext())
	}
	return formatTraceParent(parentIn(r.request.Header))
}

func (r *request) End(status int, target relay.TargetName, state relay.State, code relay.Code) {
	m := r.metrics
	m.inFlight.Dec()
	// Work that was cancelled because its client left is no fault of the hub.
	if (status == 0 || status == http.StatusServiceUnavailable) && r.request.Context().Err() != nil {
		status = statusClientGone
	}
	m.durations.get(requestKind{methodLabel(r.request.Method), r.endpoint, status}).Observe(time.Since(r.began).Seconds())
	if code != "" && isRelay(r.endpoint) {
		m.answers.get(answerKind{target, m.codes.get(target).label(string(code))}).Inc()
	}
	if r.span == nil {
		return
	}
	r.span.SetAttributes(attribute.Int("http.response.status_code", status))
	if code != "" {
		r.span.SetAttributes(targetKey.String(string(target)), stateKey.String(string(state)), codeKey.String(string(code)))
	}
	endSpan(r.span, status >= http.StatusInternalServerError)
}
