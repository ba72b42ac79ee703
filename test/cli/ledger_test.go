package cli_test

import (
	"encoding/csv"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const transfer = `{"account":"a","amount":1}`

func withBank(t *testing.T, yaml string) (*hubtest.Node, *samplebank.Bank) {
	bank := samplebank.New(samplebank.Options{})
	server := httptest.NewServer(bank)
	t.Cleanup(server.Close)
	t.Cleanup(bank.Close)
	return hubtest.NewSite(t, hubtest.Embedded).Configure(yaml, server.URL).Start(), bank
}

func TestFourHundredUnknownRowsInThreeCommands(t *testing.T) {
	t.Parallel()
	node, bank := withBank(t, "relay: {targets: {bank: {url: %q, timeout: 90s, max_concurrent: 500}}}")
	guids := []string{"=1+1", "@SUM(A1)", "-5", "000123", "'quoted", `a,"b"`, "x;=y", "a/b?c#d%"}
	for len(guids) < 400 {
		guids = append(guids, hubtest.NewID())
	}
	// The answers are lost all at once, before the breaker can hold any request back.
	var arrived atomic.Int32
	all := make(chan struct{})
	bank.SetBehave(func(string, int) samplebank.Behaviour {
		if arrived.Add(1) == 400 {
			close(all)
		}
		return samplebank.Behaviour{Hold: all, Drop: true}
	})
	app := node.App("shop")
	var calls sync.WaitGroup
	for _, guid := range guids {
		calls.Go(func() {
			if answer, err := app.Try("POST", "/relay/bank/transfers", transfer, "Idempotency-Key", guid); err != nil || answer.Status != 504 {
				t.Errorf("%s: %v %v", guid, answer.Status, err)
			}
		})
	}
	calls.Wait()

	sheet := ends(t, node.Operate("ledger", "list", "--state", "unknown", "--csv"), 0)
	rows, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
	if err != nil || len(rows) != 401 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, row := range rows[1:] {
		if strings.ContainsAny(row[0][:1], "=+-@") {
			t.Errorf("a spreadsheet would run %s", row[0])
		}
		row[1], row[2], row[4] = " Done", "200", `{"booked";true}`
	}
	save := func() {
		saved := strings.Builder{}
		saved.WriteString("\ufeff")
		writer := csv.NewWriter(&saved)
		writer.Comma, writer.UseCRLF = ';', true
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		node.Site.WriteFile("findings.csv", []byte(saved.String()))
	}
	settle := []string{"ledger", "settle", "--file", "findings.csv", "--reason", "statement 12"}

	rows[299][1] = "dome"
	save()
	ends(t, node.Operate(settle...), 5, "line 300: ", "nothing was changed")
	rows[299][1] = "done"
	save()
	ends(t, node.Operate(append(settle, "--dry-run")...), 0, "400 transactions would be settled")
	equal(t, "audit entries before", ends(t, node.Operate("audit", "--json"), 0), `{"entries":[]}`+"\n")

	ends(t, node.Operate(settle...), 0, "Settled 400 transactions.")
	trail := ends(t, node.Operate("audit"), 0)
	equal(t, "entries with the reason", strings.Count(trail, "statement 12"), 400)
	for _, guid := range guids[:8] {
		equal(t, guid+" in the trail", strings.Contains(trail, " "+guid+" "), true)
		equal(t, guid+" replayed", app.Do("POST", "/relay/bank/transfers", transfer, "Idempotency-Key", guid).Want(200).Body, `{"booked";true}`)
	}
	equal(t, "executions", bank.Total(), 400)
	ends(t, node.Operate("ledger", "show", "a/b?c#d%"), 0, "DONE", "operator")
	ends(t, node.Operate("ledger", "list", "--limit", "399"), 0, "newest 399, and there are more")
	equal(t, "the note on a whole list", node.Operate("ledger", "list", "--limit", "400").Stderr, "")
}

func TestOperator(t *testing.T) {
	t.Parallel()
	node, bank := withBank(t, `
relay:
  targets:
    bank: {url: %[1]q, timeout: 60s, lookup: {url: "%[1]s/transactions/{guid}", absent: {status: 404}}}
    quick: {url: %[1]q, timeout: 500ms, max_processing: 100ms}
events: {webhooks: [{name: billing, url: "%[1]s/hook", secret: whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE=}]}`)
	bank.SetBehave(func(guid string, _ int) samplebank.Behaviour {
		return samplebank.Behaviour{Drop: strings.HasPrefix(guid, "lost")}
	})
	app := node.App("shop")
	pay := func(target, guid, body string) hubtest.Answer {
		return app.Do("POST", "/relay/"+target+"/transfers", body, "Idempotency-Key", guid)
	}

	t.Run("pause, cancel, resume and reprocess", func(t *testing.T) {
		ends(t, node.Operate("ledger", "pause", "bank", "--reason", "night"), 0, "bank is paused")
		pay("bank", "held-1", transfer).Want(503)
		pay("bank", "held-2", transfer).Want(503)
		ends(t, node.Operate("ledger", "cancel", "held-2", "--reason", "paid in cash"), 0, "E906")
		ends(t, node.Operate("ledger", "resume", "bank"), 0)
		ends(t, node.Operate("ledger", "reprocess", "--dry-run"), 0, "held-1", "nothing was changed")
		equal(t, "executions after a dry run", bank.Total(), 0)
		changes := parse[admin.Changes](t, ends(t, node.Operate("ledger", "reprocess", "--target", "bank", "--json"), 0)).Changes
		equal(t, "changes", fmt.Sprint(len(changes), changes[0].GUID, changes[0].State), fmt.Sprint(1, relay.GUID("held-1"), relay.Done))
		equal(t, "executions", bank.Total(), 1)
		ends(t, node.Operate("ledger", "cancel", "held-1", "--reason", "too late"), 5)
		ends(t, node.Operate("ledger", "purge"), 0, "Purged 0 transactions")
	})
	t.Run("settle with an answer from standard input", func(t *testing.T) {
		pay("bank", "lost-1", "\x1b[2Jgone").Want(504)
		shown := ends(t, node.Operate("ledger", "show", "lost-1", "--body"), 0, "UNKNOWN", `\x1b[2Jgone`)
		equal(t, "an escape reaches the terminal", strings.Contains(shown, "\x1b"), false)
		ends(t, node.Operate("ledger", "resolve", "--min-age", "1h"), 0, "lost-1", "too young")
		ends(t, node.Operate("ledger", "settle", "lost-1", "--failed", "--reason", "a guess"), 5, "can still execute")
		settle := node.Site.Command(t.Context(), "ledger", "settle", "lost-1", "--done", "--status", "201", "--body", "-", "--reason", "phoned",
			"--url", node.URL, "--token", node.Admin().Token)
		settle.Stdin = strings.NewReader("\xff\x00binary")
		if output, err := settle.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		equal(t, "the replay", pay("bank", "lost-1", "\x1b[2Jgone").Want(201).Body, "\xff\x00binary")
	})
	t.Run("settle as failed from JSON Lines", func(t *testing.T) {
		testenv.Eventually(t, "the request is lost", func() bool { return pay("quick", "lost-2", transfer).Status == 504 })
		attempts := hubtest.JSON[admin.Transaction](node.Admin().Get("/api/admin/v1/transactions/lost-2")).Attempts
		ends(t, node.Operate("ledger", "settle", "lost-2", "--failed", "--attempt", "99", "--reason", "old"), 5, "attempt 99")
		node.Site.WriteFile("findings.jsonl", fmt.Appendf(nil, "\n{\"guid\":\"lost-2\",\"outcome\":\"failed\",\"attempt\":%d}\r\n", attempts))
		testenv.Eventually(t, "the wait is over", func() bool {
			return node.Operate("ledger", "settle", "--file", "findings.jsonl", "--reason", "journal").ExitCode == 0
		})
		list := parse[admin.TransactionList](t, ends(t, node.Operate("ledger", "list", "--target", "quick", "--since", "1d", "--json"), 0))
		equal(t, "the state", list.Transactions[0].State, relay.Failed)
	})
	t.Run("outbox", func(t *testing.T) {
		ends(t, node.Operate("outbox", "status"), 0, "billing")
		ends(t, node.Operate("outbox", "retry", "billing"), 0, "0 parked events")
		ends(t, node.Operate("outbox", "drop", "billing"), 0, "it stays")
		ends(t, node.Operate("outbox", "drop", "nobody"), 3)
	})
	t.Run("revoke", func(t *testing.T) {
		ends(t, node.RunAs(app.Token, "audit"), 4, "@admin")
		ends(t, node.Operate("token", "revoke", "--app", "shop", "--reason", "leaked"), 0, "app shop")
		ends(t, node.RunAs(app.Token, "events"), 4, "HTTP 401")
	})
}
