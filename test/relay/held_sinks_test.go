package relay_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/waybill/waybill/test/hubtest"
)

const (
	outboxPath = "/api/admin/v1/outbox"
	oldSecret  = "whsec_YSBzZWNyZXQgdGhhdCBpcyBvbiBpdHMgd2F5IG91dA=="
)

// startVerifier answers 400 to an event that is not signed with the secret, and counts the others.
func startVerifier(t *testing.T, secret string) (url string, taken *atomic.Int64) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	taken = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err != nil || verifier.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		taken.Add(1)
	}))
	t.Cleanup(server.Close)
	return server.URL, taken
}

type parkedPage struct {
	Parked []struct{ Event struct{ Cursor string } }
	Total  int
	Next   string
}

func TestAWrongSecretHoldsTheSinkUntilBothAreGiven(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		const events, config = 8, "events: {webhooks: [{name: ahead, url: %q, secret: %s}, {name: behind, url: %q}]}"
		ahead, aheadTook := startVerifier(t, hookSecret)
		behind, behindTook := startVerifier(t, oldSecret)
		site.Env = append(site.Env, "WAYBILL_EVENTS_WEBHOOKS_1_SECRET="+oldSecret)
		node := site.Configure(config, ahead, oldSecret, behind).Start()
		s := &stage{T: t, node: node, admin: node.Admin()}
		for range events {
			s.acme().Upload(hubtest.NewID(), order).Want(201)
		}
		s.until("the sink is held, or has parked all", func() bool { got := s.sink("ahead"); return got.Fault != "" || got.Parked == events })
		if got := s.sink("ahead"); got.Parked != 3 || got.Waiting != events-3 || !strings.Contains(got.Fault, "the same secret") {
			t.Fatalf("got %+v", got)
		}
		s.wantText(node.Log(), `a sink is held up" sink=ahead`)
		first := hubtest.JSON[parkedPage](s.admin.Get(outboxPath + "/parked?size=2").Want(200))
		second := hubtest.JSON[parkedPage](s.admin.Get(outboxPath + "/parked?size=1&after=" + first.Next).Want(200))
		if len(first.Parked) != 2 || first.Total != 3 || len(second.Parked) != 1 || second.Next != "" {
			t.Fatalf("the pages are %+v and %+v", first, second)
		}
		s.wantText(s.operate("outbox", "list", "--sink", "ahead"), "400 Bad Request")
		s.admin.Get(outboxPath + "/parked?after=x").Want(400)
		s.admin.Get(outboxPath + "/parked?sink=none").Want(404)
		s.until("the other sink has its events", func() bool { return s.sink("behind").Waiting == 0 })

		node.Stop()
		site.Env = append(site.Env, "WAYBILL_EVENTS_WEBHOOKS_1_SECRET="+hookSecret+","+oldSecret)
		site.Configure(config, ahead, "["+hookSecret+", "+oldSecret+"]", behind)
		node.Start()
		s.acme().Upload(hubtest.NewID(), order).Want(201)
		dropped := second.Parked[0].Event.Cursor
		s.wantText(s.operate("outbox", "drop", "ahead", "--cursor", dropped), "dropped")
		if result := node.Operate("outbox", "retry", "ahead", "--cursor", first.Parked[0].Event.Cursor, "--cursor", dropped); result.ExitCode != 1 ||
			!strings.Contains(result.Stdout, "will be sent again") || !strings.Contains(result.Stdout, "not parked") {
			t.Errorf("want a result for each, got %s", result)
		}
		if result := node.Operate("outbox", "drop", "ahead", "--cursor", ""); result.ExitCode != 2 {
			t.Errorf("an empty cursor: %s", result)
		}
		s.admin.Do("POST", outboxPath+"/parked/drop", `{"events":[]}`).Want(400)
		s.until("both sinks have their events", func() bool {
			return s.sink("ahead") == sink{Name: "ahead", Configured: true, Parked: 1} && aheadTook.Load() == events-1 && behindTook.Load() == events+1
		})
	})
}

func TestAnOperatorParksTheEventThatHoldsASinkUp(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		poison, later := hubtest.NewID(), hubtest.NewID()
		hook := startEndpoint(t, map[string][]int{poison: slices.Repeat([]int{500}, 1000)})
		node := site.Configure("events: {webhooks: [{name: hook, url: %q, secret: %s}]}", hook.url, hookSecret).Start()
		s := &stage{T: t, node: node, admin: node.Admin()}
		s.refused("not held up", "outbox", "park", "hook")
		for _, id := range []string{poison, later} {
			s.acme().Upload(id, order).Want(201)
		}
		var held struct{ Cursor, MessageID string }
		awaitHeld := func() {
			s.until("the sink is held", func() bool {
				held = hubtest.JSON[struct {
					Sinks []struct {
						HeldBy struct{ Cursor, MessageID string }
					}
				}](s.admin.Get(outboxPath).Want(200)).Sinks[0].HeldBy
				return held.MessageID == poison
			})
		}
		park := func(cursor string) hubtest.Answer {
			return s.admin.Do("POST", outboxPath+"/park", fmt.Sprintf(`{"sink":"hook","cursor":%q}`, cursor))
		}
		awaitHeld()
		park("999999").Want(409)
		s.wantText(s.operate("outbox", "park", "hook", "--reason", "it crashes on it"), poison)
		park(held.Cursor).Want(409)
		s.wantAudit("hook", "outbox.park", "it crashes on it")
		hook.await(s, later)

		// Its retry holds the sink up in the same way.
		s.operate("outbox", "retry", "hook")
		awaitHeld()
		park(held.Cursor).Want(200)
		s.operate("outbox", "drop", "hook", "--reason", "given up")
		type step struct{ Outcome, Reason string }
		steps := hubtest.JSON[struct{ ParkedSteps []step }](s.admin.Get("/api/admin/v1/messages/" + poison).Want(200)).ParkedSteps
		if len(steps) != 3 || !strings.Contains(steps[0].Reason, "answered 500") || steps[1].Outcome != "parked" || steps[2] != (step{"dropped", "given up"}) {
			t.Errorf("the steps are %+v", steps)
		}
	})
}
