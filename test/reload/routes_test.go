package reload_test

import (
	"net/http"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestRoutesChangeUnderLoadAndEachMessageIsSentAsPromised(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		first, second := hubtest.StartBackend(t), hubtest.StartBackend(t)
		configure := func(routes string) *hubtest.Site {
			return site.Configure("relay: {targets: {first: {%s, url: %q}, second: {%[1]s, url: %[3]q}}}\nroutes: [%s]", patient, first.URL, second.URL, routes)
		}
		nodes := []*hubtest.Node{configure("{message_type: Steady, partners: [acme], target: first}").Start()}
		if site.Stack == hubtest.Cluster {
			nodes = append(nodes, site.Start())
		}
		admin, acme := nodes[0].Admin(), nodes[0].Partner("acme")
		var loads []*load
		for _, node := range nodes {
			partner := node.Partner("acme")
			loads = append(loads, startLoad(t, 1, func(id string) error {
				answer, err := partner.Try(http.MethodPut, "/api/partner/v4/messages/"+id, "<order/>", "message-type", "Steady", "Content-Type", "application/xml")
				return unless(http.StatusCreated, answer, err)
			}))
		}
		roll := func(routes string) {
			configure(routes)
			for i, node := range nodes {
				node.Reload()
				loads[i].advance(2)
			}
		}

		// Steady is renamed and pointed elsewhere on the way, and so has a route throughout.
		tooEarly := upload(acme, "Passing")
		roll("{message_type: Steady, partners: [acme], target: second}, {message_type: Passing, partners: [acme], target: first}")
		toFirst, moved := upload(acme, "Passing"), upload(acme, "Steady")
		roll("{message_type: Steady, name: renamed, partners: [acme], target: first}, {message_type: Passing, partners: [acme], target: second}")
		toSecond := upload(acme, "Passing")
		roll("{message_type: Steady, name: renamed, partners: [acme], target: second}")
		tooLate := upload(acme, "Passing")

		routeOf := func(id string) *wire.RouteProgress {
			return hubtest.JSON[wire.Receipt](acme.Get("/api/partner/v4/messages/" + id + "/status").Want(http.StatusOK)).Route
		}
		routed := []string{toFirst, toSecond, moved}
		for _, l := range loads {
			routed = append(routed, l.stop()...)
		}
		for _, id := range routed {
			testenv.Eventually(t, "the message is replied to", func() bool { return routeOf(id).ReplyMessageID != "" })
			if attempts := first.Attempts(id) + second.Attempts(id); attempts != 1 {
				t.Errorf("%s was sent %d times", id, attempts)
			}
		}
		if first.Attempts(toFirst) != 1 || second.Attempts(toSecond) != 1 || second.Attempts(moved) != 1 {
			t.Error("a message did not go to the target of its time")
		}
		testenv.Eventually(t, "the route has seen all", func() bool { return sinksOf(admin)["renamed"].Waiting == 0 })
		for _, id := range []string{tooEarly, tooLate} {
			if route := routeOf(id); route != nil {
				t.Errorf("a message without a route is %+v", route)
			}
		}
		if sinks := sinksOf(admin); sinks["Steady"].Configured || sinks["Passing"].Configured || sinks["Passing"].Waiting == 0 || !sinks["renamed"].Configured {
			t.Errorf("the sinks are %+v", sinks)
		}
	})
}
