//go:build unix

package manual_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/waybill/waybill/test/testenv"
)

type restBank struct {
	mock
	secret   string
	tokens   []string
	payments []*payment
	// askedByID counts the lookups at pending_url.
	askedByID int
}

type payment struct{ id, ref, status string }

func (p *payment) String() string { return fmt.Sprintf(`{"id":%q,"status":%q}`, p.id, p.status) }

func (b *restBank) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /oauth/token", b.issue)
	mux.Handle("POST /v1/payments", b.authorised(b.pay))
	mux.Handle("GET /v1/payments", b.authorised(b.find))
	mux.Handle("GET /v1/payments/{id}", b.authorised(b.find))
	return mux
}

func (b *restBank) issue(w http.ResponseWriter, r *http.Request) {
	client, encoded, _ := r.BasicAuth()
	secret, _ := url.QueryUnescape(encoded) // as RFC 6749 has it
	if client != "hub" || secret != b.secret || r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") != "payments" {
		b.refuse(w, http.StatusUnauthorized, "invalid_client")
		return
	}
	token := rand.Text()
	b.tokens = append(b.tokens, "Bearer "+token)
	b.answer(w, http.StatusOK, "application/json", fmt.Sprintf(`{"access_token":%q,"token_type":"bearer","expires_in":3600}`, token))
}

func (b *restBank) authorised(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(b.tokens, r.Header.Get("Authorization")) {
			serve(w, r)
		} else {
			b.refuse(w, http.StatusUnauthorized, "invalid_token")
		}
	}
}

func (b *restBank) pay(w http.ResponseWriter, r *http.Request) {
	var order struct{ Amount int }
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		b.refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	p, status := &payment{fmt.Sprint("p", len(b.payments)+1), r.Header.Get("Idempotency-Key"), "booked"}, http.StatusCreated
	if order.Amount > 10_000 {
		p.status, status = "processing", http.StatusAccepted
	}
	b.payments, b.executed = append(b.payments, p), append(b.executed, p.ref)
	b.answer(w, status, "application/json", p.String())
}

func (b *restBank) find(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(b.payments, func(p *payment) bool { return p.id == r.PathValue("id") || p.ref == r.FormValue("ref") })
	if i < 0 {
		b.refuse(w, http.StatusNotFound, "NO_SUCH_PAYMENT")
		return
	}
	if r.PathValue("id") != "" {
		b.askedByID++
	}
	b.answer(w, http.StatusOK, "application/json", b.payments[i].String())
}

func followRESTExample(r *reader) {
	bank := &restBank{secret: r.newSecret("bank.secret")}
	bank.listen(r, bankAddress, bank.routes())
	r.startExample()
	r.runAsShown(r.take())
	r.runAsShown(r.take())

	large := r.take()
	r.runAsShown(large)
	testenv.Eventually(r.t, "the hub has asked for the pending payment", func() (asked bool) {
		bank.locked(func() { asked = bank.askedByID > 0 })
		return asked
	})
	r.runAsShown(large)
	var tokens []string
	bank.locked(func() { bank.payments[1].status, tokens = "booked", bank.tokens })
	r.nextUntilDone()
	r.shows(r.run(large), "Waybill-State: DONE", `{"id":"p2","status":"booked"}`)

	bank.wantExecuted(r, "mobile:rent-1", "mobile:house-1")
	equal(r, "tokens fetched", len(tokens), 1)
	r.wantNowhere(tokens[0][len("Bearer "):])
	r.wantNowhere(bank.secret)
}
