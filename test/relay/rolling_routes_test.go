package relay_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestARollingChangeOfRoutesKeepsEveryPromise(t *testing.T) {
	t.Parallel()
	site, bank := hubtest.NewSite(t, hubtest.Cluster), startBank(t)
	start := func(targets string, routes ...string) *stage {
		node := site.Configure("relay: {targets: {%s}}\nroutes:\n  - %s\n",
			strings.ReplaceAll(targets, "BANK", fmt.Sprintf("{%surl: %q}", patient, bank.url)), strings.Join(routes, "\n  - ")).Start()
		return &stage{T: t, node: node, bank: bank, app: node.App("mobile"), admin: node.Admin()}
	}
	of := func(s *stage, messageType string) *stage {
		typed := *s
		typed.target = messageType
		return &typed
	}
	before := start("bank: BANK",
		"{message_type: Added, partners: [globex], target: bank, path: /old}",
		"{message_type: Removed, partners: [acme, globex], target: bank, path: /old}",
		"{message_type: Moved, partners: [acme], target: bank, path: /old}",
		"{message_type: Renamed, partners: [acme], target: bank, path: /old}")
	after := start("bank: BANK, other: BANK",
		"{message_type: Added, partners: [globex, acme], target: bank, path: /new}",
		"{message_type: Removed, partners: [globex], target: bank, path: /new}",
		"{message_type: Moved, partners: [acme], target: other, path: /new}",
		"{message_type: Renamed, name: other-name, partners: [acme], target: bank, path: /new}",
		"{message_type: New, partners: [acme], target: other, path: /new}")

	paths := map[string]string{}
	for _, c := range []struct {
		through           *stage
		messageType, path string
	}{
		{after, "Added", "/new"}, {before, "Added", ""}, {after, "Removed", ""}, {before, "Removed", "/old"},
		{after, "Moved", "/new"}, {before, "Moved", "/old"}, {after, "Renamed", "/new"}, {before, "Renamed", "/old"}, {after, "New", "/new"},
	} {
		id := of(c.through, c.messageType).upload(before.guid(), order)
		paths[id] = c.path
		for _, s := range []*stage{before, after} {
			if got := s.receipt(id).Route; (got.State != "") != (c.path != "") {
				t.Errorf("%s, promised %q: a receipt says %+v", c.messageType, c.path, got)
			}
		}
	}
	if t.Failed() {
		return
	}
	for id, path := range paths {
		if path != "" {
			before.awaitReply(id)
			before.wantBank(id, 1, 1)
			before.wantText(bank.callsOf(id)[0].uri, path)
		}
	}
	for _, sink := range []string{"Added", "Removed"} {
		after.until("the route has seen all", func() bool { return after.sink(sink).Waiting == 0 })
	}
	for id, path := range paths {
		if path == "" {
			after.wantState(id, "")
		}
	}
}

func TestAPromiseIsKeptWhileAnEarlierReleaseHoldsTheSink(t *testing.T) {
	t.Parallel()
	site, bank := hubtest.NewSite(t, hubtest.Cluster), startBank(t)
	start := func(site *hubtest.Site, partner, scanner string) *stage {
		site.Configure("scan: {clamd: {address: %q}}\nrelay: {targets: {bank: {%surl: %q}}}\nroutes: [{message_type: Transfer, partners: [%s], target: bank, path: /transfers}]",
			scanner, patient, bank.url, partner)
		node := site.Start()
		return &stage{T: t, node: node, bank: bank, target: "Transfer", admin: node.Admin()}
	}
	scanner := testenv.StartClamd(t, testenv.ClamdOptions{})
	scanner.Stop()
	released := start(site.As(hubtest.Releases[0]), "globex", scanner.Address)
	s := start(site, "globex, acme", scanner.Address)
	id := s.upload(s.guid(), order)

	// The old node alone gives the verdict, and passes over its event.
	s.node.Stop()
	scanner.Start()
	released.awaitScan(id, "NO_THREATS_FOUND")
	released.until("the sink has passed the event", func() bool { return released.sink("Transfer").Waiting == 0 })
	released.wantState(id, "")
	s.node.Start()
	s.awaitReply(id)
	s.wantBank(id, 1, 1)
}

func TestAPromiseOutlastsItsRouteWhileTheScanWaits(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		bank := startBank(t)
		configure := func(scanner, route string) {
			site.Configure("scan: {clamd: {address: %q}}\nrelay: {targets: {bank: {%surl: %q}}}\nroutes: [{%s, partners: [acme], target: bank}]",
				scanner, patient, bank.url, route)
		}
		configure(testenv.FreeAddress(t), "message_type: Transfer, path: /promised, reply_type: Result")
		node := site.Start()
		s := &stage{T: t, node: node, bank: bank, target: "Transfer", app: node.App("mobile"), admin: node.Admin()}
		promised, harmful, taken := s.upload(s.guid(), order), s.upload(s.guid(), infected), s.upload(s.guid(), order)
		s.target = "Order"
		added := s.upload(s.guid(), order)
		s.target = "bank"
		s.want(s.send(taken), "201 DONE 0000")

		configure(testenv.SharedClamd(t).Address, "message_type: Order, path: /added")
		node.Restart()
		for id, path := range map[string]string{promised: "/promised", added: "/added"} {
			s.awaitScan(id, "NO_THREATS_FOUND")
			if s.receipt(id).Route.State == "" {
				t.Fatalf("the message for %s has no route", path)
			}
			s.awaitReply(id)
			s.wantText(bank.callsOf(id)[0].uri, path)
		}
		s.until("the message that cannot be sent is shown", func() bool { return s.receipt(taken).Route.Code == "E904" })
		s.wantText(node.Operate("outbox", "status").Stdout, taken)
		s.awaitScan(harmful, "THREATS_FOUND")
		s.wantBank(harmful, 0, 0)
		s.wantBank(taken, 1, 1)
	})
}

func TestARouteKeepsTheParametersOfTheMediaType(t *testing.T) {
	t.Parallel()
	s := setUp(t, hubtest.NewSite(t, hubtest.Embedded), "", patient)[0]
	const sent, answered = "text/csv; charset=windows-1252", `multipart/related; boundary="a b"`
	id := s.guid(reply{header: http.Header{"Content-Type": {answered}}, body: "parts"})
	s.acme().Upload(id, "M\xfcller", "message-type", s.target, "Content-Type", sent).Want(201)
	s.wantHeader(s.awaitReply(id), "Content-Type", answered)
	if got := s.bank.callsOf(id)[0].header.Get("Content-Type"); got != sent {
		t.Errorf("the bank got %q", got)
	}
}
