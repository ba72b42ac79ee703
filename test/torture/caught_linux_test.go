package torture

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/chaos"
	"github.com/waybill/waybill/test/torture/check"
	"github.com/waybill/waybill/test/torture/load"
)

// The tests of this file play one fault step by step, with the torture's rig,
// clients and checker, to show that they see what the fault does.

func newScriptedRig(t *testing.T, l layout) *rig {
	r := newRig(t, l, profile{seed: 1})
	r.bank.Calm()
	return r
}

func (r *rig) insist(write load.Write) { testenv.Eventually(r.t, "a write is acknowledged", write.Try) }

// wantBroken fails the test unless the run breaks each of these rules.
func (r *rig) wantBroken(run check.Run, rules ...check.Rule) {
	violations := check.Judge(run)
	for _, rule := range rules {
		if !slices.ContainsFunc(violations, func(v check.Violation) bool { return v.Rule == rule }) {
			r.t.Errorf("the checker did not find %q, only %v", rule, violations)
		}
	}
	r.report(run, nil)
}

// The first release takes a commit for good though its wait for the standby was cancelled.
func TestTheCheckerCatchesTheFirstReleaseAtAFailover(t *testing.T) {
	t.Parallel()
	r := newScriptedRig(t, layout{stack: hubtest.Cluster, nodes: 1, release: hubtest.Releases[0]})
	db, upload, call := r.plan.Database, r.clients.NewUpload(), r.clients.NewCall()

	db.Standby.CutOff()
	for _, write := range []load.Write{upload, call} {
		testenv.Eventually(t, "the release acknowledges what the standby lacks", func() bool {
			acknowledged := make(chan bool, 1)
			go func() { acknowledged <- write.Try() }()
			testenv.Eventually(t, "the request ends", func() bool {
				db.Primary.CancelWaitingCommits()
				return len(acknowledged) > 0
			})
			return <-acknowledged
		})
	}
	// The restart empties the node's memory of recent answers.
	r.plan.Nodes[0].WhileDown(syscall.SIGKILL, db.FailOver)
	r.insist(call)
	r.wantBroken(r.settle(), check.Lost, check.Twice)
}

// A data folder that is put back behind the hub's back has forgotten the answer that it gave.
func TestTheCheckerCatchesAnApprovalThatIsReversed(t *testing.T) {
	t.Parallel()
	r := newScriptedRig(t, layout{stack: hubtest.Embedded, nodes: 1, onCommand: true})
	folder, earlier, call := r.dataFolder("node0"), filepath.Join(t.TempDir(), "earlier"), r.clients.NewCardCall()
	whileDown := func(do func() error) {
		r.plan.Nodes[0].WhileDown(syscall.SIGTERM, func() {
			if err := do(); err != nil {
				t.Fatal(err)
			}
		})
	}

	r.bank.SetMurky(true)
	testenv.Eventually(t, "the bank executes the call", func() bool {
		if call.Try() { // a slow hub sent nothing, and the call has expired
			call = r.clients.NewCardCall()
		}
		return slices.ContainsFunc(r.bank.Book(), func(a check.Arrival) bool { return a.Answer != "" })
	})
	whileDown(func() error { return os.CopyFS(earlier, os.DirFS(folder)) })
	r.bank.SetMurky(false)
	r.insist(call)
	whileDown(func() error {
		r.bank.SetMurky(true)
		return errors.Join(os.RemoveAll(folder), os.Rename(earlier, folder))
	})
	testenv.Eventually(t, "an operator reverses the call", call.Reverse)
	r.wantBroken(r.settle(), check.Undone, check.DoneChanged)
}

// Each of three files meets something that the hub's promises exclude.
func TestTheCheckerCatchesFilesThatGoWrong(t *testing.T) {
	t.Parallel()
	r := newScriptedRig(t, layout{stack: hubtest.Embedded, nodes: 1, files: true, trustClose: true})

	// A route with trust_close lets half a file through.
	r.clients.CloseHalfAFile()

	// A watcher that has lost its record sends its folder again.
	r.clients.WriteWatched()
	r.plan.Clients[0].WhileDown(syscall.SIGKILL, func() {
		if err := os.RemoveAll(filepath.Join(r.services[0].Dir, ".waybill")); err != nil {
			t.Error(err)
		}
	})
	r.clients.WriteWatched() // the older file goes first

	// A download by somebody else lets a partner confirm what it has never read.
	testenv.Eventually(t, "an unread file is removed", r.clients.RemoveWhatAnotherHasRead)

	testenv.Eventually(t, "the bank has half a file and three watched ones", func() bool { return len(r.bank.Book()) >= 4 })
	r.wantBroken(r.settle(), check.HalfFile, check.Doubled, check.Unread)
}

func TestAVolumeLosesOnlyWhatWasNotSynced(t *testing.T) {
	t.Parallel()
	if !mayMount(t) {
		t.SkipNow()
	}
	folder := t.TempDir()
	volume, path := chaos.NewVolume(t, folder, 32<<20), filepath.Join(folder, "synced")
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteString("kept"); err != nil {
		t.Error(err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the unsynced control file is lost", volume.LosePower)
	if content, err := os.ReadFile(path); string(content) != "kept" {
		t.Errorf("the synced file holds %q: %v", content, err)
	}
}

// This binds the checker's reading of the log to what the hub really says.
func TestTheCheckerHearsANodeRefuseItsStore(t *testing.T) {
	t.Parallel()
	r := newScriptedRig(t, layout{stack: hubtest.Embedded, nodes: 1})
	r.insist(r.clients.NewCall())
	r.plan.Nodes[0].WhileDown(syscall.SIGTERM, func() {
		if err := os.Remove(filepath.Join(r.dataFolder("node0"), "waybill.db")); err != nil {
			t.Error(err)
		}
	})
	r.awaitNodes()
	r.wantBroken(check.Run{Refusals: r.refusals()}, check.Disowned)
}
