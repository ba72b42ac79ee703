package relay

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/audit"
)

// outside is the diagram's name for where an entry is before its insert and after its purge.
const outside State = "[*]"

type edge struct{ from, to State }

func (t *transition) edges() (edges []edge) {
	sources := t.from
	if len(sources) == 0 {
		sources = states{outside}
	}
	for _, from := range sources {
		edges = append(edges, edge{from, t.to})
		if t.requeues {
			edges = append(edges, edge{from, Received})
		}
	}
	return edges
}

func allEdges() map[edge]bool {
	all := map[edge]bool{}
	for _, row := range transitions {
		for _, e := range row.edges() {
			all[e] = true
		}
	}
	return all
}

func reachableFrom(start State) map[State]bool {
	reached := map[State]bool{start: true}
	for range transitions {
		for e := range allEdges() {
			reached[e.to] = reached[e.to] || reached[e.from]
		}
	}
	return reached
}

func TestEveryRowKeepsAtMostOnce(t *testing.T) {
	sendable := map[State]bool{}
	for e := range allEdges() {
		sendable[e.from] = sendable[e.from] || e.to == Sent
	}
	for _, row := range transitions {
		for _, e := range row.edges() {
			mayHaveRun := e.from == Sent || e.from == Unknown || e.from == Pending || e.from == reversing
			switch {
			case (e.from == Pending || e.from == reversing) && e.to != Done && e.to != e.from:
				t.Errorf("%+v takes back that the backend has the request, or that a reversal may land", row)
			case e.from == reversing && e.to == Done && row.by != aReversal && (row.by != anOperator || row.guard != afterResolve):
				t.Errorf("%+v ends a reversal with neither its confirmation nor the wait for the last one", row)
			case e.to == reversing && e.from != reversing && (e.from != Unknown || row.guard != afterResolve):
				t.Errorf("%+v begins a reversal that could overtake its request", row)
			case (row.code == CodeReversed) && e.from != reversing, e.from == reversing && len(row.from) > 1:
				t.Errorf("%+v mixes a reversal with another state", row)
			case e.from == Done:
				t.Errorf("%+v leaves DONE", row)
			case mayHaveRun && e.to == Sent:
				t.Errorf("%+v sends what may have been executed", row)
			case mayHaveRun && sendable[e.to] && row.by != theSender && (e.from != Unknown || row.guard != afterResolve):
				t.Errorf("%+v frees a GUID with neither its sender's word nor the wait for resolve_after", row)
			case mayHaveRun && row.code == CodeCancelled:
				t.Errorf("%+v cancels what may have been executed", row)
			}
		}
	}
}

func TestEveryRowHasTheCodeOfItsState(t *testing.T) {
	allowed := map[State][]Code{
		Received: {CodeInProgress}, Sent: {CodeInProgress}, Unknown: {CodeUnknown}, Failed: {CodeNotExecuted},
		Pending: {CodeInProgress}, reversing: {CodeUnknown}, Done: {"", CodeCancelled, CodeReversed},
	}
	for _, row := range transitions {
		if !slices.Contains(allowed[row.to], row.code) || row.by.name == "" {
			t.Errorf("%+v has another state's code, or no cause", row)
		}
	}
}

func TestEveryStateIsReachedAndLeadsToDone(t *testing.T) {
	for _, state := range (states{Received, Sent, Unknown, Pending, reversing, Failed, Done}) {
		if !reachableFrom(outside)[state] || !reachableFrom(state)[Done] {
			t.Errorf("%s is never reached, or is a dead end", state)
		}
	}
}

func TestTheManualDrawsExactlyTheTable(t *testing.T) {
	page, err := os.ReadFile("../../docs/relay.md")
	if err != nil {
		t.Fatal(err)
	}
	drawn, want := map[edge]bool{}, allEdges()
	want[edge{Done, outside}] = true // a purge deletes the entry, and is no move
	for _, arrow := range regexp.MustCompile(`(?m)^\s*(\S+) --> ([^\s:]+)`).FindAllStringSubmatch(string(page), -1) {
		drawn[edge{State(arrow[1]), State(arrow[2])}] = true
	}
	if !maps.Equal(drawn, want) {
		t.Errorf("the diagram has\n%v\nand the table\n%v", drawn, want)
	}
}

func TestTheMovesThatRowsMake(t *testing.T) {
	var (
		policy    = &Policy{MaxAttempts: 2, ReprocessEvery: time.Hour}
		window    = Window{Timeout: time.Second, Processing: time.Minute}
		answer    = &Answer{Status: 200}
		intent    = &audit.Intent{Actor: "on-call"}
		onCommand = new(ReversalOnCommand)
		created   = time.Unix(1000, 0)
		spent     = Entry{State: Unknown, Attempts: 2, Async: true, CreatedAt: created, Now: created.Add(8 * time.Second)}
	)
	audited := func(detail string) *audit.Entry { return &audit.Entry{Actor: "on-call", Detail: detail} }
	for name, c := range map[string]struct {
		row   *transition
		entry Entry
		d     details
		want  Move
	}{
		"an operator's attempt is not settled": {reprocess, Entry{State: Failed, Target: "bank"}, details{window: window, intent: intent},
			Move{From: states{Failed}, To: Sent, Code: CodeInProgress, Window: window, Reversal: onCommand, Audit: audited("FAILED to SENT at attempt 1, target bank")}},
		"a queued entry becomes async": {queueAgain, Entry{State: Failed}, details{},
			Move{From: states{Failed}, To: Received, Code: CodeInProgress, MakeAsync: true}},
		"an answer without a class": {endExecuted, Entry{State: Sent}, details{outcome: Outcome{Code: "51", Answer: answer}},
			Move{From: states{Sent}, To: Done, Code: "51", Class: ClassExecuted, Answer: answer, DropBody: true}},
		"the last attempt fails": {endNotExecuted, spent, details{},
			Move{Attempt: 2, From: states{Sent, Unknown}, To: Failed, Code: CodeNotExecuted, NextIn: time.Hour}},
		"unless it is given back": {giveBack, spent, details{sentAt: created},
			Move{Attempt: 2, From: states{Sent, Unknown}, Unsent: created, To: Received, Code: CodeInProgress, NextIn: 2 * time.Second}},
		"a lookup in the background": {resolveAbsent, Entry{State: Unknown}, details{},
			Move{From: states{Unknown}, AfterResolve: true, SkipLocked: true, To: Failed, Code: CodeNotExecuted, SettledBy: ByLookup, NextIn: time.Hour}},
		"an operator's lookup waits for a lock": {resolveAbsent, Entry{State: Unknown, Target: "bank"}, details{intent: intent},
			Move{From: states{Unknown}, AfterResolve: true, To: Failed, Code: CodeNotExecuted, SettledBy: ByLookup, NextIn: time.Hour,
				Audit: audited("UNKNOWN to FAILED at attempt 0, target bank")}},
		"the gate": {cancelAtGate, Entry{State: Received}, details{},
			Move{From: states{Received, Failed}, SkipLocked: true, To: Done, Code: CodeCancelled, Class: ClassCancelled, SettledBy: ByGate, DropBody: true}},
		"a restore": {restoreUnfinished, Entry{State: Failed}, details{window: window},
			Move{From: states{Failed}, To: Unknown, Code: CodeUnknown, Window: window, Reversal: onCommand}},
		"a restore never names DONE": {restoreUnfinished, Entry{State: Done}, details{},
			Move{From: states{Received, Sent, Unknown, Failed}, To: Unknown, Code: CodeUnknown, Reversal: onCommand}},
		"a restore keeps a reversal": {restoreReversing, Entry{State: Unknown, Reversal: ReversalBegun}, details{},
			Move{From: states{Unknown}, FromReversal: ReversalBegun, To: Unknown, Code: CodeUnknown, Reversal: new(ReversalBegun)}},
		"a reversal on time": {reverseOnTime, Entry{State: Unknown}, details{},
			Move{From: states{Unknown}, FromReversal: ReversalAutomatic, AfterResolve: true, SkipLocked: true, To: Unknown, Code: CodeUnknown, Reversal: new(ReversalBegun)}},
	} {
		if got := c.row.move(&c.entry, policy, c.d); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, c.want)
		}
	}
}

// The stores need the fields of Move exported, so the compiler cannot keep others from writing one.
func TestOnlyTheTableWritesAState(t *testing.T) {
	const root = "../.."
	allowedIn := map[string]string{
		"EntryInsert": "internal/relay/move.go", "EntryMove": "internal/relay/move.go", "transition{}": "internal/relay/transition.go",
	}
	found := map[string]bool{}
	err := fs.WalkDir(os.DirFS(root), "internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "internal/store/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			var used string
			switch node := node.(type) {
			case *ast.FuncDecl:
				return node.Recv == nil || allowedIn[node.Name.Name] == "" // a wrapper of a store hands its argument on
			case *ast.SelectorExpr:
				used = node.Sel.Name
			case *ast.CompositeLit:
				if name, ok := node.Type.(*ast.Ident); ok && file.Name.Name == "relay" {
					used = name.Name + "{}"
				}
			}
			if place := allowedIn[used]; place == path {
				found[used] = true
			} else if place != "" {
				t.Errorf("%s uses %s: add a row to the table of transitions, and apply that", path, used)
			}
			return true
		})
		return nil
	})
	if err != nil || len(found) != len(allowedIn) {
		t.Errorf("the search found only %v: %v", found, err)
	}
}
