package telemetry

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/scan/guardduty"
)

const (
	maxPartners = 200
	// peakPeriod makes a maximum last two to four minutes, much as Micrometer's does.
	peakPeriod = 2 * time.Minute
)

var (
	scanResults = []string{"NO_THREATS_FOUND", "THREATS_FOUND", "UNSUPPORTED", "ACCESS_DENIED", "FAILED"}
	scanBuckets = []float64{.1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600}
	dropReasons = []guardduty.DropReason{
		guardduty.DropMalformed, guardduty.DropWrongBucket, guardduty.DropBadKey,
		guardduty.DropVoid, guardduty.DropNoMessage, guardduty.DropExhausted,
	}
)

// messageMetrics keep the names and labels that they have in MES, so that its dashboards go on working.
type messageMetrics struct {
	stored, duplicates, verdicts, dropped *prometheus.CounterVec
	partners, results                     firstFew
	scans                                 prometheus.Histogram
	slowestScan                           peak
}

func newMessageMetrics(add promauto.Factory, cfg config.Config) *messageMetrics {
	application := prometheus.Labels{"applicationName": "waybill"}
	if cfg.Events.Kafka != nil {
		application["applicationName"] = cfg.Events.Kafka.Service
	}
	m := &messageMetrics{
		stored:     counters(add, "waybill_messages_stored_total", "New messages, by the door through which they came.", "direction", "door"),
		duplicates: counters(add, "jeap_mes_duplicated_message_id_received_total", "Uploads whose message id was in use, identical or not.", "bp_id"),
		verdicts: add.NewCounterVec(prometheus.CounterOpts{
			Name: "jeap_mes_malware_scan_result_counter_total", Help: "Verdicts, in the scanner's words.", ConstLabels: application,
		}, []string{"scanResult"}),
		dropped: counters(add, "waybill_verdicts_dropped_total", "SQS messages that were deleted without being applied.", "reason"),
		scans: add.NewHistogram(prometheus.HistogramOpts{
			Name: "jeap_mes_malware_scan_duration_timer_seconds", Help: "The time from upload to verdict.", ConstLabels: application, Buckets: scanBuckets,
		}),
		partners: newFirstFew[string](maxPartners), results: newFirstFew(0, scanResults...),
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "jeap_mes_malware_scan_duration_timer_seconds_max", Help: "The longest time from upload to verdict of the last minutes.", ConstLabels: application,
	}, func() float64 { return m.slowestScan.observe(0).Seconds() })
	add.NewGauge(prometheus.GaugeOpts{
		Name: "jeap_mes_malware_scan_enabled", Help: "1 if the gate waits for verdicts.", ConstLabels: application,
	}).Set(oneIf(cfg.Scan.Enabled))
	for _, result := range scanResults {
		m.verdicts.WithLabelValues(result)
	}
	for direction, doors := range map[exchange.Direction][]exchange.Door{
		exchange.Inbound: {exchange.DoorHTTP, exchange.DoorSFTP, exchange.DoorPortal}, exchange.Outbound: {exchange.DoorHTTP, exchange.DoorRoute},
	} {
		for _, door := range doors {
			m.stored.WithLabelValues(string(direction), string(door))
		}
	}
	for _, reason := range dropReasons {
		m.dropped.WithLabelValues(string(reason))
	}
	return m
}

// Stored implements exchange.Observer.
func (m *messageMetrics) Stored(direction exchange.Direction, door exchange.Door) {
	m.stored.WithLabelValues(string(direction), string(door)).Inc()
}

// Duplicate implements exchange.Observer.
func (m *messageMetrics) Duplicate(partner exchange.PartnerID) {
	m.duplicates.WithLabelValues(m.partners.label(string(partner))).Inc()
}

// Judged implements exchange.Observer.
func (m *messageMetrics) Judged(result string, age time.Duration) {
	m.verdicts.WithLabelValues(m.results.label(result)).Inc()
	m.scans.Observe(max(age, 0).Seconds())
	m.slowestScan.observe(age)
}

// Dropped counts a verdict that was deleted from the queue without being applied.
func (m *messageMetrics) Dropped(reason guardduty.DropReason) {
	m.dropped.WithLabelValues(string(reason)).Inc()
}

// peak is the highest value of this period and the one before.
type peak struct {
	mu                sync.Mutex
	period            time.Time
	current, previous time.Duration
}

func (p *peak) observe(value time.Duration) (highest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if period := time.Now().Truncate(peakPeriod); !period.Equal(p.period) {
		if period.Sub(p.period) != peakPeriod {
			p.current = 0
		}
		p.period, p.current, p.previous = period, 0, p.current
	}
	p.current = max(p.current, value)
	return max(p.current, p.previous)
}
