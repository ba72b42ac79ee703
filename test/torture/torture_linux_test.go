package torture

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/chaos"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	// overtime lets a busy machine go on until the run has done enough.
	overtime = 2 * time.Minute
	// settleWithin is above the longest back-off of the hub that a run can reach.
	settleWithin = 3 * time.Minute
	// maxShown bounds the lines for one rule. The kept files have all.
	maxShown = 5
)

// noMounts says why no volume can be mounted, and is nil if one can.
var noMounts error

func TestMain(m *testing.M) {
	noMounts = chaos.PrepareVolumes()
	testenv.Main(m, func() error { return goleak.Find() })
}

// mayMount lets a run go on without power loss, but not in silence.
func mayMount(t *testing.T) bool {
	if noMounts != nil {
		t.Logf("power loss is left out: %v", noMounts)
		testenv.NoteSkip(t, "the right to mount an ext4 image, for power loss")
	}
	return noMounts == nil
}

func TestTorture(t *testing.T) {
	t.Parallel()
	p := chooseProfile(t)
	for _, stack := range []hubtest.Stack{hubtest.Embedded, hubtest.Cluster} {
		t.Run(string(stack), func(t *testing.T) {
			t.Parallel()
			t.Logf("WAYBILL_TEST_SEED=%d, encrypted: %t", p.seed, p.encrypts(stack))
			layout := layout{stack: stack, nodes: 1, volumes: mayMount(t), encrypted: p.encrypts(stack), files: true}
			if stack == hubtest.Cluster {
				layout.nodes = 3
			}
			r := newRig(t, layout, p)
			ordeal := r.torment()
			healed := time.Now()
			run := r.settle()
			violations := check.Judge(run)
			r.report(run, violations)
			t.Logf("%s: %s, settled and checked in %s, %d violations", stack, ordeal, time.Since(healed).Round(time.Second), len(violations))
		})
	}
}

// torment runs the clients under faults, heals those, and says what was done
// meanwhile. What the clients do afterwards is judged, but not counted.
func (r *rig) torment() string {
	began := time.Now()
	r.clients.Start()
	faults := chaos.Start(r.plan)
	defer faults.Heal()
	time.Sleep(r.profile.duration)
	for len(r.profile.lacks(check.Count(r.clients.Ops()), faults.Counts())) > 0 && time.Since(began) < r.profile.duration+overtime && r.refusals() == nil {
		time.Sleep(time.Second)
	}
	r.clients.StopBeginning()
	tally, took := check.Count(r.clients.Ops()), time.Since(began)
	faults.Heal()
	r.bank.Calm()
	r.awaitNodes()
	r.hurryFolders()

	counts := faults.Counts()
	if lacks := r.profile.lacks(tally, counts); len(lacks) > 0 {
		r.t.Errorf("the run did too little to mean anything: %s", strings.Join(lacks, ", "))
	}
	r.t.Logf("the clients saw: %s", spell(tally.Seen))
	kills, folderKills, reloads, refused, up := counts[chaos.Kill], counts[chaos.ClientKill], counts[chaos.Reload], counts[chaos.RefusedReload], 100.0
	for _, name := range []string{chaos.Kill, chaos.ClientKill, chaos.Reload, chaos.RefusedReload} {
		delete(counts, name)
	}
	for _, node := range r.plan.Nodes {
		up -= 100 * node.Downtime().Seconds() / took.Seconds() / float64(len(r.plan.Nodes))
	}
	return fmt.Sprintf("%s, %d operations (%s) and %d failed tries, %d PENDING and %d reversed transactions, "+
		"%d files by SFTP and %d cut ones, %d watched files, %d kills (nodes up %.0f%%) and %d of the folders' commands, %d reloads and %d refused ones, %d other faults (%s)",
		took.Round(time.Second), tally.Completed, spell(tally.ByKind), tally.Interrupted, tally.Taken, tally.Reversed,
		tally.Files, tally.CutFiles, tally.Seen[check.SawWatched], kills, up, folderKills, reloads, refused, sum(counts), spell(counts))
}

func spell[Name ~string](counts map[Name]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
		}
	}
	return strings.Join(parts, ", ")
}

// settle reads the final state, and stops the hub before it closes the bank's book.
func (r *rig) settle() check.Run {
	patience := settleWithin
	if r.refusals() != nil {
		patience = time.Second // that hub waits for an operator
	}
	final, err := r.clients.Settle(patience)
	if err != nil {
		r.t.Errorf("the final state could not be read, so the violations may be false: %v", err)
	}
	collected, complaints := r.stopFolders()
	complaints = append(complaints, r.clients.Complaints()...)
	for _, node := range r.plan.Nodes {
		complaints = append(complaints, node.Close()...)
	}
	for _, complaint := range complaints[:min(len(complaints), maxShown)] {
		r.t.Error(complaint)
	}
	r.bankServer.Close()
	run := check.Run{Ops: r.clients.Ops(), Book: r.bank.Book(), Reversals: r.bank.Reversals(), Reloads: r.configs.answered(), Final: final, Refusals: r.refusals()}
	run.Collected = collected
	if card := r.configs.card; card != nil {
		card.Describe(&run, callTimeout)
	}
	return run
}

// report fails the test for each violation, and keeps the evidence of a test that has failed.
func (r *rig) report(run check.Run, violations []check.Violation) {
	shown := map[check.Rule]int{}
	for _, v := range violations {
		if shown[v.Rule]++; shown[v.Rule] <= maxShown {
			r.t.Errorf("%.600s", v)
		}
	}
	if r.t.Failed() {
		keep(r, "violations", violations)
		keep(r, "history", run.Ops)
		keep(r, "book", run.Book)
		keep(r, "reversals", run.Reversals)
		keep(r, "reloads", run.Reloads)
		keep(r, "final-inbound", run.Final.Inbound)
		keep(r, "final-outbound", run.Final.Outbound)
		keep(r, "final-lists", []map[string][]string{run.Final.Lists})
		keep(r, "final-transactions", run.Final.Transactions)
		keep(r, "final-feed", run.Final.Feed)
		keep(r, "final-endings", run.Final.Endings)
		keep(r, "final-sinks", run.Final.Sinks)
	}
}

// keep writes one item a line, so that grep finds all about an id.
func keep[T any](r *rig, name string, items []T) {
	out := bufio.NewWriter(r.create(name + ".jsonl"))
	lines := json.NewEncoder(out)
	for _, item := range items {
		if err := lines.Encode(item); err != nil {
			r.t.Fatal(err)
		}
	}
	if err := out.Flush(); err != nil {
		r.t.Error(err)
	}
}
