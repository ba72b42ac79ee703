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
	Title, Count string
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
func (v *visit) job() error {
	j, err := v.Hub.Job(v.context(), job.ID(v.query("id")))
	if err != nil {
		return err
	}
	view := jobView{Job: j, Title: bulkTitle(j.Action), Count: count(len(j.Rows), string(admin.KindOf(j.Action))), Running: j.State == admin.JobRunning}
	open := badge{busy, "Waiting", ""}
	if !view.Running {
		open = badge{warn, "No result", "It may or may not have been changed: open it."}
	}
	for _, row := range j.Rows {
		view.Lines = append(view.Lines, resultLine{row, v.homeOf(j.Action, row.Subject), open})
	}
	for _, result := range j.Results {
		view.Lines[result.Row].Result = resultOf(&j, &result)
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
func resultOf(j *admin.Job, r *job.Result) badge {
	subject := j.Rows[r.Row].Subject
	switch {
	case r.Effect == job.LeftOut:
		return badge{warn, "Left out", sentence(r.Detail)}
	case r.Effect != job.Applied:
		return badge{bad, "In doubt", sentence(r.Detail)}
	case r.Change != nil:
		return changeResult(r.Change)
	}
	switch j.Action {
	case admin.Rescan:
		return badge{scanBadge(r.Verdict).Tone, string(r.Verdict), fmt.Sprintf("The scanner says %s, and the message is %s. %s", r.Verdict, r.ScanStatus, sentence(r.Detail))}
	case admin.Release:
		return badge{good, "Released", "The message is released."}
	case admin.MarkSeen:
		return badge{good, "Seen", "The message is marked as seen, and stays " + string(r.ScanStatus) + "."}
	case admin.Pause:
		return badge{good, "Paused", "The target " + subject + " is paused. " + sentence(r.Detail)}
	case admin.Resume:
		return badge{good, "Resumed", "The target " + subject + " is resumed."}
	case admin.ParkEvent:
		return badge{good, "Parked", "The event is parked, and the sink " + subject + " goes on."}
	case admin.RetryEvent:
		return badge{plain, "To be sent again", "The event will be sent again. The message's page tells whether the sink took it."}
	case admin.DropEvent:
		return badge{good, "Dropped", "The event is deleted."}
	case admin.DropSink:
		return badge{good, "Forgotten", "The sink " + subject + " is forgotten."}
	default: // ordered on a node of a later release
		return badge{plain, "Applied", sentence(r.Detail)}
	}
}

func changeResult(change *relay.Change) badge {
	b, when := standingBadge(change.State, change.Class), "now"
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
