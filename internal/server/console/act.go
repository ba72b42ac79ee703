package console

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// actionForm is the part that the pages for one row and for many share.
type actionForm struct {
	admin.RowAction
	// Link is where the form goes. It has a random word, by which a form that is
	// sent twice is known for the same.
	Link, Back, Error string
	// Typed is what the operator typed, to be shown again after a refusal.
	Typed   url.Values
	MaxText int
	// Waits is true if the action needs a second person's approval.
	Waits bool
}

const onceParameter = "once"

func (v *call) actionForm() (actionForm, error) {
	action := admin.RowActionNamed(job.Action(v.request.PathValue("action")))
	if action.Name == "" {
		return actionForm{}, errNoPage
	}
	if err := admin.CheckOperator(v.principal); err != nil {
		return actionForm{}, err
	}
	query := v.request.URL.Query()
	query.Set(onceParameter, rand.Text())
	return actionForm{
		RowAction: action, Link: v.root + v.request.URL.Path + "?" + query.Encode(),
		Typed: v.request.PostForm, MaxText: admin.MaxText,
	}, nil
}

// run carries out the posted form. The job's id is derived from the form's random
// word and its content, so a double click names one job on whichever node.
// If the action has to wait for approval, there is no job, and asked is set.
func (v *call) run(form *actionForm, rows []job.Row) (started admin.Job, asked *admin.Asked, err error) {
	request := job.Request{Action: form.Name, Rows: rows, Reason: v.field("reason")}
	if form.NeedsAnswer {
		status, _ := strconv.Atoi(strings.TrimSpace(v.field("status"))) // the hub refuses zero, and says what it wants
		// A browser sends every line end of a text area as CRLF.
		request.Answer = &job.Answer{Status: status, Code: v.field("code"), ContentType: v.field("content_type"), Body: strings.ReplaceAll(v.field("body"), "\r\n", "\n")}
	}
	content, err := json.Marshal(request)
	if err != nil {
		return started, nil, err
	}
	id := job.ID(v.session.sign("job " + cmp.Or(v.query(onceParameter), rand.Text()) + string(content)))
	result, err := v.Hub.Do(v.context(), v.principal, admin.RunJob.With("", &admin.JobRequest{ID: id, Request: request}), problem.Explain)
	if errors.Is(err, admin.ErrNoReason) {
		err = problem.New(problem.InvalidRequest, "the %v", err)
	}
	if stored, waits := result.(admin.Asked); waits {
		return started, &stored, err
	}
	started, _ = result.(admin.Job) // there is none after a refusal
	return started, nil, err
}

type actView struct {
	actionForm
	job.Row
	Kind string
	// Notes are facts that bear on the decision.
	Notes []string
	// PausedAt is when the latest pause among the Notes of a resume began.
	PausedAt string
}

// act asks for, and carries out, an action on one row.
func (v *call) act() error {
	if page := v.actionOnAll(); page != "" {
		return v.redirect(page)
	}
	form, err := v.actionForm()
	if err != nil {
		return err
	}
	view, p := actView{actionForm: form, Kind: "Sink"}, page{Template: "act", Title: form.Title}
	if form.On != admin.OnEvent {
		view.Kind = capital(string(form.On))
	}
	if view.Row, err = v.rowOfLink(&form); err != nil {
		return err
	}
	view.Back = v.homeOf(form.On, view.Subject)
	if form.Name == admin.Resume.Name {
		err = v.checkPauses(&view)
	}
	if err != nil {
		p.Status, view.Error = v.explain(err)
	} else if v.posted() {
		switch j, asked, err := v.run(&form, []job.Row{view.Row}); {
		case err != nil:
			p.Status, view.Error = v.explain(err)
		case asked != nil:
			return v.showWaiting(*asked)
		case len(j.Results) == 0:
			return v.redirect(v.jobLink(j.ID))
		case j.Results[0].Effect != job.Applied:
			p.Status, view.Error = j.Results[0].Status, j.Results[0].Detail
		default:
			told := resultOf(&form.RowAction, view.Subject, j.Results[0])
			v.leaveNotice(notice{told.Tone, told.Detail})
			return v.redirect(view.Back)
		}
	}
	view.Notes, view.Waits = v.notesFor(&form, view.Row), v.reader.RowsWait(v.context(), form.RowAction, view.Row)
	return render(v, p, view)
}

// actionOnAll returns the page for an address that the first release's console gave out.
func (v *call) actionOnAll() string {
	switch subject := v.query("subject"); v.request.PathValue("action") {
	case "resolve-all":
		return v.bulkLink("resolve", "target", subject)
	case "reprocess-all":
		return v.bulkLink("reprocess", "target", subject)
	case "retry":
		return v.bulkLink("retry-event", "sink", subject)
	case "drop":
		if !v.Hub.Outbox.Configured(outbox.SinkName(subject)) {
			return v.actionLink("drop-sink", subject)
		}
		return v.bulkLink("drop-event", "sink", subject)
	}
	return ""
}

// checkPauses notes in a resume's form the latest pause that its page shows, and
// refuses a posted one that would end a later pause.
func (v *call) checkPauses(view *actView) error {
	pauses, err := v.reader.Pauses(v.context(), view.Subject)
	if err != nil || len(pauses) == 0 {
		return err
	}
	view.PausedAt = pauses[len(pauses)-1].Since.UTC().Format(time.RFC3339Nano)
	if v.posted() && v.field("paused_at") != view.PausedAt {
		return errPausedAgain
	}
	return nil
}

var errPausedAgain = &relay.RefusedError{Reason: "the target has been paused once more since this page was opened, so it was not resumed: read why"}

func (v *call) rowOfLink(form *actionForm) (row job.Row, err error) {
	damaged := func(what string) error {
		return problem.New(problem.InvalidRequest, "the page's address is damaged, and names no %s: start from the page that offers this action", what)
	}
	row = job.Row{Subject: v.query("subject"), ScanStatus: exchange.ScanStatus(v.query("scan")), Direction: exchange.Direction(v.query("direction"))}
	unfit := func(r rune) bool { return !unicode.IsGraphic(r) }
	if row.Subject == "" || len(row.Subject) > admin.MaxText || !utf8.ValidString(row.Subject) || strings.ContainsFunc(row.Subject, unfit) {
		return row, damaged(string(form.On))
	}
	if text := v.query("attempt"); text != "" || form.NeedsAttempt {
		attempt, err := strconv.Atoi(text)
		if err != nil {
			return row, damaged("attempt")
		}
		row.Attempt = &attempt
	}
	if row.Cursor, err = wire.ParseCursor(v.query("cursor")); err != nil {
		return row, damaged("event")
	}
	return row, nil
}

// notesFor leaves out what it cannot read: the form, or its refusal, matters more.
func (v *call) notesFor(form *actionForm, row job.Row) (notes []string) {
	switch subject := row.Subject; {
	case form.On == admin.OnTarget:
		pauses, _ := v.reader.Pauses(v.context(), subject)
		for _, pause := range pauses {
			notes = append(notes, "Paused "+pausedBy(pause))
			if pause.AfterRestore {
				notes = append(notes, "A restore set this pause. The ledger may lack requests that the backend has executed, and after a resume their resends run again.")
			}
		}
		targets, _ := v.reader.Targets(v.context())
		for _, t := range targets {
			if string(t.Name) == subject && t.Reversing > 0 && t.HasReversal && form.Name == admin.Resume.Name {
				notes = append(notes, "The resume sends "+count(t.Reversing, "unconfirmed reversal")+" again.")
			}
		}
	case form.NeedsAnswer:
		if t, _ := v.reader.Transaction(v.context(), relay.GUID(subject), false); t.Reversing {
			notes = append(notes, "Its reversal has begun. Go on only if the backend has said, after the latest reversal, that the request still stands.")
		}
	case form.Name == admin.Erase.Name:
		item, _ := v.reader.Item(v.context(), row.Subject)
		notes = notesOnErasure(&item, row.Direction)
	case form.LetsThrough:
		item, _ := v.reader.Item(v.context(), subject)
		if item.Inbound != nil && item.Inbound.ReplacedBy != "" {
			notes = append(notes, item.Inbound.WaitingAdvice())
		}
		if item.Inbound != nil && item.Inbound.Route != "" && item.Transaction == nil {
			notes = append(notes, "Once it is let through, the route "+item.Inbound.Route+" sends it to its backend.")
		}
	}
	return notes
}

// notesOnErasure name the message, and the copies of it that are out of reach.
func notesOnErasure(item *admin.ItemDetail, direction exchange.Direction) (notes []string) {
	m, way := item.Inbound, " from "
	if direction == exchange.Outbound || m == nil {
		m, way = item.Outbound, " to "
	}
	if m == nil {
		return nil
	}
	notes = append(notes, "This is "+cmp.Or(m.FileName, "a message")+" ("+m.Type+", "+size(m.Size)+")"+way+string(m.Partner)+".")
	if !m.CollectedAt.IsZero() {
		notes = append(notes, "It was collected "+age(m.CollectedAt)+" ago, and that copy stays.")
	}
	if t := item.Transaction; t != nil && t.Route != "" && t.Attempts > 0 && m == item.Inbound {
		notes = append(notes, "Its route has tried to send it, and the transaction is "+string(t.State)+". Erasing undoes nothing at the backend.")
	}
	return notes
}
