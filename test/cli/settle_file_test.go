package cli_test

import (
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
)

func TestSettleFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	node, bank := withBank(t, `relay: {targets: {bank: {url: %q, timeout: 60s, code_field: code, not_executed: {codes: ["9001"]}}}}`)
	bank.SetBehave(func(string, int) samplebank.Behaviour { return samplebank.Behaviour{Drop: true} })
	app := node.App("shop")
	pay := func(t *testing.T, guid string) hubtest.Answer {
		return app.In(t).Do("POST", "/relay/bank/transfers", transfer, "Idempotency-Key", guid)
	}
	settle := func(content string) hubtest.Result {
		return node.Operate("ledger", "settle", "--file", node.Site.WriteFile("findings", []byte(content)), "--reason", "statement")
	}
	for _, c := range []struct{ guid, file, note string }{
		{"remarks", "guid,outcome,status,code,body,Remarks\nremarks,done,422,0051,no funds,by phone\n", `"Remarks"`},
		{"decimals", "guid,outcome,status,code,body,attempt\ndecimals,done,422.0,0051,no funds,1.0\n", ""},
		{"spaces", "guid, outcome, status, code, body\nspaces, done, 422, 0051, no funds\n", ""},
		{"quoted", `{"guid":"quoted","outcome":"done","status":"422","code":"0051","body":"no funds"}`, ""},
	} {
		t.Run(c.guid, func(t *testing.T) {
			pay(t, c.guid).Want(504)
			ends(t, settle(c.file), 0, "Settled 1 transaction.", c.note)
			answer := pay(t, c.guid).Want(422)
			equal(t, "the answer", answer.Header.Get("Waybill-Code")+" "+answer.Body, "0051 no funds")
		})
	}
	t.Run("a code without its zeros", func(t *testing.T) {
		pay(t, "zero").Want(504)
		ends(t, settle("guid,outcome,status,code\nzero,done,200,0\n"), 5, "line 2", "meant as 0000", "nothing was changed")
		pay(t, "zero").Want(504)
	})
}
