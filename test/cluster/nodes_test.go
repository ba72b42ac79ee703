package cluster_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestTwoNodes(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"direct", "through PgBouncer"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s, bank := newSite(t), startBank(t)
			direct := s.DatabaseURL
			if way != "direct" {
				s.DatabaseURL = testenv.SharedPostgres(t).PgBouncer(t).SameDatabase(direct)
			}
			s.Configure(`
auth: {local: {enabled: true, key_file: %q}}
relay: {targets: {bank: {url: %q, timeout: 1m}}}`, filepath.Join(s.Dir, "shared.key"), bank.url)
			// The database is empty, the buckets have no rule, and the key is yet to be made.
			nodes := s.startTwoAtOnce()

			t.Run("a token of the shared key works on both", func(t *testing.T) {
				for _, n := range nodes {
					n.Partner("acme").In(t).Get(partnerV4).Want(200)
				}
			})
			t.Run("a GUID sent to both executes once", func(t *testing.T) { guidExecutesOnce(t, nodes, bank) })
			t.Run("conflicting uploads give one 201", func(t *testing.T) { oneUploadWins(t, nodes) })
			t.Run("identical uploads give one event", func(t *testing.T) { identicalUploadsAgree(t, nodes) })
			t.Run("a long wait wakes for the other node", func(t *testing.T) { waitsWake(t, nodes) })
			t.Run("a pause reaches the other node", func(t *testing.T) { pauseSpreads(t, nodes, bank) })
			t.Run("a revocation reaches the other node", func(t *testing.T) { revocationSpreads(t, nodes) })
			t.Run("a poller never skips", func(t *testing.T) { pollerNeverSkips(t, nodes, direct) })
		})
	}
}

type bank struct {
	*samplebank.Bank
	url string
}

func startBank(t *testing.T) bank {
	b := samplebank.New(samplebank.Options{})
	server := httptest.NewServer(b)
	t.Cleanup(func() { b.Close(); server.Close() })
	return bank{b, server.URL}
}

func transfer(t *testing.T, n node, guid string) hubtest.Answer {
	return try(t, n.app(t), "POST", "/relay/bank/transfers", `{"account":"a","amount":10}`, "Idempotency-Key", guid)
}

// try is Client.Do for any goroutine.
func try(t *testing.T, client *hubtest.Client, method, path, body string, headers ...string) hubtest.Answer {
	answer, err := client.Try(method, path, body, headers...)
	if err != nil {
		t.Errorf("%s %s: %v", method, path, err)
	}
	return answer
}

func tryPut(t *testing.T, client *hubtest.Client, path, partner, body string) int {
	return try(t, client, "PUT", path+"?topicName=invoices", body, "bp-id", partner, "message-type", "Order", "Content-Type", "application/xml").Status
}

func guidExecutesOnce(t *testing.T, nodes [2]node, bank bank) {
	for range 8 {
		guid := hubtest.NewID()
		together(6, func(i int) {
			if answer := transfer(t, nodes[i%2], guid); answer.Status != 200 && answer.Header.Get("Waybill-Code") != "E903" {
				t.Errorf("neither the answer nor in progress: %d %s", answer.Status, answer.Body)
			}
		})
		for _, n := range nodes {
			replay := transfer(t, n, guid).Want(200)
			equal(t, "the replay", replay.Body, string(bank.Answer(guid)))
			equal(t, "Idempotent-Replayed", replay.Header.Get("Idempotent-Replayed"), "true")
		}
		equal(t, "calls of the bank", bank.Calls(guid), 1)
	}
}

// oneUploadWins races contents and partners for one id, in each direction.
func oneUploadWins(t *testing.T, nodes [2]node) {
	partners, bodies := []string{"acme", "acme", "globex", "globex"}, []string{order, otherOrder, otherOrder, order}
	for round := range 8 {
		id, inbound, statuses := hubtest.NewID(), round%2 == 0, make([]int, len(partners))
		together(len(partners), func(i int) {
			if n := nodes[i%2]; inbound {
				statuses[i] = tryPut(t, n.partner(t, partners[i]), partnerV4+id, partners[i], bodies[i])
			} else {
				statuses[i] = tryPut(t, n.app(t), internal+id, partners[i], bodies[i])
			}
		})
		if !slices.Equal(slices.Sorted(slices.Values(statuses)), []int{201, 409, 409, 409}) {
			t.Fatalf("inbound %t: got %v", inbound, statuses)
		}
		winner := slices.Index(statuses, 201)
		for _, n := range nodes {
			if inbound {
				n.wantServed(t, id, bodies[winner])
			} else {
				equal(t, "the payload", n.partner(t, partners[winner]).Get(partnerV4+id).Want(200).Body, bodies[winner])
			}
		}
		if events := nodes[0].events(t, id); len(events) != 1 || events[0].BpID != partners[winner] {
			t.Errorf("%s won, but the events are %v", partners[winner], events)
		}
	}
}

func identicalUploadsAgree(t *testing.T, nodes [2]node) {
	for range 4 {
		id := hubtest.NewID()
		together(4, func(i int) {
			equal(t, "the status", tryPut(t, nodes[i%2].partner(t, "acme"), partnerV4+id, "acme", order), 201)
		})
		nodes[0].wantServed(t, id, order)
		nodes[1].wantAnnounced(t, id, notScanned)
	}
}

func waitsWake(t *testing.T, nodes [2]node) {
	const wait = time.Minute
	waiter, first := nodes[1], nodes[0].publish(t, "patient")
	paths := []string{partnerV4 + "?lastMessageId=" + first + "&", partnerV4 + first + "/next?", feed + "?after=" + waiter.events(t, first)[0].Cursor + "&"}
	clients := []*hubtest.Client{waiter.partner(t, "patient"), waiter.partner(t, "patient"), waiter.app(t)}
	answers, began := make(chan hubtest.Answer, len(paths)), time.Now()
	for i, path := range paths {
		go func() { answers <- try(t, clients[i], "GET", path+"wait="+wait.String(), "") }()
	}
	time.Sleep(300 * time.Millisecond) // a request that arrives later still passes, only without waiting
	second := nodes[0].publish(t, "patient")
	for range paths {
		answer := <-answers
		contains(t, answer.Body+answer.Header.Get("message-id"), second)
	}
	// A wait that runs out looks once more, and would find the message too.
	if time.Since(began) >= wait {
		t.Error("a wait ran out instead of being woken")
	}
}

func pauseSpreads(t *testing.T, nodes [2]node, bank bank) {
	guid := hubtest.NewID()
	nodes[0].admin(t).Do("POST", "/api/admin/v1/targets/bank/pause", "").Want(200)
	equal(t, "the code", transfer(t, nodes[1], guid).Want(503).Header.Get("Waybill-Code"), "E902")
	equal(t, "calls during the pause", bank.Calls(guid), 0)
	nodes[1].admin(t).Do("POST", "/api/admin/v1/targets/bank/resume", "").Want(200)
	transfer(t, nodes[0], guid).Want(200)
	equal(t, "calls after it", bank.Calls(guid), 1)
}

func revocationSpreads(t *testing.T, nodes [2]node) {
	leaked := nodes[1].partner(t, "leaky")
	leaked.Get(partnerV4).Want(200)
	nodes[0].admin(t).Do("POST", "/api/admin/v1/tokens/revoke", `{"kind":"partner","name":"leaky"}`).Want(200)
	leaked.Get(partnerV4).Want(401)
	nodes[1].partner(t, "acme").Get(partnerV4).Want(200)
}

// pollerNeverSkips follows 16 publishers with a cursor, asking the nodes in turn.
func pollerNeverSkips(t *testing.T, nodes [2]node, databaseURL string) {
	const publishers, each, partner = 16, 6, "busy"
	// Some inserts hold their sequence number uncommitted for long enough to be overtaken.
	sql(t, databaseURL, `
		CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END';
		CREATE TRIGGER dawdle AFTER INSERT ON b2bhub_db_table FOR EACH ROW WHEN (NEW."sequenceId" % 16 = 0) EXECUTE FUNCTION dawdle()`)
	var publishing sync.WaitGroup
	defer publishing.Wait()
	for i := range publishers {
		publishing.Go(func() {
			for range each {
				equal(t, "a publisher's status", tryPut(t, nodes[i%2].app(t), internal+hubtest.NewID(), partner, order), 201)
			}
		})
	}
	const closing = "ffffffff-ffff-4fff-8fff-ffffffffffff"
	closed := make(chan struct{})
	defer func() { <-closed }()
	go func() {
		defer close(closed)
		publishing.Wait()
		equal(t, "the last status", tryPut(t, nodes[0].app(t), internal+closing, partner, order), 201)
	}()

	var seen []string
	cursor, polls := "", 0
	testenv.Eventually(t, "the poller reaches the last message", func() bool {
		for {
			polls++
			client := nodes[polls%2].partner(t, partner)
			page := listed(client.Get(partnerV4 + "?lastMessageId=" + cursor))
			if len(page) == 0 {
				return cursor == closing || t.Failed()
			}
			seen, cursor = append(seen, page...), page[len(page)-1]
			client.Get(partnerV4 + cursor).Want(200)
		}
	})
	equal(t, "messages seen", len(seen), publishers*each+1)
	equal(t, "their order", strings.Join(seen, " "), nodes[0].list(t, partner, ""))
}

func TestASinkIsTakenOverFromAKilledNode(t *testing.T) {
	t.Parallel()
	var taken sync.Map
	stuck := make(chan struct{}, 1)
	// The nodes know the sink by one name and two paths, so that the endpoint can tell them apart.
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e event
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		} else if r.URL.Path == "/survivor" {
			taken.Store(e.MessageID, true)
		} else {
			select {
			case stuck <- struct{}{}:
			default:
			}
			<-r.Context().Done()
		}
	}))
	t.Cleanup(endpoint.Close)
	s := newSite(t)
	start := func(path string) node {
		s.Configure(`events: {webhooks: [{name: orders, url: %q, secret: whsec_%s}]}`, endpoint.URL+path, strings.Repeat("A", 32))
		return s.start()
	}

	doomed := start("/doomed")
	ids := []string{doomed.upload(t)}
	testenv.Eventually(t, "the first node is in mid-delivery", func() bool { return len(stuck) > 0 })
	survivor := start("/survivor")
	ids = append(ids, doomed.upload(t), survivor.upload(t))
	doomed.Kill()

	for _, id := range ids {
		testenv.Eventually(t, "the survivor delivers "+id, func() bool { _, found := taken.Load(id); return found })
	}
	testenv.Eventually(t, "nothing waits", func() bool { return survivor.sink(t) == sink{} })
	// The uploads outlive their node, and a retry adds no event.
	survivor.partner(t, "acme").Upload(ids[1], order).Want(201)
	survivor.wantAnnounced(t, ids[1], notScanned)
}
