// Package telemetry keeps the hub's metrics and traces. docs/monitoring.md
// describes them.
//
// Anyone who can reach the hub can read the metrics. So no label holds a
// message id, a GUID or a URL, and every label has a bounded set of values.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"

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
	backends *backendMetrics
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
		requestMetrics: newRequestMetrics(add, cfg, tracing), messageMetrics: newMessageMetrics(add, cfg), backends: newBackendMetrics(add),
		registry: registry, tracing: tracing, log: log,
	}, nil
}

// Handler serves the metrics.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(t.log.Handler(), slog.LevelWarn),
	})
}

// Close sends the spans that wait, for two seconds at most.
func (t *Telemetry) Close() { t.tracing.close() }
