package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestPendingReversalsAndFieldsByCommand(t *testing.T) {
	t.Parallel()
	const iban = "CH9300762011623852957"
	site, processor := hubtest.NewSite(t, hubtest.Embedded), hubtest.StartProcessor(t)
	node := site.Configure(`
log: {requests: true}
encryption: {key_files: [%[4]q]}
relay:
  targets:
    later: {url: %[1]q, timeout: 1m, index_fields: {account: from.iban, amount: amount}, %[2]s}
    cards: {url: %[1]q, timeout: 1s, max_processing: 1ms, %[3]s}
    quiet: {url: %[1]q, timeout: 1s, max_processing: 1ms, %[3]s}
    closed: {url: "http://%[5]s", timeout: 1m, expire_failed: 1s}`,
		processor.URL, processor.Lookup(), processor.Reversal(""), site.NewKeyFile("data.key"), testenv.FreeAddress(t)).Start()
	pay := func(t *testing.T, target, guid, body string) hubtest.Answer {
		return node.App("atm").In(t).Do("POST", "/relay/"+target+"/payments", body, "Idempotency-Key", guid, "Content-Type", "application/json")
	}
	now := func(t *testing.T, guid string) admin.Transaction {
		return hubtest.JSON[admin.Transaction](node.Admin().In(t).Get("/api/admin/v1/transactions/" + guid).Want(200))
	}
	awaitResolveAfter := func(t *testing.T, guid string) {
		testenv.Eventually(t, "nothing can land any more", func() bool { return time.Now().After(now(t, guid).ResolveAfter) })
	}
	lose := func(t *testing.T, target, guid string) {
		testenv.Eventually(t, "it is UNKNOWN", func() bool { return pay(t, target, guid, "{}").Header.Get("Waybill-Code") == "E901" })
		awaitResolveAfter(t, guid)
	}
	awaitMetric := func(t *testing.T, sample string) {
		testenv.Eventually(t, sample, func() bool { return strings.Contains(node.With("").In(t).Get("/metrics").Body, "\n"+sample+"\n") })
	}

	t.Run("a denied one stays PENDING, and is shown", func(t *testing.T) {
		t.Parallel()
		processor.AnswerLookups("denied", 404)
		pay(t, "later", "denied", "{}").Want(202)
		pay(t, "later", "healthy", "{}").Want(202)
		awaitMetric(t, `waybill_ledger_denied{target="later"} 1`)
		stuck := ends(t, node.Operate("ledger", "list", "--trouble", "stuck-pending"), 0, "denied", "PENDING", "finds no such request")
		equal(t, "a healthy one is listed", strings.Contains(stuck, "healthy"), false)
		ends(t, node.Operate("ledger", "resolve", "denied"), 0, "now 1 PENDING")
		ends(t, node.Operate("ledger", "settle", "denied", "--failed", "--reason", "lost"), 5, "cannot be settled as not executed")

		sheet := ends(t, node.Operate("ledger", "list", "--state", "pending", "--trouble", "stuck-pending", "--csv"), 0, "PENDING, denied")
		findings := site.WriteFile("findings.csv", []byte(strings.Replace(sheet, "denied,,", "denied,done,422", 1)))
		ends(t, node.Operate("ledger", "settle", "--file", findings, "--reason", "lost"), 0, "Settled 1 transaction")
		pay(t, "later", "denied", "{}").Want(422)
		awaitMetric(t, `waybill_ledger_denied{target="later"} 0`)
	})

	t.Run("the exit code says whether a reversal is confirmed", func(t *testing.T) {
		t.Parallel()
		const guid = "lost-1"
		reverse := func(more ...string) hubtest.Result {
			return node.Operate(append([]string{"ledger", "reverse", guid, "--reason", "no cash"}, more...)...)
		}
		lose(t, "cards", guid)
		ends(t, reverse("--attempt", "99"), 5, "look at it again")
		ends(t, reverse("--dry-run"), 0, "would be reversed")
		equal(t, "reversals", processor.Reversals(guid), 0)
		equal(t, "the state", parse[relay.Change](t, ends(t, reverse("--json"), 6, "has not confirmed")).State, relay.Unknown)
		ends(t, node.Operate("ledger", "show", guid), 0, "UNKNOWN, reversing")
		awaitMetric(t, `waybill_ledger_reversing{target="cards"} 1`)

		processor.Confirm(guid)
		testenv.Eventually(t, "it is confirmed", func() bool { return reverse().ExitCode == 0 })
		ends(t, reverse(), 0, "reversed already")
		pay(t, "cards", guid, "{}").Want(410)
		awaitMetric(t, `waybill_relay_reversed_total{target="cards"} 1`)
		awaitMetric(t, `waybill_relay_answers_total{code="E907",target="cards"} 1`)
	})

	t.Run("a reversing one is settled only once no reversal can land", func(t *testing.T) {
		t.Parallel()
		const guid = "lost-2"
		settle := func() hubtest.Result {
			return node.Operate("ledger", "settle", guid, "--failed", "--reason", "not in the books")
		}
		lose(t, "quiet", guid)
		ends(t, node.Operate("ledger", "reverse", guid, "--reason", "no cash"), 6)
		ends(t, settle(), 5, "pause the target")
		ends(t, node.Operate("ledger", "pause", "quiet"), 0)
		testenv.Eventually(t, "it is settled", func() bool { return settle().ExitCode == 0 })
		settled := now(t, guid)
		equal(t, "the outcome", settled.Outcome, relay.ClassReversed)
		equal(t, "it was settled early", settled.UpdatedAt.Before(settled.ResolveAfter), false)
	})

	t.Run("an expiry is counted", func(t *testing.T) {
		t.Parallel()
		pay(t, "closed", "expires", "{}").Want(503)
		awaitMetric(t, `waybill_relay_expired_total{target="closed"} 1`)
		ends(t, node.Operate("ledger", "show", "expires"), 0, "expiry", "E906")
	})

	t.Run("fields are searched, and reach no log, trail or auditor", func(t *testing.T) {
		t.Parallel()
		pay(t, "later", "rent", `{"from":{"iban":"`+iban+`"},"amount":250}`).Want(202)
		pay(t, "later", "lunch", `{"from":{"iban":"`+iban+`"},"amount":"\u001b[31m12"}`).Want(202)
		found := parse[admin.TransactionList](t, ends(t, node.Operate("ledger", "list", "--field", "account="+iban, "--field", "amount=250", "--json"), 0))
		if len(found.Transactions) != 1 || found.Transactions[0].Fields["account"] != iban {
			t.Errorf("got %+v", found)
		}
		ends(t, node.Operate("search", "ch93 0076 2011 6238 5295 7"), 0, "rent", "lunch", `amount=\x1b[31m12`)
		ends(t, node.Operate("ledger", "show", "lunch"), 0, "Field account", iban, `\x1b[31m12`)
		ends(t, node.Operate("ledger", "list", "--field", "iban="+iban), 2, "one of account, amount")
		ends(t, node.Operate("ledger", "list", "--field", "account="), 2, "NAME=VALUE")
		ends(t, node.Operate("ledger", "list", "--field", "account="+iban, "--target", "cards"), 2, "no index_fields for this target")
		for _, query := range []string{"field=" + iban, "field=" + iban + "%3D1", "field=account%3D" + iban + "&field=account%3D1", "field=account%3D%00"} {
			node.Admin().In(t).Get("/api/admin/v1/transactions?" + query).Want(400)
		}
		ends(t, node.Operate("ledger", "settle", "rent", "--done", "--status", "200", "--reason", "paid"), 0)

		auditor := site.Token("--auditor", "firm")
		ends(t, node.RunAs(auditor, "ledger", "list", "--field", "account="+iban), 4, "auditor")
		seen := node.Log() + ends(t, node.RunAs(auditor, "audit", "--json"), 0, "rent") + ends(t, node.RunAs(auditor, "ledger", "list", "--json"), 0, "rent") +
			ends(t, node.RunAs(auditor, "ledger", "show", "rent", "--json"), 0) + node.With("").In(t).Get("/metrics").Body
		equal(t, "the value is told", strings.Contains(seen, iban), false)
		equal(t, "the auditor finds by it", strings.Contains(ends(t, node.RunAs(auditor, "search", iban), 0), "rent"), false)
		// A caller's own view has none either.
		equal(t, "the status has it", strings.Contains(node.App("atm").In(t).Get("/api/relay/v1/transactions/rent").Want(200).Body, iban), false)
	})
}
