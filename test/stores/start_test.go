package stores_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestAHubDoesNotStartWithoutItsDatabaseFile(t *testing.T) {
	writers(t, func(t *testing.T, start func(*hub) *hubtest.Node) {
		h := embedded(t)
		node := start(h)
		w := use(node)
		node.Kill() // so the log holds the work
		file, log := h.read(h.path("waybill.db")), h.read(h.path("waybill.db-wal"))

		h.must(os.Truncate(h.path("waybill.db"), 0))
		h.wantRefusal("waybill.db", "waybill restore", startEmpty)
		h.must(os.Remove(h.path("waybill.db")))
		h.wantRefusal("waybill.db", "waybill restore", startEmpty)
		h.wantFailure(h.Run("migrate"), startEmpty)
		h.wantFailure(h.Run("restore", "--in-place", "--reason", "a guess"), startEmpty)
		if !bytes.Equal(h.read(h.path("waybill.db-wal")), log) {
			t.Fatal("a refusal changed the log")
		}

		h.must(os.WriteFile(h.path("waybill.db"), file, 0o600))
		node = h.Start()
		h.wantServed(node, w)
		node.Kill()

		h.must(os.Remove(h.path("waybill.db")))
		h.wantFreshStart()
		if logs, _ := filepath.Glob(h.path("waybill.db-wal.orphan-*")); len(logs) != 1 {
			t.Errorf("the lost database's log is kept as %q", logs)
		}
		if kept, _ := filepath.Glob(h.path("payloads", "*", "*", w.inbound+".*")); len(kept) != 1 {
			t.Errorf("the lost database's payload is kept as %q", kept)
		}
	})
}

func TestANewPostgreSQLIsRefusedBesideAUsedHub(t *testing.T) {
	writers(t, func(t *testing.T, start func(*hub) *hubtest.Node) {
		h := embedded(t)
		useAndStop(start(h))
		file := h.read(h.path("waybill.db"))

		h.DatabaseURL = testenv.SharedPostgres(t).NewDatabase(t)
		h.wantRefusal("database.url", "waybill.db", moveFrom)
		// Neither the schema's owner nor a node with an empty folder makes it this hub's.
		h.succeed("migrate")
		h.UseMinIO(testenv.SharedMinIO(t))
		h.wantRefusal("database.url", "waybill.db", moveFrom)
		h.startIn("other").Stop()
		h.wantRefusal("database.url", moveFrom)

		h.wantFreshStart()
		if !bytes.Equal(h.read(h.path("waybill.db")), file) {
			t.Error("waybill.db has changed")
		}
	})
}

func TestAClusterNodeDoesNotStartOnAnotherDatabase(t *testing.T) {
	writers(t, func(t *testing.T, start func(*hub) *hubtest.Node) {
		h := cluster(t)
		w := useAndStop(start(h))
		own := h.DatabaseURL

		h.DatabaseURL = ""
		h.wantRefusal("waybill.db", "database.url", startEmpty)
		h.DatabaseURL = own
		h.configure("database: {schema: other}")
		h.wantRefusal(`database.schema`, "other", startEmpty)

		h.configure("")
		first, second := h.Start(), h.startIn("second")
		h.wantServed(first, w)
		first.Stop()
		second.Stop()

		// One word is enough for all nodes.
		h.configure("database: {schema: other}")
		h.wantFreshStart()
		second.Start()
		h.wantHealthy(second)
	})
}

func TestAnotherHubsPartsAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, h *hub) {
		other := newHub(t, hubtest.NewSite(t, h.Stack))
		useAndStop(h.Start())
		useAndStop(other.Start())
		swapPayloads := func() {
			if h.Stack == hubtest.Cluster { // one bucket is enough
				h.InternalBucket, other.InternalBucket = other.InternalBucket, h.InternalBucket
				return
			}
			h.swap(h.path("payloads"), other.path("payloads"))
		}
		swapPayloads()
		h.wantRefusal("payloads", readNote(other.Data).ID, startEmpty)
		h.wantFailure(h.Run("backup", "monday"))
		swapPayloads()

		if h.DatabaseURL = other.DatabaseURL; h.Stack == hubtest.Embedded {
			h.swap(h.path("waybill.db"), other.path("waybill.db"))
		}
		h.wantRefusal("the database is not this hub's", readNote(other.Data).ID, startEmpty)
		// A node with an empty folder has the payloads to go by.
		h.must(os.Remove(h.path("waybill.note")))
		h.wantRefusal("payloads", readNote(other.Data).ID, startEmpty)
		h.wantFreshStart()
	})
}

func (h *hub) swap(a, b string) {
	h.t.Helper()
	h.must(os.Rename(a, a+".swap"))
	h.must(os.Rename(b, a))
	h.must(os.Rename(a+".swap", b))
}

func TestADatabaseFromBeforeIDsDoesNotTakeAnotherHubsPayloads(t *testing.T) {
	t.Parallel()
	h, other := cluster(t), cluster(t)
	useAndStop(h.startBeforeIDs())
	useAndStop(other.Start())
	h.PartnerBucket, h.InternalBucket = other.PartnerBucket, other.InternalBucket
	h.wantRefusal("storage.s3", "none of the newest messages", startEmpty)
}

func TestMissingPayloadsStopTheExchangeAndNotTheRelay(t *testing.T) {
	writers(t, func(t *testing.T, start func(*hub) *hubtest.Node) {
		h := embedded(t)
		node := start(h)
		w, routed := use(node), hubtest.NewID()
		order(node, "/targets/bank/pause").Want(200)
		node.Partner("acme").Upload(routed, transfer, "message-type", "Transfer").Want(201)
		testenv.Eventually(t, "the route has taken it", func() bool { return stateOf(node, routed) == "RECEIVED" })
		node.Stop()

		wantOnlyRelay := func(node *hubtest.Node, part string) {
			t.Helper()
			partner, app := node.Partner("acme"), node.App("mobile")
			for _, answer := range []hubtest.Answer{
				partner.Get("/api/partner/v4/messages/" + w.outbound), partner.Get("/api/partner/v4/messages"),
				partner.Get("/api/partner/v4/messages/" + w.outbound + "/next"), app.Get("/api/internal/v3/messages/" + w.inbound),
				partner.Upload(hubtest.NewID(), "<order/>"), app.Publish("acme", hubtest.NewID(), "<invoice/>"),
			} {
				h.wantText(answer.Want(503).Body, moveFrom)
			}
			h.awaitReason(node, "payloads_missing")
			node.With("").Get("/readyz").Want(200)
			pay(node, w.guid).Want(200)
			h.wantText(node.Admin().Get("/api/admin/v1/overview").Want(200).Body, "payloads_missing", part)
			h.wantFailure(h.Run("doctor", "--json"), part, moveFrom)
		}

		h.UseMinIO(testenv.SharedMinIO(t))
		node = h.Start()
		wantOnlyRelay(node, "storage.s3")
		if marks := h.marks(); marks != [2]string{} {
			t.Errorf("the empty buckets were marked: %q", marks)
		}
		node.Stop()
		h.S3Endpoint, h.PartnerBucket, h.InternalBucket, h.Env = "", "", "", nil

		volume := filepath.Join(h.Dir, "volume")
		h.must(os.Rename(h.path("payloads"), volume))
		node.Start()
		wantOnlyRelay(node, h.path("payloads"))
		h.wantFailure(h.Run("backup", "monday"), "payloads are missing")
		order(node, "/targets/bank/resume").Want(200)
		pay(node, "new").Want(200)
		testenv.Eventually(t, "the routed message is put off", func() bool {
			return strings.Contains(node.Admin().Get("/api/admin/v1/transactions/"+routed).Body, "payloads are missing")
		})

		// Once they are back, nothing has been given up.
		h.swap(h.path("payloads"), volume)
		h.awaitReason(node, "")
		h.wantServed(node, w)
		testenv.Eventually(t, "the routed message is executed", func() bool { return h.bank.Executions(routed) == 1 })
		node.Stop()

		h.must(os.RemoveAll(h.path("payloads")))
		pay(h.wantFreshStart(), w.guid).Want(200)
		if calls := h.bank.Calls(w.guid); calls != 1 {
			t.Errorf("the payment was sent %d times", calls)
		}
	})
}

func stateOf(node *hubtest.Node, guid string) string {
	return hubtest.JSON[struct{ State string }](node.Admin().Get("/api/admin/v1/transactions/" + guid)).State
}

func TestStartEmptyChangesNothingOnAHealthyHub(t *testing.T) {
	t.Parallel()
	h := embedded(t)
	node := h.Start()
	w := use(node)
	h.wantFailure(h.Run("migrate", "--start-empty", "--reason", "a guess"), "stop it first")
	node.Stop()
	h.wantText(h.succeed("migrate", "--start-empty", "--reason", "a guess"), "nothing was changed")
	node.Start()
	h.wantServed(node, w)
}
