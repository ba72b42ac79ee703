package identity

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// objects answers each Stat with the error that is stored under the object's name.
type objects struct {
	blob.Marked
	errs map[string]error
}

func (o objects) Stat(_ context.Context, key blob.Key) (blob.Info, error) {
	return blob.Info{}, o.errs[key.Name]
}

var errAway = errors.New("the store is away")

func marked(id ID, phase Phase) map[blob.Bucket]Mark {
	return map[blob.Bucket]Mark{blob.Partner: {ID: id, Phase: phase}, blob.Internal: {ID: id, Phase: phase}}
}

func TestCheck(t *testing.T) {
	now := time.Now()
	counter := Progress(now.UnixMicro())
	in := func(name string, age time.Duration) Message {
		return Message{blob.Key{Bucket: blob.Partner, Name: name}, age}
	}
	out := func(name string) Message { return Message{Object: blob.Key{Bucket: blob.Internal, Name: name}} }
	fresh := func(e *Evidence) { e.Database, e.Note, e.Marks, e.Served = Found{}, Note{}, nil, false }
	beforeIDs := func(e *Evidence) { e.Database.State, e.Note, e.Marks = State{}, Note{}, nil }

	for name, c := range map[string]struct {
		change func(*Evidence)
		want   Reason
		err    error
	}{
		"a healthy hub":            {change: func(*Evidence) {}},
		"a first start":            {change: fresh},
		"a store from before ids":  {change: beforeIDs},
		"an empty one of those":    {change: func(e *Evidence) { beforeIDs(e); e.Database.Used = false }},
		"no note":                  {change: func(e *Evidence) { e.Note = Note{} }},
		"a note that lags":         {change: func(e *Evidence) { e.Note.Progress-- }},
		"a void note":              {change: func(e *Evidence) { e.Note.Epoch, e.Database.Progress = 4, 0 }},
		"the former store's parts": {change: func(e *Evidence) { e.Database.Former, e.Note.ID, e.Marks = "b", "b", marked("b", InUse) }},
		"a note from long ago": {change: func(e *Evidence) {
			e.Database.Progress, e.Database.Now = 0, now.Add(ProgressLife+time.Hour)
		}},
		"a trial's waybill.db beside an adopted database": {change: func(e *Evidence) { e.Note, e.Beside = Note{}, Found{Exists: true, Used: true} }},
		"what a move left beside": {change: func(e *Evidence) {
			e.Note.Epoch, e.Beside = 0, Found{State: State{Mark: Mark{ID: "a", Phase: MovedAway}}, Exists: true, Used: true}
		}},

		"a note without a database":   {func(e *Evidence) { e.Database, e.Served = Found{}, false }, DatabaseMissing, nil},
		"a used folder without one":   {func(e *Evidence) { fresh(e); e.Served = true }, DatabaseMissing, nil},
		"a new one beside waybill.db": {func(e *Evidence) { fresh(e); e.Beside = Found{Exists: true, Used: true} }, DatabaseMissing, nil},
		"a new one beside what a move left": {func(e *Evidence) {
			e.Database, e.Beside = Found{}, Found{State: State{Mark: Mark{ID: "a", Phase: MovedAway}}, Exists: true}
		}, DatabaseMissing, nil},
		"one that another node began": {func(e *Evidence) {
			e.Note, e.Database.BeganEmpty, e.Beside = Note{}, true, Found{Exists: true, Used: true}
		}, DatabaseForeign, nil},
		"another store's note":    {func(e *Evidence) { e.Note.ID = "b" }, DatabaseForeign, nil},
		"another store's bucket":  {func(e *Evidence) { e.Marks[blob.Partner] = Mark{ID: "b"} }, PayloadsForeign, nil},
		"marks and no database":   {func(e *Evidence) { fresh(e); e.Marks = marked("a", InUse) }, PayloadsForeign, nil},
		"a database being moved":  {func(e *Evidence) { e.Database.Phase = Moving }, MoveUnfinished, nil},
		"payloads being moved":    {func(e *Evidence) { e.Marks = marked("a", Moving) }, MoveUnfinished, nil},
		"a phase that is unknown": {func(e *Evidence) { e.Database.Phase = "later" }, MoveUnfinished, nil},
		"a moved database":        {func(e *Evidence) { e.Database.Phase = MovedAway }, Moved, nil},
		"moved payloads":          {func(e *Evidence) { e.Marks = marked("a", MovedAway) }, Moved, nil},

		"a counter below the note": {func(e *Evidence) { e.Database.Progress-- }, DatabaseBehind, nil},
		"no counter for the note":  {func(e *Evidence) { e.Database.Progress = 0 }, DatabaseBehind, nil},
		"an older epoch":           {func(e *Evidence) { e.Database.Epoch, e.Database.Progress = 4, counter+1 }, DatabaseBehind, nil},
		"another node's finding":   {func(e *Evidence) { e.Note, e.Database.Behind = Note{}, "found" }, DatabaseBehind, nil},
		"a copy from before ids":   {func(e *Evidence) { e.Database.State = State{} }, DatabaseBehind, nil},

		"no marks and no payload": {func(e *Evidence) { e.Marks, e.Database.Newest = nil, []Message{in("gone", 0), out("gone")} }, PayloadsMissing, nil},
		"no marks and one payload": {change: func(e *Evidence) {
			e.Marks, e.Database.Newest = nil, []Message{in("gone", 0), out("there")}
		}},
		"one bucket without either": {func(e *Evidence) {
			delete(e.Marks, blob.Partner)
			e.Database.Newest = []Message{in("gone", 0), out("there")}
		}, PayloadsMissing, nil},
		"marks and no payload":  {change: func(e *Evidence) { e.Database.Newest = []Message{in("gone", 0)} }},
		"only expired messages": {change: func(e *Evidence) { e.Marks, e.Database.Newest = nil, []Message{in("gone", time.Hour)} }},
		"only denied payloads":  {change: func(e *Evidence) { e.Marks, e.Database.Newest = nil, []Message{in("denied", 0)} }},
		"an error":              {func(e *Evidence) { e.Marks, e.Database.Newest = nil, []Message{in("gone", 0), in("away", 0)} }, "", errAway},
	} {
		e := Evidence{
			Note: Note{ID: "a", Epoch: 5, Node: "one", Progress: counter}, Served: true, Marks: marked("a", InUse),
			Database: Found{State: State{Mark: Mark{ID: "a"}, Epoch: 5, Progress: counter, Now: now}, Exists: true, Used: true},
			Payloads: Payloads{objects{errs: map[string]error{"gone": blob.ErrNotFound, "denied": blob.ErrDenied, "away": errAway}}, time.Hour},
		}
		c.change(&e)
		var got Reason
		stop, err := Check(t.Context(), e)
		if stop != nil {
			got = stop.Reason
		}
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, err, c.want, c.err)
		}
	}
}

func TestTwoStopsBarAllThatEitherDoes(t *testing.T) {
	both := graver(stop(DatabaseBehind, ""), stop(PayloadsMissing, ""))
	if both.Reason != DatabaseBehind || !both.Bars(ReadMessages) || !both.Bars(Act) || both.Bars(ReadLedger) || both.Total() {
		t.Errorf("got %+v", both)
	}
	if got := graver(stop(DatabaseBehind, ""), stop(PayloadsForeign, "")); got.Reason != PayloadsForeign {
		t.Errorf("got %+v", got)
	}
}
