package channels_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// Every value that must not be kept holds hidden. One that must be holds kept, which proves the search.
const hidden, kept = "for-the-bank-alone", "for-the-ledger"

// pay sends a card's value and an end user's token, which are new with each try.
func (h hub) pay(guid, try string, headers ...string) hubtest.Answer {
	h.Helper()
	return h.send("cards", guid, "note="+kept+"&card[cvc]=c-"+hidden+try, append([]string{
		"Content-Type", "application/x-www-form-urlencoded", "X-Api-Key", h.key, "Authorization", "Bearer t-" + hidden + try, "X-User", "u-" + hidden + try,
		"X_Auth_Token", "a-" + hidden, "X-Request-Id", "r-" + hidden, "Bp-Id", "b-" + hidden,
	}, headers...)...)
}

func withheldValues(h hub) {
	h.wantText(h.want(h.pay("async", "1", "Prefer", "respond-async"), "400").Body, "respond-async")
	h.want(h.client().Get(transactions+"async"), "404")

	const guid = "busy-card"
	h.want(h.pay(guid, "1"), "503 FAILED E902")
	h.node.AtAdmin().Operate("ledger", "reprocess", guid, "--reason", "it is back")
	h.want(h.pay(guid, "1", "Prefer", "respond-async"), "503 FAILED E902")
	h.wantCalls(guid, 1)

	first := h.want(h.pay(guid, "2"), "201 DONE 0000")
	sent := h.wantCalls(guid, 2)
	if sent.body != "note="+kept+"&card[cvc]=c-"+hidden+"2" || sent.header.Get("Authorization") != "Bearer t-"+hidden+"2" ||
		sent.header.Get("X-User") != "u-"+hidden+"2" || sent.header.Get("X_Auth_Token") == "" || sent.header.Get("X-Api-Key") != "" {
		h.Errorf("the bank got %+v", sent)
	}
	h.wantText(h.want(h.pay(guid, "3"), "201 DONE 0000 replayed").Body, first.Body)
	h.wantCalls(guid, 2)

	// Refusals are logged with their reasons.
	for _, body := range []string{`{"card":{"cvc":"` + hidden, `{"card":{"cvc":"` + hidden + `","cvc":1}}`, `<r><card><cvc>` + hidden + `</card></r>`} {
		h.want(h.send("cards", "flawed", body, "X-Api-Key", h.key, "Authorization", "Bearer "+hidden), "400")
	}
	damaged := h.want(h.pay("flawed", "1", "Content-Md5", base64.StdEncoding.EncodeToString(make([]byte, 16))), "400")
	if detail := hubtest.JSON[problem](damaged).Detail; detail != "the body does not match its Content-Md5" {
		h.Errorf("the refusal may give the body's sum away: %s", detail)
	}
	h.wantCalls("flawed", 0)
	read := h.client().Get("/hub/relay/cards/balance", "X-Api-Key", h.key, "Authorization", "Bearer "+hidden)
	h.wantText(h.want(read, "201").Body, "Bearer "+hidden)
}

func withheldWhileOpen(h hub) {
	pay := func(target, guid, amount string) hubtest.Answer {
		return h.send(target, guid, `{"amount":`+amount+`,"card":{"number":"n-`+hidden+`"}}`, "X-User", "u-"+hidden)
	}
	h.node.AtAdmin().Operate("ledger", "pause", "deciding", "--reason", "test")
	h.want(pay("deciding", "later-card", "1"), "503 FAILED E902")
	h.want(pay("deciding", "later-card", "2"), "422 E904")
	h.node.AtAdmin().Operate("ledger", "resume", "deciding", "--reason", "test")
	h.want(pay("deciding", "later-card", "1"), "202 PENDING E903")
	h.wantText(h.wantCalls("later-card", 1).body, hidden)

	testenv.Eventually(h.T, "the lost one is reversed", func() bool {
		return pay("undoing", "lost-card", "1").Header.Get(wire.HeaderCode) == string(wire.CodeReversed)
	})
}

func passedCredentials(h hub) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("mobile:"+h.key))
	staff := h.issuer.Mint(authtest.Claims{"userroles": []string{"waybill_@audit"}})
	for _, own := range []string{"Bearer " + h.key, "Bearer " + h.token, basic, "Bearer " + staff, "session=" + h.token + "; a=b"} {
		h.wantText(h.want(h.pay("own", "", "Authorization", own), "400").Body, "Authorization header is passed on")
		h.want(h.pay("own", "", "Authorization", own, "X-Api-Key", ""), "400")
		h.want(h.pay("own", "", "X-User", own), "400")
		h.want(h.pay("own", "", "X_User", own), "400")
	}
	h.wantText(h.want(h.pay("own", "", "X-Api-Key", ""), "401").Body, "X-Api-Key")
	h.want(h.pay("own", "", "X-Api-Key", h.key+"0"), "401")
	h.wantText(h.want(h.send("unsigned", "own", "{}"), "400").Body, "sign in with a certificate")
	h.wantCalls("own", 0)

	// A customer's token may come from an issuer that the hub trusts too.
	customer := "Bearer " + h.issuer.Mint(authtest.Claims{"sub": "a-customer", "userroles": []string{"banking"}})
	h.want(h.pay("customer", "", "Authorization", customer, "X-Api-Key", h.token), "201 DONE 0000")
	h.wantText(h.wantCalls("customer", 1).header.Get("Authorization"), customer)
	h.want(h.at(h.node, "").Get(transactions+"customer", "X-Api-Key", h.token), "200 DONE 0000")
}

func searchEverything(h hub) {
	search := func(place string, content []byte, proof string) {
		holds := func(text string) bool {
			return bytes.Contains(content, []byte(text)) || bytes.Contains(content, []byte(hex.EncodeToString([]byte(text))))
		}
		if holds(hidden) || !holds(proof) {
			h.Errorf("%s holds what was withheld (%t), or lacks %q", place, holds(hidden), proof)
		}
	}
	// The journal is read while the node runs, since its end removes that.
	var stored []byte
	err := filepath.WalkDir(h.site.Data, func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a temporary file may have gone
			stored = append(stored, content...)
		}
		return nil
	})
	if err != nil {
		h.Fatal(err)
	}
	if h.site.DatabaseURL != "" {
		stored = append(stored, testenv.DumpText(h.T, h.site.DatabaseURL)...)
	}
	search("the store", stored, kept)

	h.node.Stop() // which sends the last traces
	search("the log", []byte(h.node.Log()), "busy-card")
	h.collector.mu.Lock()
	defer h.collector.mu.Unlock()
	search("a trace", h.collector.traces, "cards")
}
