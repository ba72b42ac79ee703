package upgrade

import (
	"net/http"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestAReleasesNodeCannotSettleWhatIsBeingReversed(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		const target = "relay: {targets: {bank: {url: '%[1]s', timeout: 2s, max_processing: 1ms"
		backend := hubtest.StartBackend(t)
		site.Configure(target+"}}}", backend.URL)
		old := site.As(release).Start()
		site.Configure(target+`, reversal: {url: '%[1]s', body: '{"of":"{guid}"}', confirmed: {status: 204}}}}}`, backend.URL)
		fresh := site.Start()

		send := func(node *hubtest.Node, guid string) wire.Code {
			return wire.Code(node.App("mobile").Do(http.MethodPost, "/relay/bank/pay", "{}", wire.HeaderGUID, guid).Header.Get(wire.HeaderCode))
		}
		for _, guid := range []string{"lost-1", "lost-2"} {
			testenv.Eventually(t, "the answer is lost", func() bool { return send(fresh, guid) == wire.CodeUnknown })
		}
		testenv.Eventually(t, "the reversal begins", func() bool {
			fresh.Operate("ledger", "reverse", "lost-2", "--reason", "test")
			return hubtest.JSON[wire.Transaction](fresh.App("mobile").Get("/api/relay/v1/transactions/lost-2")).Reversing
		})
		for guid, want := range map[string]wire.Code{"lost-1": wire.CodeOK, "lost-2": wire.CodeUnknown} {
			result := old.Operate("ledger", "settle", guid, "--done", "--status", "200", "--reason", "test")
			if got := send(old, guid); got != want {
				t.Errorf("%s is %s, want %s, after: %s", guid, got, want, result)
			}
		}
	}, hubtest.Cluster)
}
