package load

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

// cardStory calls the target that defers, reverses and lets FAILED calls expire.
// An operator watches some of the calls.
func (l *Load) cardStory(d dice) {
	guid, relay, watched := d.id(), l.relay, d.percent(40)
	if d.percent(20) {
		relay = l.relayLater
	}
	lag := time.Duration(d.IntN(400)-50) * time.Millisecond
	together(
		func() { relay(d, cardTarget, guid) },
		func() {
			if watched {
				l.reverseIfUnknown(guid, lag)
			}
		})
}

// reverseIfUnknown asks for a reversal at about resolve_after, and so races the lookup and the hub's own.
func (l *Load) reverseIfUnknown(guid string, lag time.Duration) {
	if !sleep(l.beginning, 2*time.Second) {
		return
	}
	var t check.Transaction
	a := l.exchange(l.life, l.inquire(guid))
	if a.Status == http.StatusOK && json.Unmarshal(a.body, &t) == nil && t.State == check.Unknown && sleep(l.life, time.Until(t.ResolveAfter)+lag) {
		l.once(l.reverse(guid))
	}
}

func (l *Load) reverse(guid string) request {
	return l.order(check.Reverse, guid, "/transactions/"+guid+"/reverse", `{"reason":"the customer has left"}`)
}
