package telemetry

import (
	"context"
	"os"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/diskspace"
	"github.com/waybill/waybill/internal/store/identity"
)

var (
	nodeReady         = describe("waybill_ready", "1 while this node's database and payload store answer and take writes.")
	storeStopped      = describe("waybill_store_stopped", "1 while this evidence against the node's stores stops some or all of its work.", "reason")
	dataFree          = describe("waybill_data_free_bytes", "The room that is left in this node's data folder.")
	sqliteLog         = describe("waybill_sqlite_log_bytes", "The size of SQLite's write-ahead log; 0 on PostgreSQL.")
	certificateExpiry = describe("waybill_certificate_expiry_timestamp_seconds", "When a certificate that this node shows expires.", "key")
)

// Node is what the gauges of one node read.
type Node struct {
	Ready func(context.Context) error
	Stop  func() *identity.Stop
	// Data is the data folder, and SQLiteLog the path of the write-ahead log.
	Data, SQLiteLog string
	Certificates    []config.Certificate
}

// WatchNode adds the gauges of this node's health. It is called once, at the start.
func (t *Telemetry) WatchNode(node Node) {
	t.readExpiries(node.Certificates)
	t.registry.MustRegister(collector(func() gauges { return append(node.read(), *t.expiries.Load()...) }))
}

// readExpiries is called when the node has read the certificates, and not at a
// scrape: one that is renewed later is not in use before a reload.
func (t *Telemetry) readExpiries(certificates []config.Certificate) {
	var expiries gauges
	for _, certificate := range certificates {
		if _, until, err := certificate.Validity(); err == nil { // the part that uses it reports an error
			expiries.add(certificateExpiry, float64(until.Unix()), certificate.Key)
		}
	}
	t.expiries.Store(&expiries)
}

func (n Node) read() (g gauges) {
	g.add(nodeReady, oneIf(n.Ready(context.Background()) == nil))
	stop := n.Stop()
	for _, reason := range identity.Reasons() {
		g.add(storeStopped, oneIf(stop != nil && stop.Reason == reason), string(reason))
	}
	free, _ := diskspace.Free(n.Data) // a folder that cannot be written to has no room
	g.add(dataFree, float64(free))
	var logSize int64
	if log, err := os.Stat(n.SQLiteLog); err == nil {
		logSize = log.Size()
	}
	g.add(sqliteLog, float64(logSize))
	return g
}
