package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/test/testenv"
)

// indexedTarget has what costs a request the most of all that a target can be given.
const indexedTarget = `
relay:
  targets:
    bank:
      url: %s
      guid_from: "{caller}:{header.X-Payment-Ref}"
      sign: {secret: a-secret-that-only-the-bench-knows, text: "{timestamp}.{method}.{path}.{body}", header: X-Signature}
      headers: {X-Timestamp: "{timestamp}"}
      index_fields: {account: from.iban, amount: amount}
`

// Hardly an account comes twice in a round, and every amount comes again and again.
const accounts, amounts = 1_000_000, 200

// sendIndexed is sendNew for indexedTarget. The bodies are as long as the others.
func (b *bench) sendIndexed(t testenv.TB, db database) sample {
	at, config := b.newSite(t, db), filepath.Join(tempDir(t), "waybill.yaml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, indexedTarget, b.bank.url), 0o600))
	s := b.serve(t, at, "--config", config)
	measured, answered := b.measure(t, s, connections, func(c *connection) error {
		headers := b.app + "Content-Type: application/json\r\nX-Payment-Ref: " + randomID() + "\r\n"
		return c.do(http.MethodPost, "/relay/bank/transfers", headers, randomPayment(), http.StatusOK, relayAnswer)
	})
	check(t, b.bank.audit(answered))
	check(t, auditIndex(t, at, answered))
	return measured
}

func randomPayment() []byte {
	body := fmt.Appendf(make([]byte, 0, relayBodySize), `{"from":{"iban":"CH93007620116%08d"},"to":{"iban":"CH56048350123%08d"},"amount":%d.00,"currency":"CHF","memo":"`,
		rand.N(accounts), rand.N(accounts), 5*(1+rand.N(amounts)))
	return append(body, relayBody[len(body):]...) // the rest of its memo
}

// auditIndex fails unless the hub has indexed both fields of each request.
func auditIndex(t testenv.TB, at *site, requests int) error {
	db, table := at.open(t), "entry_field"
	defer db.Close()
	if at.databaseURL != "" {
		table = "waybill_ledger_fields"
	}
	var rows int
	if err := db.QueryRow("SELECT count(*) FROM " + table).Scan(&rows); err != nil || rows == 2*requests {
		return err
	}
	return fmt.Errorf("the index has %d rows for %d requests", rows, requests)
}
