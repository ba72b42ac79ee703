package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

type reloadMetrics struct {
	applied, refused prometheus.Counter
	lastSucceeded    prometheus.Gauge
}

func newReloadMetrics(add promauto.Factory) reloadMetrics {
	results := counters(add, "waybill_config_reloads_total", "Reloads of this node's config.", "result")
	m := reloadMetrics{
		applied: results.WithLabelValues("applied"), refused: results.WithLabelValues("refused"),
		lastSucceeded: add.NewGauge(prometheus.GaugeOpts{
			Name: "waybill_config_last_reload_successful", Help: "0 from a refused reload until one is applied, and else 1.",
		}),
	}
	m.lastSucceeded.Set(1)
	return m
}

// ReloadApplied counts a reload, and follows its targets and certificates.
func (t *Telemetry) ReloadApplied(cfg config.Config) {
	// increase() misses the first count of a series that was not there before.
	for name := range cfg.Relay.Targets {
		for _, code := range hubCodes {
			t.answers.get(answerKind{relay.TargetName(name), string(code)})
		}
	}
	t.readExpiries(cfg.Certificates())
	t.reloads.applied.Inc()
	t.reloads.lastSucceeded.Set(1)
}

// ReloadRefused counts a reload that changed nothing.
func (t *Telemetry) ReloadRefused() {
	t.reloads.refused.Inc()
	t.reloads.lastSucceeded.Set(0)
}
