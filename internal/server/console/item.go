package console

import (
	"errors"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/server/problem"
)

type itemView struct {
	admin.Story
	Advice   []advice
	Timeline []moment
	// Readable is what the operator can ask to see, and Bodies what was asked for.
	Readable []option
	Bodies   []body
	// NoBodies says why they could not be shown.
	NoBodies string
	// Shortened is true if the oldest lines of the timeline may be missing.
	Shortened bool
	// OfferRescan is set for a message that has passed the gate, and so has no advice.
	OfferRescan bool
}

// askForBodies answers with a link that only this session can have made. Going
// back to a page that a POST gave would show the browser's error page.
func (v *visit) askForBodies() error {
	id, show := v.query("id"), v.field("show")
	return v.redirect(v.link("item", "id", id, "show", show, "asked", v.session.sign(bodiesGrant(id, show))) + "#bodies")
}

func bodiesGrant(id, show string) string { return "bodies " + show + " " + id }

// item tells one id's story. Each time that it shows bodies is audited.
func (v *visit) item() error {
	id := v.name("id")
	story, err := v.Hub.Story(v.context(), id)
	if errors.Is(err, exchange.ErrNotFound) {
		return problem.New(problem.NotFound, "no transaction or message has this id: it never arrived, or its retention has ended")
	} else if err != nil {
		return err
	}
	view, p := itemView{Story: story}, page{Template: "item", Title: story.ID}
	if show := v.query("show"); v.session.signed(bodiesGrant(id, show), v.query("asked")) {
		if view.Bodies, err = v.bodies(&story, show); err != nil {
			refusal := v.problemOf(err)
			p.Status, view.Bodies, view.NoBodies = refusal.Status, nil, refusal.Detail
		} else if view.Story, err = v.Hub.Story(v.context(), story.ID); err != nil { // now with this reading in it
			return err
		}
	}
	view.Timeline, view.Shortened = v.timelineOf(&view.Story), shortened(&view.Story)
	if m := view.Inbound; m != nil {
		view.Advice = v.adviseOnScan(m)
		view.OfferRescan = view.Advice == nil && v.Hub.Scanner().CanRescan
		if m.ScanStatus == "" || m.ScanStatus.Deliverable(!v.Hub.Exchange.GateOpen) {
			view.Readable = append(view.Readable, option{Value: string(exchange.Inbound), Label: "Show the partner's message"})
		}
	}
	if view.Transaction != nil {
		next, err := v.adviseOnTransaction(&view.Transaction.Transaction)
		if err != nil {
			return err
		}
		view.Advice = append(view.Advice, next...)
		view.Readable = append(view.Readable, option{Value: "transaction", Label: "Show the request and answer"})
	}
	if view.Outbound != nil {
		view.Readable = append(view.Readable, option{Value: string(exchange.Outbound), Label: "Show the message to the partner"})
	}
	for _, parked := range view.Parked {
		sink, cursor := string(parked.Sink), parked.Event.Cursor.String()
		view.Advice = append(view.Advice, advice{warn, "An event is parked at " + sink, sentence(parked.Reason), []button{
			v.offer(admin.RetryEvent, sink, "cursor", cursor), v.offer(admin.DropEvent, sink, "cursor", cursor), {"Open the sinks", v.link("sinks")},
		}})
	}
	return render(v, p, view)
}
