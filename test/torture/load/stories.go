package load

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

// put sends a message, often while a twin or a rival does, and returns the
// request that got 201, if one did. The rival is made from a partner and a body.
func (l *Load) put(d dice, r request, rival func(partner string, body []byte) request) (winner request, won bool) {
	racers := []request{r}
	switch lot := d.IntN(100); {
	case lot < 15:
		racers = append(racers, r)
	case lot < 30: // the same length, and infected if r is not
		racers = append(racers, rival(r.Party, d.content(len(r.body), !r.Infected && r.Kind == check.Upload)))
	case lot < 40:
		racers = append(racers, rival(otherThan(r.Party), r.body))
	}
	statuses, runs := make([]int, len(racers)), make([]func(), len(racers))
	for i, racer := range racers {
		runs[i] = func() { statuses[i] = l.insist(racer).Status }
	}
	together(runs...)
	for i, racer := range racers {
		if statuses[i] == http.StatusCreated {
			winner, won = racer, true
		}
	}
	if won && d.percent(10) {
		l.insist(rival(winner.Party, d.content(200, false)))
	}
	if won && len(winner.body) < 4096 {
		l.remember(winner)
	}
	return winner, won
}

// send uploads a message while an application tries to get it too early.
func (l *Load) send(d dice, partner, messageType string) (winner request, won bool) {
	id, headStart := d.id(), time.Duration(d.IntN(10_000))*time.Microsecond
	upload := func(partner string, body []byte) request { return l.upload(partner, id, messageType, body) }
	together(
		func() { winner, won = l.put(d, upload(partner, d.content(l.size(d), d.percent(15))), upload) },
		func() {
			sleep(l.life, headStart)
			l.once(l.collect(id))
		})
	if won {
		l.once(l.collect(id))
	}
	return winner, won
}

func (l *Load) uploadStory(d dice) {
	if sent, won := l.send(d, d.partner(), "Order"); won {
		l.insist(l.receipt(sent.Party, sent.ID))
	}
}

func (l *Load) routedStory(d dice) { l.sendRouted(d, d.partner()) }

// sendRouted follows the receipt until there is a reply or will be none. The
// partner's followers fetch the reply.
func (l *Load) sendRouted(d dice, partner string) {
	sent, won := l.send(d, partner, RoutedType)
	if !won {
		return
	}
	looks := 0
	l.until(l.receipt(sent.Party, sent.ID), func(a *answer) bool {
		// A route that is being added may never take the message. A few looks reach
		// most nodes, and the checker holds the hub to what any of them promised.
		if sent.MayBeRouted && a.Scan == check.Clean {
			if looks++; looks > len(l.Nodes) {
				return true
			}
		}
		var receipt struct {
			Route struct{ ReplyMessageID string }
		}
		return a.Completed() && (a.Status != http.StatusOK || a.Scan == check.Threat || a.Scan == check.ScanFailed || a.State == check.Failed ||
			json.Unmarshal(a.body, &receipt) != nil || receipt.Route.ReplyMessageID != "")
	})
}

// publishStory has several publishers write to one partner at once, so that
// their commits can overtake each other.
func (l *Load) publishStory(d dice) {
	partner := d.partner()
	var publishers []func()
	for range 1 + d.IntN(5) {
		d := newDice(d.Uint64(), 0)
		id := d.id()
		publish := func(partner string, body []byte) request { return l.publish(partner, id, body) }
		publishers = append(publishers, func() {
			if sent, won := l.put(d, publish(partner, d.content(l.size(d), false)), publish); won && d.percent(10) {
				l.insist(l.download(otherThan(sent.Party), id))
			}
		})
	}
	together(publishers...)
}

// relayStory resends one GUID, from up to three clients at once, until it is
// DONE. Some callers give up at E902, which leaves work for the operator.
func (l *Load) relayStory(d dice) { l.relay(d, bankTarget, d.id()) }

func (l *Load) relay(d dice, target, guid string) {
	r, givesUp := l.call(check.Relay, target, guid, d), d.percent(30)
	ended := func(a *answer) bool {
		return a.State == check.Done && a.Broken == "" || a.State == check.Failed && givesUp || a.Code == check.CodeConflict
	}
	var last answer
	callers := []func(){func() { last = l.until(r, ended) }}
	for len(callers) < 3 && d.percent(35) {
		delay := time.Duration(d.IntN(5000)) * time.Microsecond
		callers = append(callers, func() {
			sleep(l.life, delay)
			l.once(r)
		})
	}
	together(callers...)
	if d.percent(5) {
		l.once(l.call(check.Relay, target, r.ID, d))
	}
	if last.State == check.Done {
		l.remember(r)
	}
}

func (l *Load) asyncStory(d dice) { l.relayLater(d, bankTarget, d.id()) }

func (l *Load) relayLater(d dice, target, guid string) {
	r := l.call(check.Async, target, guid, d)
	submit := func() { l.until(r, func(a *answer) bool { return a.State != "" || a.Completed() }) }
	if d.percent(30) {
		together(submit, submit)
	} else {
		submit()
	}
	last := l.until(l.inquire(r.ID), func(a *answer) bool {
		return a.State == check.Done || a.State == check.Failed || a.Status == http.StatusNotFound
	})
	if last.State == check.Done {
		l.insist(r)
		l.remember(r)
	}
}

func (l *Load) remember(r request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = append(l.finished, r)
}

// revisitStory repeats or reads a write from any time before, mostly across
// many crashes.
func (l *Load) revisitStory(d dice) {
	l.mu.Lock()
	finished := l.finished
	l.mu.Unlock()
	if len(finished) == 0 {
		return
	}
	switch r := finished[d.IntN(len(finished))]; {
	case d.percent(60):
		l.insist(r)
	case r.Kind == check.Upload:
		l.insist(l.collect(r.ID))
	case r.Kind == check.Publish:
		l.insist(l.download(r.Party, r.ID))
	default:
		l.insist(l.inquire(r.ID))
	}
}

// operatorStory reprocesses or cancels the latest FAILED calls, racing their callers.
func (l *Load) operatorStory(d dice) {
	var list struct{ Transactions []check.Transaction }
	if a := l.exchange(l.life, l.view("/transactions?state=FAILED&size=3")); a.Status != http.StatusOK || json.Unmarshal(a.body, &list) != nil {
		return
	}
	for _, t := range list.Transactions {
		switch {
		case t.Route != "":
		case d.percent(25):
			l.once(l.order(check.Cancel, t.GUID, "/transactions/"+t.GUID+"/cancel", `{"reason":"paid another way"}`))
		default:
			l.once(l.order(check.Reprocess, t.GUID, "/ledger/reprocess", fmt.Sprintf(`{"guid":%q}`, t.GUID)))
		}
	}
}
