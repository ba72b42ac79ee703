package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

const wrongDigest = "sha-256=:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=:" // that of no bytes

func TestWhatCallersSayAboutTheirBytes(t *testing.T) {
	onBoth(t,
		scene{"a form's boundary is no part of the request", patient + throttles + `keep_request: false,`, resentForms},
		scene{"a part of a body, or a damaged one, is not sent", patient + throttles, flawedBodies},
		scene{"a conflict advises to ask first", patient, conflictAdvice},
	)
}

func (s *stage) sendForm(guid, boundary string, parts ...string) hubtest.Answer {
	s.Helper()
	var body strings.Builder
	for _, part := range parts {
		fmt.Fprintf(&body, "--%s\r\n%s\r\n", boundary, part)
	}
	return s.sendBody(guid, body.String()+"--"+boundary+"--\r\n", "Content-Type", "multipart/form-data; boundary="+boundary)
}

func formPart(value string) string {
	return "Content-Disposition: form-data; name=\"a\"\r\n\r\n" + value
}

func resentForms(s *stage) {
	guid, one, two := s.guid(throttled), formPart("100"), formPart("acme")
	s.want(s.sendForm(guid, "first", one, two), "503 FAILED E902")
	s.want(s.sendForm(guid, "second", one, two), "201 DONE 0000")
	for _, boundary := range []string{"first", "second", "first-and-more", "fir"} {
		s.wantHeader(s.want(s.sendForm(guid, boundary, one, two), "201 DONE 0000"), "Idempotent-Replayed", "true")
	}
	s.want(s.sendForm(guid, "third", formPart("200"), two), "422 E904")
	s.want(s.sendForm(guid, "third", one+"\r\n--first\r\n"+two), "422 E904") // one part that holds the old delimiter
	s.wantBank(guid, 2, 1)
	sent := s.bank.callsOf(guid)[1]
	_, boundary, _ := strings.Cut(sent.header.Get("Content-Type"), "boundary=")
	s.wantText(sent.body, "--"+boundary+"\r\n"+one)
}

func flawedBodies(s *stage) {
	for _, flaw := range [][]string{{"Content-Range", "bytes 20-33/34"}, {"Content-Digest", wrongDigest}} {
		guid := s.guid(throttled)
		s.wantText(s.send(guid, flaw...).Want(400).Body, flaw[0])
		s.send(guid, append(flaw, "Prefer", "respond-async")...).Want(400)
		s.wantState(guid, "")
		s.want(s.send(guid), "503 FAILED E902")
		s.send(guid, flaw...).Want(400)
		s.want(s.send(guid, "Content-Range", "bytes 0-13/14"), "201 DONE 0000")
		s.wantBank(guid, 2, 1)
	}
}

func conflictAdvice(s *stage) {
	guid := s.guid()
	s.want(s.send(guid), "201 DONE 0000")
	s.wantText(s.want(s.sendBody(guid, "{}"), "422 E904").Body, "ask for its state at /api/relay/v1/transactions/"+guid)
}

func TestWhatTheFirstReleaseTookIsReplayed(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s := setUp(t, site.As(hubtest.Releases[0]), "", patient)[0]
		form, tail := s.guid(), s.guid()
		s.want(s.sendForm(form, "first", formPart("100")), "201 DONE 0000")
		s.want(s.send(tail, "Content-Range", "bytes 20-33/34"), "201 DONE 0000")
		s.node.Stop()
		s.node.Site = site
		s.node.Start()
		s.want(s.sendForm(form, "second", formPart("100")), "201 DONE 0000")
		s.want(s.send(tail, "Content-Range", "bytes 20-33/34"), "201 DONE 0000")
		s.wantBank(form, 1, 1)
		s.wantBank(tail, 1, 1)
	})
}

func TestARoutesPathIsEscapedAndItsHeadersAreFilledIn(t *testing.T) {
	t.Parallel()
	s := &stage{T: t, bank: startBank(t), target: "bank"}
	s.node = hubtest.NewSite(t, hubtest.Embedded).Configure(`
relay: {targets: {bank: {url: %q, timeout: 90s, pass_reads: true, headers: {X-Ref: "{caller}/{guid}", X-When: "{now}"}}}}
routes: [{message_type: bank, partners: [acme], target: bank, path: /überweisung}]`, s.bank.url).Start()
	s.app, s.admin = s.node.App("mobile"), s.node.Admin()
	s.wantText(s.node.Log(), "{now} is sent as that text")

	id := s.upload(s.guid(), order)
	s.await(id, "DONE")
	if sent := s.bank.callsOf(id)[0]; sent.uri != "/%C3%BCberweisung" || sent.header.Get("X-Ref") != "route:bank/"+id {
		t.Errorf("the bank got %+v", sent)
	}
	s.app.Get(s.path(), "X-Ref", "forged").Want(201)
	if got := s.bank.callsOf("")[0].header["X-Ref"]; got != nil {
		t.Errorf("a passed read came with X-Ref: %s", got)
	}
}

func TestARoutesPathThatCannotBeSentStopsTheStart(t *testing.T) {
	t.Parallel()
	result := hubtest.NewSite(t, hubtest.Embedded).Configure(`
relay: {targets: {bank: {url: %q}}}
routes: [{message_type: Order, partners: [acme], target: bank, path: "/a/./b"}]`, startBank(t).url).Run("doctor")
	if result.ExitCode == 0 || !strings.Contains(result.String(), "routes[0].path") {
		t.Errorf("got %s", result)
	}
}
