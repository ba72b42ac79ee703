package operations_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func gauge(t *testing.T, probe *hubtest.Client, series string) float64 {
	t.Helper()
	found := regexp.MustCompile(`\n` + regexp.QuoteMeta(series) + ` (.*)`).FindStringSubmatch(probe.Get("/metrics").Want(200).Body)
	if found == nil {
		t.Fatalf("there is no metric %s", series)
	}
	value, err := strconv.ParseFloat(found[1], 64)
	must(t, err)
	return value
}

func wantReady(t *testing.T, node *hubtest.Node, ready bool, meanwhile func()) {
	t.Helper()
	probe := node.With("")
	testenv.Eventually(t, fmt.Sprint("/readyz and its metric say ", ready), func() bool {
		meanwhile()
		return (probe.Get("/readyz").Status == 200) == ready && (gauge(t, probe, "waybill_ready") == 1) == ready
	})
}

func TestANodeWhoseCommitsFailIsNotReady(t *testing.T) {
	t.Parallel()
	node := hubtest.NewSite(t, hubtest.Embedded).Configure("relay: {targets: {bank: {url: %q}}}", startBank(t).URL).Start()
	app := node.App("mobile")
	limitFiles := func(size uint64) {
		must(t, unix.Prlimit(node.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limitFiles(4096)
	wantReady(t, node, false, func() { pay(app, hubtest.NewID()).Want(503) })
	limitFiles(unix.RLIM_INFINITY)
	wantReady(t, node, true, func() { pay(app, hubtest.NewID()) })
}

func TestAFullDiskIsSeenWithoutARequest(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	site.Data = testenv.SmallDisk(t, 8<<20)
	node, filler := site.Start(), filepath.Join(site.Data, "filler")
	wantReady(t, node, true, func() {})
	if os.WriteFile(filler, make([]byte, 8<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	wantReady(t, node, false, func() {})
	if free := gauge(t, node.With(""), "waybill_data_free_bytes"); free != 0 {
		t.Errorf("%v bytes are said to be free", free)
	}
	if result := site.Run("doctor"); result.ExitCode != 1 || !strings.Contains(result.Stdout, "disk is full") {
		t.Error(result)
	}
	must(t, os.Remove(filler))
	wantReady(t, node, true, func() {})
}

func TestAReadOnlyPrimaryIsSeen(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Cluster)
	server := testenv.StartPostgres(t, testenv.NoFsync)
	site.DatabaseURL = server.NewDatabase(t)
	node := site.Start()
	server.Set("default_transaction_read_only", "on")
	wantReady(t, node, false, func() {})
	if result := site.Run("doctor"); result.ExitCode != 1 || !strings.Contains(result.Stdout, "takes no writes") {
		t.Error(result)
	}
	server.Set("default_transaction_read_only", "off")
	wantReady(t, node, true, func() {})
}

func TestCertificatesAndSQLitesLogHaveMetrics(t *testing.T) {
	t.Parallel()
	pki, site := testenv.Certificates(t), hubtest.NewSite(t, hubtest.Embedded)
	node := site.Configure("relay: {targets: {bank: {url: 'https://%s', tls: {cert_file: %q, key_file: %q}}}}",
		testenv.FreeAddress(t), pki.ClientCertFile, pki.ClientKeyFile).Start()
	node.Partner("acme").Upload(hubtest.NewID(), "<order/>").Want(201)

	expiry := gauge(t, node.With(""), `waybill_certificate_expiry_timestamp_seconds{key="relay.targets.bank.tls"}`)
	if want := pki.ClientTLS().Certificates[0].Leaf.NotAfter; math.Round(expiry) != float64(want.Unix()) {
		t.Errorf("the certificate is said to expire at %s, want %s", time.Unix(int64(expiry), 0), want)
	}
	testenv.Eventually(t, "the metric has the log's size", func() bool {
		log, err := os.Stat(filepath.Join(site.Data, "waybill.db-wal"))
		must(t, err)
		return log.Size() > 0 && gauge(t, node.With(""), "waybill_sqlite_log_bytes") == float64(log.Size())
	})
}
