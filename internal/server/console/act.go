package console

import (
	"crypto/rand"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// actionForm is the part that the pages for one row and for many share.
type actionForm struct {
	action
	Name job.Action
	// Link is where the form goes. It has a random word, by which a form that is
	// sent twice is known for the same.
	Link, Back, Error string
	WithAnswer        bool
	// Typed is what the operator typed, to be shown again after a refusal.
	Typed   url.Values
	MaxText int
}

const onceParameter = "once"

func (v *visit) actionForm() (actionForm, error) {
	name := job.Action(v.request.PathValue("action"))
	a, known := actions[name]
	if !known {
		return actionForm{}, errNoPage
	}
	query := v.request.URL.Query()
	query.Set(onceParameter, rand.Text())
	return actionForm{
		action: a, Name: name, Link: v.root + v.request.URL.Path + "?" + query.Encode(),
		WithAnswer: name == admin.SettleDone, Typed: v.request.PostForm, MaxText: admin.MaxText,
	}, nil
}

// run carries out the posted form. The job's id is derived from the form's random
// word and its content, so a double click names one job on whichever node.
func (v *visit) run(form *actionForm, rows []job.Row) (admin.Job, error) {
	order := job.Order{Action: form.Name, Rows: rows, Reason: v.field("reason")}
	if strings.TrimSpace(order.Reason) == "" {
		return admin.Job{}, problem.New(problem.InvalidRequest, "the reason is missing: say why, for the audit trail")
	}
	if form.WithAnswer {
		status, _ := strconv.Atoi(strings.TrimSpace(v.field("status"))) // the hub refuses zero, and says what it wants
		// A browser sends every line end of a text area as CRLF.
		order.Answer = &job.Answer{Status: status, Code: v.field("code"), ContentType: v.field("content_type"), Body: strings.ReplaceAll(v.field("body"), "\r\n", "\n")}
	}
	once := v.query(onceParameter)
	if once == "" {
		once = rand.Text()
	}
	content, err := json.Marshal(order)
	if err != nil {
		return admin.Job{}, err
	}
	id := job.ID(v.session.sign("job " + once + string(content)))
	return v.Hub.RunJob(v.context(), v.operator, admin.JobOrder{ID: id, Order: order}, problem.Explain)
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
func (v *visit) act() error {
	if page := v.actionOnAll(); page != "" {
		return v.redirect(page)
	}
	form, err := v.actionForm()
	if err != nil {
		return err
	}
	view, p := actView{actionForm: form, Kind: "Sink"}, page{Template: "act", Title: form.Title}
	if kind := admin.KindOf(form.Name); kind != admin.OnEvent {
		view.Kind = capital(string(kind))
	}
	if view.Row, err = v.rowOfLink(form.Name); err != nil {
		return err
	}
	view.Back = v.homeOf(form.Name, view.Subject)
	if form.Name == admin.Resume {
		err = v.checkPauses(&view)
	}
	if err != nil {
		refusal := v.problemOf(err)
		p.Status, view.Error = refusal.Status, refusal.Detail
	} else if v.posted() {
		switch j, err := v.run(&form, []job.Row{view.Row}); {
		case err != nil:
			refusal := v.problemOf(err)
			p.Status, view.Error = refusal.Status, refusal.Detail
		case len(j.Results) == 0:
			return v.redirect(v.jobLink(j.ID))
		case j.Results[0].Effect != job.Applied:
			p.Status, view.Error = j.Results[0].Status, j.Results[0].Detail
		default:
			told := resultOf(&j, &j.Results[0])
			v.leaveNotice(notice{told.Tone, told.Detail})
			return v.redirect(view.Back)
		}
	}
	view.Notes = v.notesFor(form.Name, view.Subject)
	return render(v, p, view)
}

// actionOnAll returns the page for an address that the first release's console gave out.
func (v *visit) actionOnAll() string {
	switch subject := v.query("subject"); v.request.PathValue("action") {
	case "resolve-all":
		return v.bulkLink(string(admin.Resolve), "target", subject)
	case "reprocess-all":
		return v.bulkLink(string(admin.Reprocess), "target", subject)
	case "retry":
		return v.bulkLink(string(admin.RetryEvent), "sink", subject)
	case "drop":
		if !v.Hub.Outbox.Configured(outbox.SinkName(subject)) {
			return v.link("do/"+string(admin.DropSink), "subject", subject)
		}
		return v.bulkLink(string(admin.DropEvent), "sink", subject)
	}
	return ""
}

// checkPauses notes in a resume's form the latest pause that its page shows, and
// refuses a posted one that would end a later pause.
func (v *visit) checkPauses(view *actView) error {
	pauses, err := v.Hub.Pauses(v.context(), view.Subject)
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

func (v *visit) rowOfLink(name job.Action) (row job.Row, err error) {
	damaged := func(what string) error {
		return problem.New(problem.InvalidRequest, "the page's address is damaged, and names no %s: start from the page that offers this action", what)
	}
	row = job.Row{Subject: v.query("subject"), ScanStatus: exchange.ScanStatus(v.query("scan"))}
	if row.Subject == "" || len(row.Subject) > admin.MaxText || legible([]byte(row.Subject)) != row.Subject {
		return row, damaged(string(admin.KindOf(name)))
	}
	if text := v.query("attempt"); text != "" || name == admin.SettleDone || name == admin.SettleFailed {
		attempt, err := strconv.Atoi(text)
		if err != nil {
			return row, damaged("attempt")
		}
		row.Attempt = &attempt
	}
	if row.Cursor, err = event.ParseCursor(v.query("cursor")); err != nil {
		return row, damaged("event")
	}
	return row, nil
}

// notesFor leaves out what it cannot read: the form, or its refusal, matters more.
func (v *visit) notesFor(name job.Action, subject string) (notes []string) {
	switch name {
	case admin.Pause, admin.Resume:
		pauses, _ := v.Hub.Pauses(v.context(), subject)
		for _, pause := range pauses {
			notes = append(notes, "Paused "+pausedBy(pause))
			if pause.AfterRestore {
				notes = append(notes, "A restore set this pause. The ledger may lack requests that the backend has executed, and after a resume their resends run again.")
			}
		}
	case admin.Release, admin.Rescan:
		if story, _ := v.Hub.Story(v.context(), subject); story.Inbound != nil && story.Inbound.Route != "" && story.Transaction == nil {
			notes = append(notes, "Once it is let through, the route "+story.Inbound.Route+" sends it to its backend.")
		}
	}
	return notes
}
