package stores_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestAStoreGetsItsIDAtItsFirstStartAndCopiesAreWrittenAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, h *hub) {
		w := useAndStop(h.startBeforeIDs())
		node := h.Start()
		h.wantServed(node, w)
		id, marks := readNote(h.Data).ID, h.marks()
		if id == "" || !strings.Contains(marks[0], id) || marks[1] != marks[0] {
			t.Fatalf("the note has the id %q, and the marks are %q", id, marks)
		}
		h.wantText(h.Run("doctor", "--json").Stdout, id)
		if h.Stack == hubtest.Cluster {
			tags, err := testenv.SharedMinIO(t).Client().GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &h.PartnerBucket, Key: aws.String(markName)})
			if h.must(err); len(tags.TagSet) > 0 {
				t.Error("the mark has a tag, by which a lifecycle rule may expire it")
			}
		}

		h.removePayloads(isMark)
		testenv.Eventually(t, "the running node has written the marks again", func() bool { return h.marks() == marks })
		node.Kill()
		h.removePayloads(isMark)
		h.must(os.WriteFile(h.path("waybill.note"), []byte("{\"id\":\"torn"), 0o600))
		node.Start()
		h.wantServed(node, w)
		if h.marks() != marks || readNote(h.Data).ID != id {
			t.Errorf("the note has the id %q, and the marks are %q", readNote(h.Data).ID, h.marks())
		}

		// Payloads that are gone from a store with the right id have expired or were erased.
		node.Kill()
		h.removePayloads(func(name string) bool { return !isMark(name) })
		node.Start()
		h.wantHealthy(node)
	})
}

func TestExpiredMessagesAreNotLookedFor(t *testing.T) {
	t.Parallel()
	h := cluster(t)
	useAndStop(h.Start())
	h.execute(`UPDATE inbound_message SET "createdAt" = "createdAt" - interval '1 year';
		UPDATE b2bhub_db_table SET "datePublished" = "datePublished" - interval '1 year'`)
	h.removePayloads(func(string) bool { return true })
	h.configure("exchange: {housekeeping: false}")
	h.wantHealthy(h.Start())
}

func TestAMovedFolderServes(t *testing.T) {
	t.Parallel()
	h := embedded(t)
	node := h.Start()
	w := use(node)
	node.Kill()
	h.must(os.CopyFS(filepath.Join(h.Dir, "elsewhere"), os.DirFS(h.Data)))
	h.must(os.RemoveAll(h.Data))
	h.wantServed(h.startIn("elsewhere"), w)
}

func TestAHubThatStoredNothingMayChangeItsDatabase(t *testing.T) {
	writers(t, func(t *testing.T, start func(*hub) *hubtest.Node) {
		h := embedded(t)
		start(h).Stop()
		h.DatabaseURL = testenv.SharedPostgres(t).NewDatabase(t)
		node := h.Start()
		w := use(node)
		node.Restart()
		h.wantServed(node, w)
	})
}

func TestANewNodeJoinsOneFromBeforeIDs(t *testing.T) {
	t.Parallel()
	h := cluster(t)
	old := h.startBeforeIDs() // its folder is used, and its database is empty
	node := h.Start()
	w := use(old)
	h.wantServed(node, w)
	w = use(node)
	node.Restart()
	h.wantServed(old, w)
	h.wantServed(node, w)
}

func TestNodesWithEmptyFoldersServe(t *testing.T) {
	t.Parallel()
	h := cluster(t)
	h.Token("--app", "mobile")
	var nodes [4]*hubtest.Node
	var starts sync.WaitGroup
	for i := range nodes { // all first at once, two to a folder
		starts.Go(func() { nodes[i] = h.startIn([]string{"a", "b"}[i%2]) })
	}
	if starts.Wait(); t.Failed() {
		return
	}
	w := use(nodes[0])
	for _, node := range nodes {
		h.wantServed(node, w)
	}
	for _, node := range nodes[:2] {
		node.Restart()
		h.wantServed(node, w)
	}
	h.wantServed(h.startIn("later"), w)
}

func TestANodeThatOnlyRelaysNeedsNoPayloads(t *testing.T) {
	t.Parallel()
	h := embedded(t)
	h.DatabaseURL = testenv.SharedPostgres(t).NewDatabase(t)
	first := h.Start()
	pay(first, "one").Want(200)
	if ready := readinessOf(h.startIn("second")); ready != (readiness{Status: "UP"}) {
		t.Errorf("the second node is %+v", ready)
	}
	// Nor does it stop relaying because another node holds messages.
	use(first)
	third := h.startIn("third")
	third.With("").Get("/readyz").Want(200)
	pay(third, "one").Want(200)
	pay(third, "two").Want(200)
}

func TestANodeThatCannotKeepItsNoteServes(t *testing.T) {
	t.Parallel()
	h := cluster(t)
	h.must(os.MkdirAll(h.path("waybill.note", "in the way"), 0o700)) // a mode would not stop root
	node := h.Start()
	w := use(node)
	node.Restart()
	h.wantServed(node, w)
	h.wantText(node.Log(), "cannot keep its note")
}

func TestALaggingReplicaIsNoEvidence(t *testing.T) {
	t.Parallel()
	h, primary := embedded(t), testenv.StartPostgres(t, testenv.NoFsync)
	h.DatabaseURL = primary.NewDatabase(t)
	node := h.Start()
	replica := primary.Replica(t, time.Hour)
	h.configure("database: {replica_url: '" + replica.SameDatabase(h.DatabaseURL) + "'}")
	node.Restart()
	w := useAndStop(node)
	node.Start()
	h.wantServed(node, w)
}

// Each start is killed as soon as it has left one more trace, and the next finds what is left.
func TestAFirstStartSurvivesAKillAtAnyPoint(t *testing.T) {
	t.Parallel()
	for _, trace := range []string{
		"waybill.lock", "waybill.db", "waybill.db-wal", "payloads", "payloads/partner/ff", "waybill.note", "payloads/partner/" + markName, "spool",
	} {
		t.Run(trace, func(t *testing.T) {
			t.Parallel()
			h := embedded(t)
			ctx, kill := context.WithTimeout(t.Context(), time.Minute)
			defer kill()
			command := h.Command(ctx, "serve", "--listen", testenv.FreeAddress(t))
			h.must(command.Start())
			for _, err := os.Stat(h.path(trace)); err != nil && ctx.Err() == nil; _, err = os.Stat(h.path(trace)) {
				time.Sleep(100 * time.Microsecond)
			}
			h.must(ctx.Err())
			kill()
			_ = command.Wait() // it was killed
			if ready := readinessOf(h.Start()); ready != (readiness{Status: "UP"}) {
				t.Errorf("the hub is %+v", ready)
			}
		})
	}
}

func TestABackupRestoresToAHubThatServes(t *testing.T) {
	writers(t, func(t *testing.T, start func(*hub) *hubtest.Node) {
		for _, payloads := range []string{"on disk", "in S3"} {
			t.Run(payloads, func(t *testing.T) {
				t.Parallel()
				h := embedded(t)
				if payloads == "in S3" {
					h.UseMinIO(testenv.SharedMinIO(t))
				}
				node := start(h)
				w := use(node)
				if result := node.Site.Run("backup", "monday"); result.ExitCode != 0 {
					t.Fatal(result)
				}
				hadID := readNote(h.Data).ID != ""
				node.Stop()
				node = h.Start()
				forgotten, id := useAndStop(node), readNote(h.Data).ID

				h.must(os.RemoveAll(h.Data))
				h.succeed("restore", "monday")
				node.Start()
				h.wantNoRow(node, forgotten.guid)
				order(node, "/targets/bank/resume").Want(200)
				h.wantServed(node, w)
				if got := readNote(h.Data).ID; got != id && (hadID || payloads == "in S3") {
					t.Errorf("the store %s came back as %s", id, got)
				}
			})
		}
	})
}
