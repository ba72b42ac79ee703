package adminclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

// standIn plays a hub, and tells handle which call it is, from 1.
func standIn(t *testing.T, options client.Options, handle func(w http.ResponseWriter, r *http.Request, call int)) (*Client, *atomic.Int32) {
	t.Helper()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, int(calls.Add(1))) }))
	t.Cleanup(server.Close)
	options.URL, options.Token = server.URL, "token"
	hub, err := client.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return &Client{hub}, &calls
}

func TestAnActionIsNeverRepeated(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{Retries: 5}, func(w http.ResponseWriter, _ *http.Request, call int) {
		if call > 1 {
			panic(http.ErrAbortHandler)
		}
		json.NewEncoder(w).Encode(admin.Changes{Changes: []relay.Change{{GUID: "first"}}, Next: 7}) //nolint:errcheck // the caller sees a failure
	})
	done, err := hub.DoPages(t.Context(), admin.Reprocess, &admin.LedgerRequest{})
	if err == nil || !strings.Contains(err.Error(), "may have taken effect") || calls.Load() != 2 || len(done.Changes) != 1 {
		t.Errorf("%v after %d calls, with %v", err, calls.Load(), done)
	}
}

func TestAListIsFollowedAcrossPages(t *testing.T) {
	t.Parallel()
	const total = 2000
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, _ int) {
		size, _ := strconv.Atoi(r.FormValue("size"))
		seq, _ := strconv.ParseInt(r.FormValue("before"), 10, 64)
		if seq == 0 {
			seq = total + 1
		}
		var page admin.AuditList
		for seq > 1 && len(page.Entries) < min(size, admin.MaxPage) {
			seq--
			page.Entries = append(page.Entries, audit.Entry{Seq: seq})
		}
		if len(page.Entries) == size {
			page.Next = seq
		}
		json.NewEncoder(w).Encode(page) //nolint:errcheck // the caller sees a failure
	})
	for limit, want := range map[int]string{0: "2000 to 1, next 0", 1: "1 to 2000, next 2000", 1500: "1500 to 501, next 501", 2000: "2000 to 1, next 0"} {
		list, err := hub.Audit(t.Context(), admin.AuditQuery{Page: admin.Page{Size: limit}})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%d to %d, next %d", len(list.Entries), list.Entries[len(list.Entries)-1].Seq, list.Next); got != want {
			t.Errorf("limit %d: got %s, want %s", limit, got, want)
		}
	}
}
