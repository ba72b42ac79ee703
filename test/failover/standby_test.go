package failover_test

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// pair is a hub on a primary with a synchronous standby.
type pair struct {
	*hub
	t       *testing.T
	primary *testenv.Postgres
	standby *testenv.Standby
	// dba is on the primary.
	dba session
}

func startPair(t *testing.T) *pair {
	p := &pair{t: t, primary: testenv.StartPostgres(t, testenv.NoFsync)}
	url := p.primary.NewDatabase(t)
	p.standby = p.primary.SynchronousStandby(t)
	p.hub, p.dba = startHub(t, p.standby.FailoverURL(url)), connect(t, url)
	return p
}

// impatiently makes a request while someone cancels every wait for an absent standby.
// That shows each commit at once, as the hub's own timeout does after ten seconds.
func (p *pair) impatiently(request func() hubtest.Answer) (answer hubtest.Answer) {
	answered := aside(request)
	testenv.Eventually(p.t, "the request is answered", func() bool {
		select {
		case answer = <-answered:
			return true
		default:
			p.dba.exec(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND NOT EXISTS (TABLE pg_stat_replication)`)
			return false
		}
	})
	return answer
}

func (p *pair) failOver() {
	p.primary.Kill()
	p.standby.Promote()
	p.awaitServing(p.t)
}

// question is a request, and the status that would tell what the standby lacks.
type question struct {
	ask  func() hubtest.Answer
	told int
}

func get(client *hubtest.Client, path string, told int) question {
	return question{func() hubtest.Answer { return client.Get(path) }, told}
}

func TestNothingIsToldThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	post := func(path string) question {
		return question{func() hubtest.Answer {
			return p.operator.Do("POST", admin+path, `{"reason":"test"}`, "Content-Type", "application/json")
		}, 200}
	}
	// Each case cuts the standby off. Its first question makes the change, and the others read it.
	for name, begin := range map[string]func(id string) []question{
		"an upload": func(id string) []question {
			p.standby.CutOff()
			upload := question{func() hubtest.Answer { return p.partner.Upload(id, order) }, 201}
			return []question{
				upload, upload, {func() hubtest.Answer { return p.partner.Upload(id, "<other/>") }, 409},
				get(p.partner, messages+id+"/status", 200), get(p.app, internal+id, 200), get(p.app, feed, 200), get(p.operator, admin+"/messages/"+id, 200),
			}
		},
		"a publication": func(id string) []question {
			cursor := hubtest.NewID()
			p.app.Publish("acme", cursor, order).Want(201)
			p.standby.CutOff()
			publish := question{func() hubtest.Answer { return p.app.Publish("acme", id, order) }, 201}
			return []question{publish, publish, get(p.partner, messages, 200), get(p.partner, messages+id, 200), get(p.partner, messages+cursor+"/next", 200)}
		},
		"a confirmation": func(id string) []question {
			p.app.Publish("acme", id, order).Want(201)
			p.standby.CutOff()
			ack := question{func() hubtest.Answer { return p.partner.Do("PUT", messages+id+"/ack", "") }, 204}
			return []question{ack, ack, get(p.partner, messages+"?acked=false", 200)}
		},
		"a cancellation": func(string) []question {
			guid := p.failed()
			p.standby.CutOff()
			cancel := post("/transactions/" + guid + "/cancel")
			return []question{cancel, cancel, {func() hubtest.Answer { return p.pay(guid) }, 410}, get(p.operator, admin+"/transactions", 200)}
		},
		"an outcome": func(guid string) []question {
			p.bank.SetBehave(func(string, int) samplebank.Behaviour {
				p.bank.SetBehave(nil)
				p.standby.CutOff()
				return samplebank.Behaviour{}
			})
			pay := question{func() hubtest.Answer { return p.pay(guid) }, 200}
			return []question{pay, pay, get(p.app, "/api/relay/v1/transactions/"+guid, 200)}
		},
	} {
		questions := begin(hubtest.NewID())
		for _, q := range questions {
			if answer := p.impatiently(q.ask); answer.Status != 503 && answer.Status != 504 {
				t.Errorf("%s, without the standby: %s", name, answer)
			}
		}
		p.standby.Reconnect()
		p.awaitServing(t)
		for _, q := range questions {
			// A cancel that came late may still strike one request.
			testenv.Eventually(t, name+" is told once the standby has it", func() bool { return q.ask().Status == q.told })
		}
	}
}

func TestAFailoverTakesNothingBack(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	kept, lost, routed, guid := hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID()
	p.partner.Upload(kept, order).Want(201)
	testenv.Eventually(t, "the webhook has the first event", func() bool { return p.announced(kept) })
	route := func() hubtest.Answer {
		return p.partner.Upload(routed, transfer, "message-type", "Payment", "Content-Type", "application/json")
	}

	p.standby.CutOff()
	requests := []<-chan hubtest.Answer{
		aside(func() hubtest.Answer { return p.pay(guid) }), aside(route),
		aside(func() hubtest.Answer { return p.partner.Upload(lost, order) }),
	}
	for i, answered := range requests {
		answer := p.impatiently(func() hubtest.Answer { return <-answered })
		if answer.Status != 503 || i == 0 && answer.Header.Get("Waybill-Code") != "E905" {
			t.Errorf("after a cancelled wait: %s", answer)
		}
	}
	// The restart ends all waits, and no session remembers a warning.
	p.primary.Kill()
	p.primary.Start()
	p.dba = connect(t, p.dba.conn.Config().ConnString())
	for range 3 { // the first may meet a dead connection
		if answer := p.impatiently(func() hubtest.Answer { return p.partner.Upload(lost, order) }); answer.Status != 503 {
			t.Errorf("after the primary's restart: %s", answer)
		}
	}
	if p.announced(lost) || p.bank.Total() > 0 {
		t.Errorf("without the standby, the webhook was told: %v; the bank executed %v", p.announced(lost), p.bank.Book())
	}

	p.failOver()
	p.app.Get(internal + kept).Want(200)
	p.app.Get(internal + lost).Want(404)
	p.partner.Upload(lost, order).Want(201)
	p.app.Get(internal + lost).Want(200)
	route().Want(201)
	p.pay(guid).Want(200)
	testenv.Eventually(t, "the event and the routed payment arrive", func() bool { return p.announced(lost) && p.bank.Executions(routed) > 0 })
	if p.bank.Total() != 2 {
		t.Errorf("the bank executed %v, want each once", p.bank.Book())
	}
}

func (h *hub) awaitReadiness(t *testing.T, status int) {
	t.Helper()
	testenv.Eventually(t, "/readyz has changed", func() bool { return h.With("").Get("/readyz").Status == status })
}

func (h *hub) wantTrouble(t *testing.T, cause string) {
	t.Helper()
	if result := h.Site.Run("doctor"); !strings.Contains(result.Stdout, "failed   database.url: "+cause) {
		t.Fatalf("doctor should fail with %q: %s", cause, result)
	}
	h.awaitReadiness(t, 503)
	contains(t, h.With("").Get("/metrics").Want(200).Body, "waybill_ready 0", "waybill_database_up 1", "waybill_ledger_rows 0")
}

func TestOperatorsSeeThatTheStandbyIsAway(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	p.standby.CutOff()
	p.impatiently(func() hubtest.Answer { return p.partner.Upload(hubtest.NewID(), order) })
	p.wantTrouble(t, "no synchronous standby confirms")
	p.standby.Reconnect()
	p.awaitReadiness(t, 200)
}
