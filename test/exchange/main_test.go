// Package exchange_test checks the exchange on the built binary.
package exchange_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	p3    = "/api/partner/v3/messages"
	p4    = "/api/partner/v4/messages"
	i3    = "/api/internal/v3/messages"
	feed  = "/api/internal/v3/events"
	admin = "/api/admin/v1"

	inRead   = "waybill_@b2bmessagein_#read"
	inWrite  = "waybill_@b2bmessagein_#write"
	outRead  = "waybill_@b2bmessageout_#read"
	outWrite = "waybill_@b2bmessageout_#write"

	kib = 1 << 10
	mib = 1 << 20
)

// hub is a node with an issuer of the test's own, which signs any token at once.
type hub struct {
	*hubtest.Node
	issuer *authtest.Issuer
	t      *testing.T
}

func start(t *testing.T, site *hubtest.Site, yaml string, args ...any) hub {
	t.Helper()
	h := hub{issuer: authtest.NewIssuer(t), t: t}
	h.configure(site, yaml, args...)
	h.Node = site.Start()
	return h
}

func (h hub) configure(site *hubtest.Site, yaml string, args ...any) {
	site.Configure("auth: {local: {enabled: true}, issuers: [{issuer: %q, contexts: [SYS, B2B]}]}\n%s\n", h.issuer.URL, fmt.Sprintf(yaml, args...))
}

// restartWith kills the node and starts it with another config.
func (h hub) restartWith(yaml string, args ...any) {
	h.t.Helper()
	h.configure(h.Site, yaml, args...)
	h.Restart()
}

type scenario struct {
	name string
	run  func(*testing.T, hub)
}

// play runs scenarios in turn, to share one node between them.
func (h hub) play(scenarios ...scenario) {
	for _, s := range scenarios {
		h.t.Run(s.name, func(t *testing.T) { s.run(t, hub{h.Node, h.issuer, t}) })
	}
}

func (h hub) holder(claims authtest.Claims) *hubtest.Client {
	return h.With(h.issuer.Mint(claims)).In(h.t)
}

func (h hub) partnerWith(id string, roles ...string) *hubtest.Client {
	c := h.holder(authtest.Claims{"ctx": "B2B", "bproles": map[string][]string{id: roles}})
	c.BpID = id
	return c
}

// newPartner returns a partner that has no messages yet.
func (h hub) newPartner() *hubtest.Client {
	return h.partnerWith("bp-"+hubtest.NewID()[:8], inWrite, outRead)
}

func (h hub) user(roles ...string) *hubtest.Client {
	return h.holder(authtest.Claims{"userroles": roles})
}

func (h hub) app() *hubtest.Client      { return h.user(inRead, outWrite) }
func (h hub) operator() *hubtest.Client { return h.user("waybill_@admin") }

// upload stores a new inbound message and returns its id.
func upload(partner *hubtest.Client, body string, headers ...string) string {
	id := hubtest.NewID()
	partner.Upload(id, body, headers...).Want(201)
	return id
}

// publish stores a new outbound message and returns its id.
func publish(app, to *hubtest.Client, body string, headers ...string) string {
	id := hubtest.NewID()
	app.Publish(to.BpID, id, body, headers...).Want(201)
	return id
}

func uploadV3(partner *hubtest.Client, id, body string, headers ...string) hubtest.Answer {
	return partner.Do("PUT", p3+"/"+id, body, append([]string{"message-type", "Order", "Content-Type", "application/xml"}, headers...)...)
}

type problem struct {
	Title, Detail, Instance, Code string
	Status                        int
	Retryable                     bool
}

// refused checks that an answer is a whole problem whose detail names the cause.
func refused(t *testing.T, a hubtest.Answer, status int, cause string) problem {
	t.Helper()
	if a.Status != status || a.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("want a problem with the status %d, got %s", status, a)
		return problem{}
	}
	p := hubtest.JSON[problem](a)
	if p.Status != status || p.Title == "" || p.Code == "" || p.Instance != a.Request.URL.EscapedPath() || !strings.Contains(p.Detail, cause) {
		t.Errorf("want a problem that names %q, got %s", cause, a)
	}
	return p
}

// served checks a download's bytes, and headers given as names and values in turn.
func served(t *testing.T, a hubtest.Answer, body string, headers ...string) {
	t.Helper()
	if a.Status != 200 || a.Body != body {
		t.Errorf("want 200 %.600s\n got %s", body, a)
	}
	for pair := range slices.Chunk(headers, 2) {
		if got := a.Header.Get(pair[0]); got != pair[1] {
			t.Errorf("%s: %s is %q, want %q", a.Request.URL.Path, pair[0], got, pair[1])
		}
	}
}

func same[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func idsIn(a hubtest.Answer) (ids []string) {
	for _, m := range hubtest.JSON[struct{ Messages []struct{ MessageID string } }](a.Want(200)).Messages {
		ids = append(ids, m.MessageID)
	}
	return ids
}

func listed(partner *hubtest.Client, query string) []string {
	return idsIn(partner.Get(p4 + "?" + query))
}

// event is kept as a map, so that a test sees the members' exact names.
type event map[string]string

func eventsIn(a hubtest.Answer) []event {
	return hubtest.JSON[struct{ Events []event }](a.Want(200)).Events
}

func (h hub) events() []event { return eventsIn(h.app().Get(feed + "?size=1000")) }

// story returns a message's events in order, as "received NOT_SCANNED" or "sent".
func (h hub) story(id string) (told []string) {
	for _, e := range h.events() {
		if e["messageId"] == id {
			told = append(told, strings.TrimSpace(strings.TrimPrefix(e["type"], "message.")+" "+e["scanStatus"]))
		}
	}
	return told
}

func (h hub) await(id, what string) {
	h.t.Helper()
	testenv.Eventually(h.t, "the feed tells "+what, func() bool { return slices.Contains(h.story(id), what) })
}
