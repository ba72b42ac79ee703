package stores_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestNothingIsAcknowledgedOnceTheDatabaseFileIsGone(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(file string, older []byte) error{
		"deleted":        func(file string, _ []byte) error { return os.Remove(file) },
		"cut to 0 bytes": func(file string, _ []byte) error { return os.Truncate(file, 0) },
		"overwritten":    func(file string, older []byte) error { return os.WriteFile(file, older, 0o600) },
		"log deleted":    func(file string, _ []byte) error { return os.Remove(file + "-wal") },
		"replaced": func(file string, older []byte) error {
			if err := os.WriteFile(file+".new", older, 0o600); err != nil {
				return err
			}
			return os.Rename(file+".new", file)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := embedded(t)
			node := h.Start()
			first := useAndStop(node)
			older := h.read(h.path("waybill.db"))
			node.Start()
			second := useAndStop(node)
			node.Start()
			partner, operator := node.Partner("acme"), node.Admin()

			// The very next requests, with no time for a periodic check.
			h.must(harm(h.path("waybill.db"), older))
			partner.Upload(hubtest.NewID(), "<order/>").Want(503)
			h.wantUnsent(node, "new")
			h.wantUnsent(node, "queued", "Prefer", "respond-async")

			h.awaitReason(node, "database_lost")
			node.With("").Get("/readyz").Want(503)
			h.wantText(node.Log(), h.path("waybill.db"), startEmpty)
			h.wantText(operator.Get("/api/admin/v1/overview").Want(503).Body, "waybill restore")
			h.wantText(consolePage(node), "taken away", "waybill restore")
			node.Stop()

			switch name {
			case "log deleted":
				node.Start()
				h.wantServed(node, second)
			case "overwritten", "replaced": // the copy is whole, and is known to be old
				node.Start()
				h.awaitReason(node, "database_behind")
				pay(node, first.guid).Want(200)
				h.wantUnsent(node, second.guid)
			default:
				h.wantRefusal("waybill.db", startEmpty)
			}
		})
	}
}

// wantUnsent checks that a request gets E905, and that the bank does not hear of it.
func (h *hub) wantUnsent(node *hubtest.Node, guid string, headers ...string) {
	h.t.Helper()
	before := h.bank.Calls(guid)
	if answer := pay(node, guid, headers...); answer.Header.Get("Waybill-Code") != "E905" {
		h.t.Errorf("want E905, got %s", answer)
	}
	if h.bank.Calls(guid) != before {
		h.t.Errorf("%s was sent", guid)
	}
}

func TestARunningNodeStopsOnAnotherHubsDatabase(t *testing.T) {
	t.Parallel()
	h, other := cluster(t), cluster(t)
	useAndStop(other.Start())
	node := h.Start()
	w := use(node)
	id := readNote(h.Data).ID

	h.execute(`UPDATE waybill_store SET id = '` + readNote(other.Data).ID + `'`)
	h.awaitReason(node, "database_foreign")
	h.wantUnsent(node, w.guid)
	node.Partner("acme").Get("/api/partner/v4/messages").Want(503)

	h.execute(`UPDATE waybill_store SET id = '` + id + `'`)
	h.awaitReason(node, "")
	h.wantServed(node, w)
}

func TestARunningNodeStopsOnAnotherHubsPayloads(t *testing.T) {
	t.Parallel()
	h, other := embedded(t), embedded(t)
	useAndStop(other.Start())
	node := h.Start()
	w := use(node)

	h.swap(h.path("payloads"), other.path("payloads"))
	h.awaitReason(node, "payloads_foreign")
	h.wantUnsent(node, "new")
	node.Partner("acme").Upload(hubtest.NewID(), "<order/>").Want(503)

	h.swap(h.path("payloads"), other.path("payloads"))
	h.awaitReason(node, "")
	h.wantServed(node, w)
}

func TestAnErrorIsNoEvidence(t *testing.T) {
	t.Parallel()
	h := cluster(t)
	database, payloads := testenv.StartProxy(t, testenv.SharedPostgres(t).Address), testenv.StartProxy(t, h.S3Endpoint[len("http://"):])
	h.DatabaseURL, h.S3Endpoint = testenv.WithAddress(h.DatabaseURL, database.Addr), "http://"+payloads.Addr
	node := h.Start()
	w := use(node)

	payloads.Refuse()
	testenv.Eventually(t, "the payloads' id could not be checked", func() bool {
		pay(node, hubtest.NewID()).Want(200)
		return strings.Contains(node.Log(), "check the payloads' id")
	})
	database.Refuse()
	testenv.Eventually(t, "the database is missed", func() bool { return pay(node, hubtest.NewID()).Status == 503 })
	database.Heal()
	payloads.Heal()
	testenv.Eventually(t, "the node is ready", func() bool { return readinessOf(node).Status == "UP" && pay(node, hubtest.NewID()).Status == 200 })
	h.wantServed(node, w)
	if strings.Contains(node.Log(), "stopped work") {
		t.Errorf("the node was stopped:\n%s", node.Log())
	}
}

func TestARunningNodeThatLosesItsPayloadsGoesOnRelaying(t *testing.T) {
	t.Parallel()
	h := embedded(t)
	node := h.Start()
	w, volume := use(node), filepath.Join(h.Dir, "volume")

	h.must(os.Rename(h.path("payloads"), volume))
	h.awaitReason(node, "payloads_missing")
	testenv.Eventually(t, "the node is ready", func() bool { return node.With("").Get("/readyz").Status == 200 })
	pay(node, "new").Want(200)
	h.wantText(node.Partner("acme").Get("/api/partner/v4/messages").Want(503).Body, moveFrom)

	h.must(os.Rename(volume, h.path("payloads")))
	h.awaitReason(node, "")
	h.wantServed(node, w)
}

func TestAnotherProgramMayTouchOrCheckpointTheDatabase(t *testing.T) {
	t.Parallel()
	h := embedded(t)
	node := h.Start()
	w := use(node)
	now := time.Now()
	h.must(os.Chtimes(h.path("waybill.db"), now, now))
	h.wantServed(node, w)

	db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(h.path("waybill.db"))+"?_pragma=busy_timeout(5000)")
	h.must(err)
	_, err = db.ExecContext(t.Context(), "PRAGMA wal_checkpoint(TRUNCATE)")
	// Had the hub's checks cost it its locks, this close would delete the log.
	h.must(errors.Join(err, db.Close()))
	h.wantServed(node, w)
}
