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
	t.expectAnswers(cfg.Relay)
	t.readExpiries(cfg.Certificates())
	t.reloads.applied.Inc()
	t.reloads.lastSucceeded.Set(1)
}

// expectAnswers makes the targets' series, since increase() misses the first count of one that was not there before.
func (m *requestMetrics) expectAnswers(settings config.Relay) {
	for name := range settings.Targets {
		for _, code := range hubCodes {
			m.answers.get(answerKind{relay.TargetName(name), string(code)})
		}
	}
}

// ReloadRefused counts a reload that changed nothing.
func (t *Telemetry) ReloadRefused() {
	t.reloads.refused.Inc()
	t.reloads.lastSucceeded.Set(0)
}
