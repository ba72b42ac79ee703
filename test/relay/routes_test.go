package relay_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	order    = "<transfer><amount>100</amount></transfer>"
	infected = "<transfer>" + testenv.MalwareMarker + "</transfer>"
)

type receipt struct {
	ScanStatus string
	Route      struct{ State, Code, ReplyMessageID, Detail string }
}

func (s *stage) acme() *hubtest.Client { return s.node.Partner("acme").In(s) }

// upload sends acme's message down the stage's route, and returns its id.
func (s *stage) upload(id, body string) string {
	s.Helper()
	s.acme().Upload(id, body, "message-type", s.target).Want(201)
	return id
}

func (s *stage) receipt(id string) receipt {
	s.Helper()
	return hubtest.JSON[receipt](s.acme().Get("/api/partner/v4/messages/" + id + "/status").Want(200))
}

func (s *stage) awaitScan(id, status string) {
	s.Helper()
	s.until(id+" is "+status, func() bool { return s.receipt(id).ScanStatus == status })
}

// awaitReply downloads the reply that the receipt names, and checks its metadata.
func (s *stage) awaitReply(id string) hubtest.Answer {
	s.Helper()
	var got receipt
	s.until(id+" is replied to", func() bool {
		got = s.receipt(id)
		return got.Route.ReplyMessageID != ""
	})
	reply := s.acme().Get("/api/partner/v4/messages/" + got.Route.ReplyMessageID).Want(200)
	text, err := base64.StdEncoding.DecodeString(reply.Header.Get("mes-metadata"))
	if err != nil {
		s.Fatal(err)
	}
	if metadata := decode[map[string]string](s, string(text)); got.Route.State != "DONE" || metadata["inReplyTo"] != id || metadata["code"] != got.Route.Code {
		s.Errorf("the receipt says %+v, and the reply %v", got, metadata)
	}
	return reply
}

// awaitRouted returns when the route has seen every event so far.
func (s *stage) awaitRouted() {
	s.Helper()
	s.awaitReply(s.upload(s.guid(), order))
}

func TestRoutes(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		// With the gate open, a message can be found infected after its route has taken it.
		config := "exchange: {media_types: [application/xml]}\nscan: {enabled: false, clamd: {address: '" + testenv.SharedClamd(t).Address + "'}}"
		play(t, site, config,
			scene{"a message is sent once and replied to", patient, routedOnce},
			scene{"every kind of answer becomes a reply", patient, routedAnswers},
			scene{"only named partners and types are sent", patient, unnamedPartner},
			scene{"a revoked message is cancelled", patient, revokedMessage},
			scene{"an erased message is cancelled", patient, erasedBeforeItIsSent},
			scene{"an erasure leaves what the backend has to finish", patient, erasedWhileTheBackendHasIt},
			scene{"a stuck route shows, and a cancel is replied to", patient + throttles + `max_attempts: 1,`, stuckRoute},
			scene{"a settlement is replied to", patient, settledRoute},
			scene{"a message must hold its id where the backend reads it", patient + `guid_field: guid,`, routedGUIDField},
			scene{"an id that a caller has used is not sent", patient, takenID},
		)
	})
}

func routedOnce(s *stage) {
	id := s.guid()
	s.upload(strings.ToUpper(id), order)
	reply := s.awaitReply(id)
	s.wantText(reply.Body, receiptOf(id))
	s.wantHeader(reply, "Content-Type", "application/json")
	s.wantText(s.acme().Get("/api/partner/v4/messages?topicName=results").Want(200).Body, s.receipt(id).Route.ReplyMessageID)
	s.node.Partner("globex").In(s).Get(reply.Request.URL.Path).Want(404)

	got := s.bank.callsOf(id)[0]
	if got.method != "POST" || got.uri != "/transfers" || got.body != order ||
		got.header.Get("Waybill-Partner") != "acme" || got.header.Get("Content-Type") != "application/xml" {
		s.Errorf("the bank got %+v", got)
	}
	s.wantText(s.row(id).Caller, "route:"+s.target)
	s.upload(id, order)
	s.want(s.send(id), "422 E904")
	s.awaitRouted()
	s.wantBank(id, 1, 1)
}

func routedAnswers(s *stage) {
	for _, c := range []struct {
		answer                  reply
		code, contentType, body string
	}{
		{reply{status: 402, body: "<no/>", header: http.Header{"Content-Type": {"application/xml"}}}, "B200", "application/xml", "<no/>"},
		{reply{status: 500, body: "\x00\xff", header: http.Header{"Content-Type": nil}}, "E500", "application/octet-stream", "\x00\xff"},
		{reply{status: 204}, "0000", "application/json", ""},
		{reply{status: 200, body: strings.Repeat("x", 1<<20+1)}, "0000", "application/problem+json", "too large"},
	} {
		id := s.upload(s.guid(c.answer), order)
		reply := s.awaitReply(id)
		s.wantHeader(reply, "Content-Type", c.contentType)
		s.wantText(reply.Body, c.body)
		s.wantText(s.receipt(id).Route.Code, c.code)
	}
}

func unnamedPartner(s *stage) {
	stranger, otherType := s.guid(), s.guid()
	s.node.Partner("globex").In(s).Upload(stranger, order, "message-type", s.target).Want(201)
	s.acme().Upload(otherType, order).Want(201)
	s.awaitRouted()
	for _, id := range []string{stranger, otherType} {
		s.wantState(id, "")
		s.wantBank(id, 0, 0)
	}
}

func revokedMessage(s *stage) {
	s.pause()
	id := s.upload(s.guid(), infected)
	s.await(id, "RECEIVED")
	s.operate("messages", "rescan", id)
	s.awaitScan(id, "THREATS_FOUND")
	s.resume()
	s.wantText(s.awaitReply(id).Body, `"code":"E906"`)
	s.wantBank(id, 0, 0)
}

func stuckRoute(s *stage) {
	cancelled, resent := s.upload(s.guid(throttled), order), s.upload(s.guid(throttled), order)
	s.await(cancelled, "FAILED")
	s.await(resent, "FAILED")
	if got := s.receipt(cancelled).Route; got.State != "FAILED" || got.Code != "E902" || got.Detail == "" || got.ReplyMessageID != "" {
		s.Errorf("the receipt says %+v", got)
	}
	s.admin.Do("POST", transactionPath(cancelled)+"/cancel", `{"reason":"for insiders"}`).Want(200)
	reply := s.awaitReply(cancelled)
	if s.wantHeader(reply, "Content-Type", "application/problem+json"); strings.Contains(reply.Body, "insiders") {
		s.Errorf("the partner is told the operator's reason: %s", reply.Body)
	}
	s.wantBank(cancelled, 1, 0)

	s.admin.Do("POST", "/api/admin/v1/ledger/reprocess", `{"guid":"`+resent+`"}`).Want(200)
	s.wantText(s.awaitReply(resent).Body, receiptOf(resent))
	s.wantText(s.bank.callsOf(resent)[1].body, order)
}

func settledRoute(s *stage) {
	id := s.upload(s.guid(executedUnanswered), order)
	s.await(id, "UNKNOWN")
	s.wantText(s.receipt(id).Route.Code, "E901")
	s.admin.Do("POST", "/api/admin/v1/ledger/settle",
		`{"reason":"statement","findings":[{"guid":"`+id+`","outcome":"done","status":200,"body":"<booked/>"}]}`).Want(200)
	s.wantText(s.awaitReply(id).Body, "<booked/>")
	s.wantBank(id, 1, 1)
}

func routedGUIDField(s *stage) {
	right, wrong := s.guid(), s.guid()
	s.upload(right, "<t><guid>"+right+"</guid></t>")
	s.upload(wrong, "<t><guid>"+right+"</guid></t>")
	s.wantText(s.awaitReply(right).Body, receiptOf(right))
	s.wantText(s.awaitReply(wrong).Body, "E906")
	s.wantBank(wrong, 0, 0)
}

func takenID(s *stage) {
	id := s.guid()
	s.want(s.send(id), "201 DONE 0000")
	s.upload(id, order)
	s.awaitRouted()
	if got := s.receipt(id).Route; got.Code != "E904" || got.ReplyMessageID != "" {
		s.Errorf("the receipt says %+v", got)
	}
	s.wantText(s.admin.Get("/api/admin/v1/outbox").Want(200).Body, id)
	s.wantBank(id, 1, 1)
}

func TestANewRouteSendsNoOldMessages(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		before, old := site.Start(), hubtest.NewID()
		before.Partner("acme").Upload(old, order, "message-type", "bank0").Want(201)
		before.Kill()

		s := setUp(t, site, "", patient)[0]
		s.upload(old, order) // the partner's retry is no new message either
		s.awaitRouted()
		s.wantState(old, "")
		s.wantBank(old, 0, 0)
	})
}

// replyStore returns a way to keep the hub from storing messages for partners.
func replyStore(t *testing.T, site *hubtest.Site) (fail, heal func()) {
	if site.Stack == hubtest.Cluster {
		var proxy *testenv.Proxy
		proxy, site.S3Endpoint = behindProxy(t, site.S3Endpoint)
		return proxy.Refuse, proxy.Heal
	}
	folder, aside := filepath.Join(site.Data, "payloads", "internal"), filepath.Join(site.Dir, "aside")
	move := func(from, to string) func() {
		return func() {
			if err := os.Rename(from, to); err != nil {
				t.Fatal(err)
			}
		}
	}
	return move(folder, aside), move(aside, folder)
}

func TestARouteSurvivesAKillBetweenAnyTwoSteps(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		const scanLimit = 100_000
		scanner := testenv.StartProxy(t, testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: scanLimit}).Address)
		failReplies, healReplies := replyStore(t, site)
		stages := setUp(t, site, "scan: {clamd: {address: '"+scanner.Addr+"'}}", patient, `timeout: 3s, max_processing: 1s, `+lookup)
		s, hurried := stages[0], stages[1]
		answer := make(gate)

		t.Log("stored, and not scanned")
		s.pause()
		hurried.pause()
		scanner.Refuse()
		clean, cut := s.upload(s.guid(reply{after: answer}), order), hurried.upload(hurried.guid(reply{after: make(gate)}), order)
		harmful, unscannable := s.upload(s.guid(), infected), s.upload(s.guid(), "<t>"+strings.Repeat("x", 2*scanLimit)+"</t>")
		s.awaitScan(clean, "SCAN_PENDING")
		s.node.Kill()
		scanner.Heal()
		s.node.Start()

		t.Log("scanned, and not sent")
		s.awaitScan(clean, "NO_THREATS_FOUND")
		s.await(clean, "RECEIVED")
		s.node.Restart()

		t.Log("executed, and not answered")
		hurried.resume()
		hurried.awaitCall(cut)
		s.node.Restart()
		hurried.wantText(hurried.awaitReply(cut).Body, receiptOf(cut))
		hurried.wantBank(cut, 1, 1)

		t.Log("answered, and not replied to")
		s.resume()
		s.awaitCall(clean)
		failReplies()
		close(answer)
		if row := s.await(clean, "DONE"); row.Reply != "PENDING" {
			t.Fatalf("the reply was not held: %+v", row)
		}
		s.node.Kill()
		healReplies()
		s.node.Start()
		s.wantText(s.awaitReply(clean).Body, receiptOf(clean))
		s.wantBank(clean, 1, 1)
		if replies := s.acme().Get("/api/partner/v4/messages").Want(200).Body; strings.Count(replies, `"messageId"`) != 2 {
			t.Errorf("want two replies, got %s", replies)
		}

		t.Log("what the gate holds is not sent, until an operator releases it")
		s.awaitScan(harmful, "THREATS_FOUND")
		s.awaitScan(unscannable, "SCAN_FAILED")
		s.awaitRouted()
		s.wantState(unscannable, "")
		s.operate("messages", "release", unscannable, "--reason", "checked elsewhere")
		s.awaitReply(unscannable)
		s.wantState(harmful, "")
		s.wantBank(harmful, 0, 0)
	})
}
