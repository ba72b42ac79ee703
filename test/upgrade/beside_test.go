package upgrade

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
	"github.com/waybill/waybill/test/torture/load"
)

// The torture's clients, bank and checker judge a rolling upgrade. Each request
// and each retry goes to either node.
func TestAReleasesNodeRunsBesideANewOne(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		const oldDoor, newDoor, maxLate = 0, 1, 300 * time.Millisecond
		database, err := url.Parse(site.DatabaseURL)
		if err != nil {
			t.Fatal(err)
		}
		earlier, oldLink := site.As(release), testenv.StartProxy(t, database.Host)
		earlier.DatabaseURL = testenv.WithAddress(site.DatabaseURL, oldLink.Addr)

		doors := []*testenv.Proxy{testenv.StartProxy(t, ""), testenv.StartProxy(t, "")}
		lead := func(door int, node *hubtest.Node) {
			doors[door].Redirect(node.Address)
			doors[door].Cut()
		}
		// Stories begin by the clock. At a higher pace they swamp a node on a busy machine, and none ends.
		clients := load.New(load.Options{Nodes: []string{doors[0].Addr, doors[1].Addr}, Seed: 1, Pace: 0.25, MaxLarge: 2 << 20, Token: earlier.Token})
		book := bank.New(1, maxLate)
		hook, bankServer := httptest.NewServer(http.HandlerFunc(clients.Webhook)), httptest.NewServer(book)
		t.Cleanup(hook.Close)
		t.Cleanup(bankServer.Close)
		site.WriteFile("waybill.yaml", load.Config{
			Clamd: testenv.SharedClamd(t).Address, Webhook: hook.Listener.Addr().String(), Bank: bankServer.Listener.Addr().String(),
			Timeout: time.Second, MaxProcessing: maxLate + bank.Overrun + 2*time.Second,
		}.YAML(load.Partners))

		// work waits until every kind of work has been done through each of the doors.
		work := func(what string, through ...int) {
			t.Helper()
			began := time.Now()
			for _, door := range through {
				counted, seen := 0, map[check.Sight]int{} // each look counts only what is new, and leaves the cores to the nodes
				testenv.Eventually(t, what, func() bool {
					news := slices.Clone(clients.Ops()[counted:])
					counted += len(news)
					for sight, count := range check.Count(slices.DeleteFunc(news, func(op check.Op) bool {
						return op.Start.Before(began) || op.Node != door && op.Kind != check.Webhook
					})).Seen {
						seen[sight] += count
					}
					return !slices.ContainsFunc([]check.Sight{
						check.SawAccepted, check.SawCollected, check.SawListed, check.SawEvent, check.SawWebhook, check.SawDone, check.SawRouted,
					}, func(sight check.Sight) bool { return seen[sight] < 2 })
				})
			}
		}

		old := earlier.Start()
		lead(oldDoor, old)
		lead(newDoor, old)
		clients.Start()
		t.Cleanup(clients.Close)
		work("the release works alone", oldDoor)

		fresh := site.Start()
		lead(newDoor, fresh)
		work("both work, and the old node feeds the sinks", oldDoor, newDoor)

		oldLink.Refuse()
		lead(oldDoor, fresh)
		work("the new node has taken the sinks over", newDoor)
		oldLink.Heal()
		lead(oldDoor, old)
		work("both work, and the new node feeds the sinks", oldDoor, newDoor)

		book.Calm()
		clients.StopBeginning()
		lead(oldDoor, fresh)
		if code := old.Stop(); code != 0 {
			t.Errorf("the old node ended with %d", code)
		}
		final, err := clients.Settle(3 * time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		fresh.Kill()
		bankServer.Close()
		for _, complaint := range clients.Complaints() {
			t.Error(complaint)
		}
		violations := check.Judge(check.Run{Ops: clients.Ops(), Book: book.Book(), Final: final, Refusals: []check.Refusal{{Node: "new", Line: fresh.Log()}}})
		for _, violation := range violations[:min(len(violations), 10)] {
			t.Errorf("%.600s", violation)
		}
	}, hubtest.Cluster)
}
