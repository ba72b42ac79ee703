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

func (c *console) jobLink(id job.ID) string { return c.link("job", "id", string(id)) }

// job shows each row's result, those that need a look first.
func (v *call) job() error {
	j, err := v.reader.Job(v.context(), job.ID(v.query("id")))
	if err != nil {
		return err
	}
	action := admin.RowActionNamed(j.Action)
	view := jobView{Job: j, Title: bulkTitle(action), On: action.On, Running: j.State == admin.JobRunning}
	open := badge{busy, "Waiting", ""}
	if !view.Running {
		open = badge{warn, "No result", "It may or may not have been changed: open it."}
	}
	for _, row := range j.Rows {
		view.Lines = append(view.Lines, resultLine{row, v.homeOf(action.On, row.Subject), open})
	}
	for _, result := range j.Results {
		view.Lines[result.Row].Result = resultOf(&action, j.Rows[result.Row].Subject, result)
	}
	urgency := []tone{bad, warn, declined, unsure, plain, good, busy}
	slices.SortStableFunc(view.Lines, func(a, b resultLine) int {
		return cmp.Or(slices.Index(urgency, a.Result.Tone)-slices.Index(urgency, b.Result.Tone), cmp.Compare(a.Result.Label, b.Result.Label))
	})
	for _, line := range view.Lines {
		if last := len(view.Tally) - 1; last < 0 || view.Tally[last].Label != line.Result.Label {
			view.Tally = append(view.Tally, series{Label: line.Result.Label, Tone: line.Result.Tone})
		}
		view.Tally[len(view.Tally)-1].Total++
	}
	if view.Running {
		v.Header().Set("Refresh", "2")
		view.Lines, view.Cut = view.Lines[:min(len(view.Lines), rowsWhileRunning)], len(view.Lines) > rowsWhileRunning
	}
	return render(v, page{Template: "job", Title: view.Title}, view)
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
	case action.Label == "": // the job was started on a node of a later release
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
