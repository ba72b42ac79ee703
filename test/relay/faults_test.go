package relay_test

import (
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestAKillInMidCallExecutesNothingTwice(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		stages := setUp(t, site, "", `timeout: 4s, max_processing: 1s, `+lookup, patient)
		s, queue := stages[0], stages[1]
		odd := reply{status: 201, body: "Z\xfc\x00rich", header: http.Header{"Link": {"</b>", "</Z\xfcrich>"}}}
		done, waiting := queue.guid(odd), queue.guid()
		queue.want(queue.send(done), "201 DONE 0000")
		queue.pause()
		queue.want(queue.sendAsync(waiting), "202 RECEIVED E903")

		never := make(gate)
		executed, dropped, async := s.guid(reply{after: never}), s.guid(reply{ignore: true, after: never}), s.guid(reply{after: never})
		s.sendAside(executed)
		s.sendAside(dropped)
		s.want(s.sendAsync(async), "202 RECEIVED E903")
		s.until("all three are at the bank", func() bool { return s.bank.guids() == 3 })
		s.node.Restart()

		s.wantHeader(s.want(s.insist(executed), "200 DONE 0000"), "Waybill-Settled-By", "lookup")
		s.wantBank(executed, 1, 1)
		s.insist(dropped)
		s.wantBank(dropped, 2, 1)
		s.await(async, "DONE")
		s.wantBank(async, 1, 1)

		replay := queue.want(queue.send(done), "201 DONE 0000")
		queue.wantText(replay.Body, odd.body)
		queue.wantHeader(replay, "Link", "</b>|</Z\xfcrich>")
		queue.wantState(waiting, "RECEIVED") // the pause has outlived the node
		queue.resume()
		queue.await(waiting, "DONE")
		queue.wantBank(waiting, 1, 1)
	})
}

func TestAShutdownRecordsTheCallsInFlight(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s, hold := setUp(t, site, "", patient)[0], make(gate)
		partner, polled := s.node.Partner("acme"), make(chan error, 1)
		go func() {
			_, err := partner.Try("GET", "/api/partner/v4/messages?wait=60s", "")
			polled <- err
		}()
		s.until("the poll waits", func() bool {
			return strings.Contains(s.node.With("").Get("/metrics").Body, "\nwaybill_http_requests_in_flight 2\n") // with this request
		})
		guid, async := s.guid(reply{after: hold}), s.guid(reply{after: hold})
		answer := s.sendAside(guid)
		s.want(s.sendAsync(async), "202 RECEIVED E903")
		s.until("both are at the bank", func() bool { return s.bank.guids() == 2 })

		s.node.Signal(syscall.SIGTERM)
		if err := <-polled; err != nil { // while the bank still holds the calls
			t.Errorf("the poll broke off: %v", err)
		}
		close(hold)
		s.want(<-answer, "201 DONE 0000")
		if code := s.node.Wait(); code != 0 {
			t.Errorf("exit %d", code)
		}
		s.node.Start()
		s.want(s.send(guid), "201 DONE 0000")
		s.want(s.send(async), "201 DONE 0000")
	})
}

// behindProxy returns a proxy for a server's URL, and the URL that leads through it.
func behindProxy(t *testing.T, server string) (*testenv.Proxy, string) {
	parsed, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	proxy := testenv.StartProxy(t, parsed.Host)
	return proxy, testenv.WithAddress(server, proxy.Addr)
}

func TestWithoutTheLedgerNothingIsSentAndNoOutcomeIsLost(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Cluster)
	var database *testenv.Proxy
	database, site.DatabaseURL = behindProxy(t, site.DatabaseURL)
	s, hold := setUp(t, site, "", patient)[0], make(gate)
	done, inFlight, fresh := s.guid(), s.guid(reply{after: hold}), s.guid()
	s.want(s.send(done), "201 DONE 0000")
	answer := s.sendAside(inFlight)
	s.awaitCall(inFlight)

	database.Refuse()
	close(hold)
	s.want(<-answer, "504 UNKNOWN E901")
	wantNoLedger := func() {
		t.Helper()
		for _, answer := range []hubtest.Answer{s.send(fresh), s.sendAsync(fresh), s.send(inFlight), s.app.Get("/api/relay/v1/transactions/" + done)} {
			s.wantProblem(answer, "503 E905", true)
		}
		if answer := s.send(done); answer.Status != 201 { // the node may still remember it
			s.want(answer, "503 E905")
		}
	}
	wantNoLedger()
	s.until("the node cannot tell whether a token is revoked", func() bool { return s.app.Get("/api/admin/v1/outbox").Status == 503 })
	wantNoLedger()
	s.wantBank(fresh, 0, 0)

	database.Heal()
	s.want(s.insist(inFlight), "201 DONE 0000")
	s.want(s.insist(fresh), "201 DONE 0000")
	s.wantBank(inFlight, 1, 1)
}

func TestNodesShareTheLedgerAndTheSwitches(t *testing.T) {
	t.Parallel()
	s := setUp(t, hubtest.NewSite(t, hubtest.Cluster), "", patient)[0]
	second := *s
	second.app = s.node.Site.Start().App("mobile")

	guid := s.guid()
	var resends []<-chan hubtest.Answer
	for range 25 {
		resends = append(resends, s.sendAside(guid), second.sendAside(guid))
	}
	for _, resend := range resends {
		if answer := <-resend; standing(answer) != "409 SENT E903" {
			s.want(answer, "201 DONE 0000")
		}
	}
	s.wantBank(guid, 1, 1)

	s.pause()
	second.wantHeldBack("paused")
	var queued []string
	for range 20 {
		queued = append(queued, s.guid())
		second.want(second.sendAsync(queued[len(queued)-1]), "202 RECEIVED E903")
	}
	s.resume() // both nodes' workers now go for the same rows
	for _, guid := range queued {
		s.await(guid, "DONE")
		s.wantBank(guid, 1, 1)
	}

	s.admin.Do("POST", "/api/admin/v1/tokens/revoke", `{"kind":"app","name":"mobile"}`).Want(200)
	second.send(guid).Want(401)
}
