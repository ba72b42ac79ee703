package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/buildinfo"
)

const maxScrapes = 8

// latencyBuckets reach from a cached read to the longest wait of a poll.
var latencyBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120}

// Telemetry is one node's instruments. It is an api.Telemetry and an
// exchange.Observer, and is safe for concurrent use.
type Telemetry struct {
	*requestMetrics
	*messageMetrics
	backendCalls *prometheus.HistogramVec
	reloads      reloadMetrics
	// expiries are those of the certificates in use.
	expiries atomic.Pointer[gauges]
	registry *prometheus.Registry
	tracing  *tracing
	log      *slog.Logger
}

// New returns instruments that have counted nothing. It contacts nobody.
func New(ctx context.Context, cfg config.Config, log *slog.Logger) (*Telemetry, error) {
	tracing, err := newTracing(ctx, cfg.Tracing, log)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "waybill_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": buildinfo.Version()},
	}).Set(1)
	return &Telemetry{
		requestMetrics: newRequestMetrics(add, cfg, tracing), messageMetrics: newMessageMetrics(add, cfg),
		backendCalls: latencies(add, "waybill_backend_call_duration_seconds", "Calls to backends, and how long they took.", "target", "call", "result"),
		reloads:      newReloadMetrics(add), registry: registry, tracing: tracing, log: log,
	}, nil
}

func latencies(add promauto.Factory, name, help string, labels ...string) *prometheus.HistogramVec {
	return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: latencyBuckets}, labels)
}

func counters(add promauto.Factory, name, help string, labels ...string) *prometheus.CounterVec {
	return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Handler serves the metrics.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(t.log.Handler(), slog.LevelWarn),
	})
}
