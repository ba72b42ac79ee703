package console

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

type itemView struct {
	admin.ItemDetail
	Advice   []advice
	Timeline []line
	// Readable is what the operator can ask to see, and Bodies what was asked for.
	Readable []option
	Bodies   []body
	// NoBodies says why they could not be shown.
	NoBodies string
	// Shortened is true if the oldest lines of the timeline may be missing.
	Shortened bool
	// Facts are the transaction's.
	Facts []admin.Fact
	// An item that needs nobody has no advice, and its actions stand in its card.
	InboundOffers, OutboundOffers, TransactionOffers []admin.Offer
}

// askForBodies answers with a link that only this session can have made. Going
// back to a page that a POST gave would show the browser's error page.
func (v *call) askForBodies() error {
	if err := admin.CheckOperator(v.principal); err != nil {
		return err
	}
	id, show := v.query("id"), v.field("show")
	return v.redirect(v.link("item", "id", id, "show", show, "asked", v.session.sign(bodiesGrant(id, show))) + "#bodies")
}

func bodiesGrant(id, show string) string { return "bodies " + show + " " + id }

// item shows all that is known under one id. Each time that it shows bodies is audited.
func (v *call) item() error {
	id := v.name("id")
	item, err := v.reader.Item(v.context(), id)
	if errors.Is(err, exchange.ErrNotFound) {
		return problem.New(problem.NotFound, "no transaction or message has this id: it never arrived, or its retention has ended")
	} else if err != nil {
		return err
	}
	view, p := itemView{ItemDetail: item}, page{Template: "item", Title: item.ID}
	if show := v.query("show"); v.session.signed(bodiesGrant(id, show), v.query("asked")) {
		if view.Bodies, err = v.bodies(&item, show); err != nil {
			refusal := v.problemOf(err)
			p.Status, view.Bodies, view.NoBodies = refusal.Status, nil, refusal.Detail
		} else if view.ItemDetail, err = v.reader.Item(v.context(), item.ID); err != nil { // now with this reading in it
			return err
		}
	}
	view.Timeline, view.Shortened = v.timelineOf(&view.ItemDetail), shortened(&view.ItemDetail)
	if m := view.Inbound; m != nil {
		view.Advice = v.adviseOnScan(m)
		if view.Advice == nil {
			view.InboundOffers = v.Hub.Offers(*m)
		}
		if m.HasPayload() && (m.ScanStatus == "" || m.ScanStatus.Deliverable(!v.Hub.Scanner().GateOpen)) {
			view.Readable = append(view.Readable, option{Value: string(exchange.Inbound), Label: "Show the partner's message"})
		}
	}
	if t := view.Transaction; t != nil {
		next := v.adviseOnTransaction(&t.Transaction)
		if next == nil {
			view.TransactionOffers = v.Hub.Offers(t.Transaction)
		}
		view.Advice, view.Facts = append(view.Advice, next...), t.Facts(admin.InConsole)
		view.Readable = append(view.Readable, option{Value: "transaction", Label: "Show the request and answer"})
	}
	view.Advice = slices.Concat(adviseOnErasure(view.Inbound), adviseOnErasure(view.Outbound), view.Advice)
	if m := view.Outbound; m != nil && !m.Erased() {
		view.OutboundOffers = v.Hub.Offers(*m)
		view.Readable = append(view.Readable, option{Value: string(exchange.Outbound), Label: "Show the message to the partner"})
	}
	for _, parked := range view.Parked {
		buttons := append(v.buttonsFor(admin.Parked(parked)), button{"Open the sinks", v.link("sinks")})
		view.Advice = append(view.Advice, advice{warn, "An event is parked at " + string(parked.Sink), sentence(parked.Reason), buttons})
	}
	if !v.reader.CanAct() {
		view.Readable, view.InboundOffers, view.OutboundOffers, view.TransactionOffers = nil, nil, nil, nil
		for i := range view.Advice {
			view.Advice[i].Buttons = nil
		}
	}
	return render(v, p, view)
}

// Unreadable says why the page offers no body.
func (view itemView) Unreadable() string {
	switch m := cmp.Or(view.Inbound, view.Outbound); {
	case m == nil:
		return "The payload has expired, and only its record is kept."
	case m.Erased():
		return "The payload is erased."
	case m.PayloadExpired:
		return "The payload has expired."
	case m.Waits():
		return "A file that waits has not been scanned, so operators are not shown it either."
	}
	return "The gate holds this message back from operators too."
}

type body struct{ Title, Header, Text, Note string }

func (v *call) bodies(item *admin.ItemDetail, show string) ([]body, error) {
	if show == "transaction" {
		detail, err := v.reader.Transaction(v.context(), relay.GUID(item.ID), true)
		if err != nil {
			return nil, err
		}
		bodies := []body{wireBody("Request", detail.Request)}
		if detail.Route != "" {
			bodies[0].Note = "The body is the partner's message."
		}
		if detail.Answer != nil {
			bodies = append(bodies, wireBody("Answer, HTTP "+strconv.Itoa(detail.Status), detail.Answer))
		}
		return bodies, nil
	}
	direction, err := admin.ParseDirection(show)
	if err != nil {
		return nil, err
	}
	id, err := wire.ParseMessageID(item.ID)
	if err != nil {
		return nil, err
	}
	preview, err := v.reader.Preview(v.context(), exchange.Key{Direction: direction, ID: id})
	return []body{bodyOf("Message, "+string(direction), preview.Bytes(), preview.Size)}, err
}

func bodyOf(title string, content []byte, whole int64) body {
	b := body{Title: title, Text: legible(content[:min(len(content), admin.MaxPreview)])}
	switch {
	case whole > admin.MaxPreview:
		b.Note = "These are the first " + size(admin.MaxPreview) + " of " + size(whole) + "."
	case whole == 0:
		b.Note = "The body is empty, or was not kept."
	}
	return b
}

func wireBody(title string, wire *admin.Wire) body {
	content := wire.Bytes()
	b := bodyOf(title, content, int64(len(content)))
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(wire.Header)) {
		for _, value := range wire.Header[name] {
			lines = append(lines, legible([]byte(name+": "+value)))
		}
	}
	b.Header = strings.Join(lines, "\n")
	if wire.TooLarge {
		b.Note = "The body was too large to keep."
	}
	return b
}
