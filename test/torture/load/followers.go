package load

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

// followList lists, downloads and confirms a partner's messages.
func (l *Load) followList(partner string) {
	for cursor := ""; l.following.Err() == nil; {
		var fetches []func()
		for _, id := range l.insist(l.list(partner, cursor, "size=8&wait=1s")).Listed {
			cursor = id
			fetches = append(fetches, func() {
				if l.insist(l.download(partner, id)).Status == http.StatusOK && rand.IntN(2) == 0 {
					l.insist(l.ack(partner, id))
				}
			})
		}
		together(fetches...)
	}
}

// watchList only lists, so it stays at the head, where gaps would be.
func (l *Load) watchList(partner string) {
	for cursor := ""; l.following.Err() == nil; {
		if listed := l.insist(l.list(partner, cursor, "wait=1s")).Listed; len(listed) > 0 {
			cursor = listed[len(listed)-1]
		}
	}
}

// followNext walks the same messages one by one.
func (l *Load) followNext(partner string) {
	for cursor := ""; l.following.Err() == nil; {
		if cursor == "" {
			if first := l.insist(l.list(partner, "", "size=1&wait=1s")).Listed; len(first) > 0 {
				cursor = first[0]
			}
		} else if a := l.insist(l.next(partner, cursor)); a.Got != "" {
			cursor = a.ID
		} else {
			sleep(l.following, firstBackoff)
		}
	}
}

func (l *Load) followFeed(handle func(check.Event)) {
	for cursor := ""; l.following.Err() == nil; {
		var handlers []func()
		for _, e := range l.insist(l.feed(cursor, "size=16&wait=1s")).Events {
			cursor = e.Cursor
			handlers = append(handlers, func() { handle(e) })
		}
		together(handlers...)
	}
}

// verify asks at once for what an event tells of, which shows an event that came too early.
func (l *Load) verify(e check.Event) {
	switch e.Type {
	case check.MessageReceived:
		l.insist(l.collect(e.ID))
	case check.MessageSent:
		if !isFilePartner(e.Partner) { // the hub would count that as the partner's download
			l.insist(l.download(e.Partner, e.ID))
		}
	}
}

func (l *Load) followWebhook() {
	for {
		select {
		case <-l.following.Done():
			return
		case e := <-l.hooked:
			switch {
			case e.Type == check.MessageReceived:
				l.insist(l.receipt(e.Partner, e.ID))
			case e.Type == check.TransactionDone && e.ID != "":
				l.insist(l.inquire(e.ID))
			}
		}
	}
}

// Webhook receives events, and now and then is out of order.
func (l *Load) Webhook(w http.ResponseWriter, r *http.Request) {
	op := check.Op{Number: int(l.numbers.Add(1)), Kind: check.Webhook, Start: time.Now(), Status: http.StatusNoContent}
	var e check.Event
	var ending struct {
		check.Ending
		Caller string
	}
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &e) != nil || json.Unmarshal(body, &ending) != nil {
		panic(http.ErrAbortHandler) // cut in mid-request
	}
	if l.beginning.Err() == nil && rand.IntN(300) == 0 {
		op.Status = http.StatusServiceUnavailable
	}
	if e.Type == check.TransactionDone && strings.HasPrefix(r.URL.Path, endsPath) { // at any other it is a false event
		op.Ending = &ending.Ending
	} else {
		op.Events = []check.Event{e}
	}
	if ending.Caller == appName { // it may ask only about its own
		e.ID = ending.GUID
	}
	op.ID, op.End = e.ID, time.Now()
	l.record(op)
	select {
	case l.hooked <- e:
	default: // the feed's follower verifies every message's event
	}
	w.WriteHeader(op.Status)
}
