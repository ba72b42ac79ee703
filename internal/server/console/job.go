package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/relay"
)

// rowsWhileRunning bounds a page that loads itself again and again.
const rowsWhileRunning = 200

type jobView struct {
	admin.Job
	Title string
	On    admin.Kind
	// Tally counts the rows under each label.
	Tally   []series
	Lines   []resultLine
	Running bool
	Cut     bool
}

type resultLine struct {
	job.Row
	Link   string
	Result badge
}

// A row without a result has one of these, while its job runs and afterwards.
var (
	notYet   = badge{busy, "Waiting", ""}
	noResult = badge{warn, "No result", "It may or may not have been changed: open it."}
)

func (c *console) jobLink(id job.ID) string { return c.link("job", "id", string(id)) }

// job shows each row's result, those that need a look first.
func (v *call) job() error {
	j, err := v.reader.Job(v.context(), job.ID(v.query("id")))
	if err != nil {
		return err
	}
	action := admin.RowActionNamed(j.Action)
	view := jobView{Job: j, Title: bulkTitle(action), On: action.On, Running: j.State == admin.JobRunning}
	open := notYet
	if !view.Running {
		open = noResult
	}
	for _, row := range j.Rows {
		view.Lines = append(view.Lines, resultLine{row, v.homeOf(action.On, row.Subject), open})
	}
	for _, result := range j.Results {
		view.Lines[result.Row].Result = resultOf(&action, j.Rows[result.Row].Subject, result)
	}
	view.Tally = sortAndTally(view.Lines, func(line resultLine) badge { return line.Result })
	if view.Running {
		v.Header().Set("Refresh", "2")
		view.Lines, view.Cut = view.Lines[:min(len(view.Lines), rowsWhileRunning)], len(view.Lines) > rowsWhileRunning
	}
	return render(v, page{Template: "job", Title: view.Title}, view)
}

// sortAndTally puts the lines that need a look first, and counts those under each label.
func sortAndTally[Line any](lines []Line, resultOf func(Line) badge) (tally []series) {
	urgency := []tone{bad, warn, declined, unsure, undone, plain, good, busy}
	slices.SortStableFunc(lines, func(first, second Line) int {
		a, b := resultOf(first), resultOf(second)
		return cmp.Or(slices.Index(urgency, a.Tone)-slices.Index(urgency, b.Tone), cmp.Compare(a.Label, b.Label))
	})
	for _, line := range lines {
		if result := resultOf(line); len(tally) == 0 || tally[len(tally)-1].Label != result.Label {
			tally = append(tally, series{Label: result.Label, Tone: result.Tone})
		}
		tally[len(tally)-1].Total++
	}
	return tally
}

// resultOf words what became of one row. Its Detail can stand alone.
func resultOf(action *admin.RowAction, subject string, r job.Result) badge {
	r.Detail = sentence(r.Detail)
	b := badge{good, action.Label.For(subject, r), action.Done.For(subject, r)}
	switch {
	case r.Effect == job.LeftOut:
		return badge{warn, "Left out", r.Detail}
	case r.Effect != job.Applied:
		return badge{bad, "In doubt", r.Detail}
	case r.Change != nil:
		return changeResult(r.Change)
	case action.Label == "": // it has no rows, or was started on a node of a later release
		return badge{plain, "Applied", r.Detail}
	case r.Verdict != "":
		b.Tone = scanBadge(r.Verdict).Tone
	case action.Later:
		b.Tone = plain
	}
	return b
}

func changeResult(change *relay.Change) badge {
	b, when := outcomeBadge(change.State, change.Class), "now"
	switch change.State {
	case change.From:
		b.Tone, b.Label, when = warn, "Still "+b.Label, "still"
	case relay.Failed:
		b.Tone = plain // it is what was asked for, and red would read as a refusal
	}
	text := fmt.Sprintf("The transaction is %s %s", when, change.State)
	if change.State == relay.Done {
		text += fmt.Sprintf(": %s (code %s)", admin.OutcomeInWords(change.Class), change.Code)
	}
	b.Detail = text + ". " + sentence(change.Reason)
	return b
}
