package client_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

func TestTheFeedIsFollowedToAnEventOrItsEnd(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, _ int) {
		io.WriteString(w, map[string]string{
			"0":  `{"events":[],"next":"20","more":true}`,
			"20": `{"events":[{"cursor":"21","type":"transaction.done"}],"next":"40","more":true}`,
			"40": `{"events":[],"next":"50"}`,
			"60": `{"events":[],"next":"60","more":true}`,
			"70": `{"events":[{"cursor":"71","type":"message.sent"}]}`,
		}[r.FormValue("after")])
	})
	for after, want := range map[wire.Cursor]struct {
		events int
		next   wire.Cursor
	}{0: {1, 40}, 40: {0, 50}, 60: {0, 60}} {
		events, next, err := hub.Feed(t.Context(), client.EventQuery{After: after}, wire.EventTransactionDone)
		if len(events) != want.events || next != want.next || err != nil {
			t.Errorf("after %d: got %v, %d, %v", after, events, next, err)
		}
	}
	// Such a hub ignores the types, and its events lack their GUIDs.
	events, next, err := hub.Feed(t.Context(), client.EventQuery{After: 70}, wire.EventTransactionDone)
	if err == nil || !strings.Contains(err.Error(), "earlier release") || events != nil || next != 70 {
		t.Errorf("got %v, %d, %v", events, next, err)
	}
}
