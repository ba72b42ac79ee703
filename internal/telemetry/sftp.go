package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/waybill/waybill/internal/server/sftp"
)

type sftpMetrics struct {
	connections prometheus.Gauge
	durations   *prometheus.HistogramVec
}

// SFTP adds the metrics of the SFTP door. It is called at most once.
func (t *Telemetry) SFTP() sftp.Telemetry {
	add := promauto.With(t.registry)
	return sftpMetrics{
		connections: add.NewGauge(prometheus.GaugeOpts{Name: "waybill_sftp_connections", Help: "SFTP connections that have signed in."}),
		durations: latencies(add, "waybill_sftp_request_duration_seconds",
			"SFTP sign-ins, transfers and other requests that have ended, and how long they took.", "operation", "code"),
	}
}

func (m sftpMetrics) Connected(change int) { m.connections.Add(float64(change)) }

func (m sftpMetrics) Ended(op sftp.Operation, result sftp.Result, took time.Duration) {
	m.durations.WithLabelValues(string(op), string(result)).Observe(took.Seconds())
}
