package move_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	partnerMessages = "/api/partner/v4/messages"
	feed            = "/api/internal/v3/events"
	order, invoice  = "<order/>", "<invoice/>"
)

// history is what a hub has done before its move, and what its users have kept.
type history struct {
	bank                         *samplebank.Bank
	partner, app, admin, revoked string // tokens
	uploaded, collected, waiting string // message ids
	cursor                       string // the feed's last
	answer                       string // to the GUID "done"
}

// configure gives a site a bank, which executes the GUID "unknown" and never answers it.
func configure(t *testing.T, site *hubtest.Site) *samplebank.Bank {
	bank := samplebank.New(samplebank.Options{Behave: func(guid string, _ int) samplebank.Behaviour {
		return samplebank.Behaviour{Drop: guid == "unknown"}
	}})
	server := httptest.NewServer(bank)
	t.Cleanup(server.Close)
	t.Cleanup(bank.Close)
	site.Configure("relay: {targets: {bank: {url: %q, timeout: 1m}}}", server.URL)
	return bank
}

func pay(caller *hubtest.Client, guid string, headers ...string) hubtest.Answer {
	return caller.Do(http.MethodPost, "/relay/bank/transfers", `{"account":"a","amount":10}`,
		append(headers, "Idempotency-Key", guid, "Content-Type", "application/json")...)
}

func asPartner(node *hubtest.Node, token, id string) *hubtest.Client {
	client := node.With(token)
	client.BpID = id
	return client
}

type events struct {
	Events []struct{ Cursor, MessageID string }
}

// live runs a hub on the site, uses it and kills it. So its last commits are in SQLite's log.
func live(t *testing.T, site *hubtest.Site) *history {
	t.Helper()
	h := &history{bank: configure(t, site), uploaded: hubtest.NewID(), collected: hubtest.NewID(), waiting: hubtest.NewID()}
	node := site.Start()
	partner, app, admin, revoked := node.Partner("acme"), node.App("shop"), node.Admin(), node.Partner("former")
	h.partner, h.app, h.admin, h.revoked = partner.Token, app.Token, admin.Token, revoked.Token

	partner.Upload(h.uploaded, order, "partner-topic", "spare parts").Want(201)
	app.Publish("acme", h.collected, "<first/>").Want(201)
	app.Publish("acme", h.waiting, invoice).Want(201)
	partner.Do(http.MethodPut, partnerMessages+"/"+h.collected+"/ack", "").Want(204)
	h.answer = pay(app, "done").Want(200).Body
	if answer := pay(app, "unknown"); answer.Header.Get("Waybill-State") != "UNKNOWN" {
		t.Fatal(answer)
	}
	admin.Do(http.MethodPost, "/api/admin/v1/targets/bank/pause", `{"reason":"before the move"}`).Want(200)
	pay(app, "queued", "Prefer", "respond-async").Want(202)
	admin.Do(http.MethodPost, "/api/admin/v1/tokens/revoke", `{"kind":"partner","name":"former"}`).Want(200)
	read := hubtest.JSON[events](app.Get(feed).Want(200)).Events
	h.cursor = read[len(read)-1].Cursor
	node.Kill()
	return h
}

// goesOn starts a hub on the site, and checks that it is the one of the history.
func (h *history) goesOn(t *testing.T, site *hubtest.Site) *hubtest.Node {
	t.Helper()
	node := site.Start()
	partner, app, admin := asPartner(node, h.partner, "acme"), node.With(h.app), node.With(h.admin)
	asPartner(node, h.revoked, "former").Get(partnerMessages).Want(401)

	if got := app.Get("/api/internal/v3/messages/" + h.uploaded).Want(200); got.Body != order {
		t.Error(got)
	}
	partner.Upload(h.uploaded, order, "partner-topic", "spare parts").Want(201)
	partner.Upload(h.uploaded, "<other/>").Want(409)
	fresh := hubtest.NewID()
	app.Publish("acme", fresh, invoice).Want(201)
	for _, query := range []string{"?lastMessageId=" + h.collected, "?acked=false"} {
		type listed = struct{ MessageID string }
		got := hubtest.JSON[struct{ Messages []listed }](partner.Get(partnerMessages + query).Want(200)).Messages
		if !slices.Equal(got, []listed{{h.waiting}, {fresh}}) {
			t.Errorf("%s lists %v, want %s and %s", query, got, h.waiting, fresh)
		}
	}
	if got := partner.Get(partnerMessages + "/" + h.collected + "/next").Want(200); got.Body != invoice {
		t.Error(got)
	}
	if got := hubtest.JSON[events](app.Get(feed + "?wait=30s&after=" + h.cursor).Want(200)).Events; len(got) != 1 || got[0].MessageID != fresh {
		t.Errorf("the feed goes on with %v, want only %s", got, fresh)
	}

	if got := pay(app, "done").Want(200); got.Body != h.answer || got.Header.Get("Idempotent-Replayed") != "true" {
		t.Error(got)
	}
	if calls := h.bank.Calls("queued"); calls != 0 {
		t.Errorf("the paused target got %d calls", calls)
	}
	admin.Do(http.MethodPost, "/api/admin/v1/targets/bank/resume", `{}`).Want(200)
	testenv.Eventually(t, "the queued transaction is done", func() bool { return pay(app, "queued").Status == 200 })
	if got := pay(app, "unknown"); got.Header.Get("Waybill-State") != "UNKNOWN" {
		t.Error(got)
	}
	pay(app, "new").Want(200)
	for _, guid := range []string{"done", "unknown", "queued", "new"} {
		if calls := h.bank.Calls(guid); calls != 1 {
			t.Errorf("the bank got %d calls for %q", calls, guid)
		}
	}
	return node
}
