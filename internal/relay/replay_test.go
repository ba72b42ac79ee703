package relay_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

func TestAReplayFromMemoryEqualsOneFromTheStore(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		declined := relay.Outcome{Result: relay.Executed, Code: "0051", Answer: &relay.Answer{
			Status: 402, Header: relay.Header{"Link": {"</b>", "</Z\xfcrich>"}, "X-Empty": {""}}, Body: []byte("Z\xfc\x00rich"),
		}}
		sender, other := s.node(time.Hour), s.node(time.Hour)
		s.submit(sender, "bare")
		s.outcome = declined
		s.submit(sender, "declined")
		s.outcome, s.found = relay.Outcome{Reason: "broke"}, declined
		s.submit(sender, "looked-up")
		time.Sleep(2 * callTimeout)
		s.work(sender, "resolve bank")

		for _, guid := range []relay.GUID{"bare", "declined", "looked-up"} {
			want, fromMemory := s.submit(other, guid)
			if fromMemory || want.State != relay.Done || !want.Replayed {
				t.Fatalf("%s: got %+v; from memory: %t", guid, want, fromMemory)
			}
			want.Reason = "" // a final answer does not show it
			for _, ledger := range []*relay.Ledger{sender, other} {
				if got, fromMemory := s.submit(ledger, guid); !fromMemory || !reflect.DeepEqual(got, want) {
					t.Errorf("%s: got %+v with %+v, want %+v with %+v; from memory: %t", guid, got, got.Answer, want, want.Answer, fromMemory)
				}
			}
		}
	})
}

func TestARememberedAnswerIsOnlyForItsOwnRequest(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.node(time.Hour)
		s.submit(ledger, "g")
		for part, change := range map[string]func(*relay.Submission){
			"caller": func(s *relay.Submission) { s.Caller = "atm" },
			"target": func(s *relay.Submission) { s.Target = "other" },
			"method": func(s *relay.Submission) { s.Request.Method = "PUT" },
			"path":   func(s *relay.Submission) { s.Request.Path += "?urgent" },
			"body":   func(s *relay.Submission) { s.Request.Body = []byte("900") },
		} {
			submission := transfer("g")
			change(&submission)
			if got, err := ledger.Submit(t.Context(), submission); !errors.Is(err, relay.ErrConflict) || got.Answer != nil {
				t.Errorf("another %s: got %+v, %v", part, got, err)
			}
		}
		if _, fromMemory := s.submit(ledger, "g"); !fromMemory || s.calls.Load() != 1 {
			t.Errorf("%d calls; from memory: %t", s.calls.Load(), fromMemory)
		}
	})
}

func TestNoNodeRemembersAnAnswerBeyondTheRetention(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		const retention = 10 * time.Second
		sender, reader, purger := s.node(retention), s.node(retention), s.node(retention)
		nodes := map[relay.GUID]*relay.Ledger{"at-its-sender": sender, "at-another-node": reader}
		for guid := range nodes {
			s.submit(sender, guid)
		}
		time.Sleep(retention - time.Second)
		for guid, ledger := range nodes {
			s.submit(ledger, guid)
			if _, fromMemory := s.submit(ledger, guid); !fromMemory {
				t.Fatalf("%s is not remembered", guid)
			}
		}
		time.Sleep(time.Second + time.Millisecond)
		s.work(purger, "purge")
		for guid, ledger := range nodes {
			if got, _ := s.submit(ledger, guid); got.State != relay.Done || got.Replayed {
				t.Errorf("%s after its purge: got %+v", guid, got)
			}
		}
	})
}

func TestAnOperatorsPurgeClearsTheMemory(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.node(time.Hour)
		s.submit(ledger, "g")
		for _, dryRun := range []bool{true, false} {
			must(ledger.Purge(t.Context(), relay.ActionRequest{DryRun: dryRun, Intent: audit.Intent{Actor: "on-call"}}))
			if got, fromMemory := s.submit(ledger, "g"); fromMemory != dryRun || !got.Replayed {
				t.Errorf("dry run: %t: got %+v; from memory: %t", dryRun, got, fromMemory)
			}
		}
	})
}
