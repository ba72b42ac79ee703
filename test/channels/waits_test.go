package channels_test

import (
	"regexp"
	"strconv"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func pendingAnswers(h hub) {
	first := h.want(h.send("later", "later-1", "{}"), "202 PENDING E903")
	h.wantText(h.want(h.send("later", "later-1", "{}"), "202 PENDING E903 replayed").Body, first.Body)
	h.want(h.client().Get(transactions+"later-1?wait=100ms"), "200 PENDING E903")
	stored := h.want(h.client().Get(transactions+"later-1/answer"), "202 PENDING E903 replayed")
	h.wantText(stored.Body, first.Body)
	h.wantText(stored.Header.Get("Cache-Control"), "no-store")
	h.want(h.at(h.node, h.site.Token("--app", "atm")).Get(transactions+"later-1/answer"), "404")
	h.wantCalls("later-1", 1)

	h.send("mounted", "busy-1", "{}").Want(503)
	h.want(h.client().Get(transactions+"busy-1/answer"), "503 FAILED E902")
	h.operate("/transactions/busy-1/cancel", `{"reason":"paid in cash"}`).Want(200)
	h.want(h.client().Get(transactions+"busy-1/answer?wait=2m"), "410 DONE E906 replayed")
	h.wantCalls("busy-1", 1)
}

// later makes a request in the background, and returns a function that waits for its answer.
func (h hub) later(c *hubtest.Client, method, path string, headers ...string) func() hubtest.Answer {
	var answer hubtest.Answer
	failed := make(chan error, 1)
	go func() {
		var err error
		answer, err = c.Try(method, path, "", headers...)
		failed <- err
	}()
	return func() hubtest.Answer {
		h.Helper()
		if err := <-failed; err != nil {
			h.Fatal(err)
		}
		return answer
	}
}

var inFlight = regexp.MustCompile(`(?m)^waybill_http_requests_in_flight (\d+)$`)

// awaitRequests waits until a node has so many under way, beside the one that asks.
func (h hub) awaitRequests(node *hubtest.Node, want int) {
	testenv.Eventually(h.T, "the requests have arrived", func() bool {
		found := inFlight.FindStringSubmatch(h.at(node.AtAdmin(), "").Get("/metrics").Body)
		return found != nil && found[1] == strconv.Itoa(want+1)
	})
}

// waits has its waiters on another node than the call, where the store allows a second.
func waits(h hub) {
	other, calls := h.node, 2
	if h.site.Stack == hubtest.Cluster {
		other, calls = h.site.Start(), 0
	}
	leaver := h.enrol("leaver")
	pay := func(node *hubtest.Node, token, guid string) func() hubtest.Answer {
		return h.later(h.at(node, token), "POST", "/hub/relay/patient/pay", "Idempotency-Key", guid)
	}
	first, leaversFirst := pay(h.node, h.token, "held-1"), pay(h.node, leaver, "held-2")
	testenv.Eventually(h.T, "the bank has both, and the other node knows the key", func() bool {
		return len(h.bank.got("held-1")) > 0 && len(h.bank.got("held-2")) > 0 && h.at(other, leaver).Get(transactions+"held-2").Status == 200
	})
	h.want(h.at(other, h.token).Get(transactions+"held-1/answer"), "409 SENT E903")

	resend, leaversResend := pay(other, h.token, "held-1"), pay(other, leaver, "held-2")
	poll := h.later(h.at(other, h.token), "GET", transactions+"held-1?wait=2m")
	answer := h.later(h.at(other, h.token), "GET", transactions+"held-1/answer?wait=120")
	leaversPoll := h.later(h.at(other, leaver), "GET", transactions+"held-2?wait=2m")
	h.awaitRequests(other, calls+5)
	h.operate("/accounts/disable", `{"kind":"app","name":"leaver","reason":"it has left"}`).Want(200)
	h.want(leaversResend(), "401")
	h.want(leaversPoll(), "401")

	close(h.bank.release)
	h.want(leaversFirst(), "201 DONE 0000")
	body := h.want(first(), "201 DONE 0000").Body
	h.wantText(h.want(resend(), "201 DONE 0000 replayed").Body, body)
	h.wantText(h.want(answer(), "201 DONE 0000 replayed").Body, body)
	h.want(poll(), "200 DONE 0000")
	h.wantCalls("held-1", 1)

	if other != h.node {
		h.send("later", "later-2", "{}").Want(202)
		poll = h.later(h.at(other, h.token), "GET", transactions+"later-2?wait=2m")
		h.awaitRequests(other, 1)
		if exit := other.Stop(); exit != 0 {
			h.Errorf("the drain ended with exit code %d", exit)
		}
		h.want(poll(), "200 PENDING E903")
	}
}
