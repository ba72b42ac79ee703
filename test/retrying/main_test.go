// Package retrying_test pays through the hub with other people's HTTP clients, which
// know nothing of it and retry as they see fit. Their programs are in testdata.
package retrying_test

import (
	"flag"
	"fmt"
	"log"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// The scenes mostly wait for a library's next retry, so all run at once.
	if err := flag.Set("test.parallel", "64"); err != nil {
		log.Fatal(err)
	}
	testenv.Main(m)
}

// libraries has what each one's GUIDs are built from. Stripe's sends an Idempotency-Key.
var libraries = map[string]string{
	"stripe":      "",
	"got":         "{caller}:{header.X-Payment-Ref}",
	"axios-retry": "{caller}:{request.description}",
	"urllib3":     "{caller}:{header.X-Payment-Ref}",
}

// kind is a way to set a target up. Each library has a target of each kind.
type kind string

const (
	patient   kind = "patient"
	plain     kind = "plain"
	refusing  kind = "refusing" // apart from the others, since its breaker may open
	reversing kind = "reversing"
)

// kinds has each one's keys, in which %[1]s is the backend's URL, and where Stripe's client finds it.
var kinds = map[kind]struct{ keys, mount string }{
	patient:   {`timeout: 90s, in_progress: wait`, "/v1/payment_intents"},
	plain:     {`timeout: 90s`, "/v1/charges"},
	refusing:  {`timeout: 90s, not_executed: {status: 429}`, "/v1/payouts"},
	reversing: {`timeout: 1s, max_processing: 1s, reversal: {url: "%[1]s/reversals", body: '{"original":"{guid}"}', confirmed: {status: 200}, after: 1s}`, "/v1/transfers"},
}

func startHub(t *testing.T, backendURL string) *hubtest.Node {
	var config strings.Builder
	config.WriteString("relay:\n  targets:\n")
	for library, guidFrom := range libraries {
		for name, k := range kinds {
			way := "mount: " + k.mount
			if guidFrom != "" {
				way = fmt.Sprintf("guid_from: %q", guidFrom)
			}
			fmt.Fprintf(&config, "    %s-%s: {url: %q, %s, %s}\n", library, name, backendURL, way, k.keys)
		}
	}
	node := hubtest.NewSite(t, hubtest.Embedded).Configure(config.String(), backendURL).Start()

	// The ledger cannot record one payment of each library, while it takes the others.
	db := node.Site.Database()
	defer db.Close()
	_, err := db.ExecContext(t.Context(), `CREATE TRIGGER full BEFORE INSERT ON entry WHEN NEW.guid LIKE '%-E905' BEGIN SELECT RAISE(ABORT, 'full'); END`)
	must(t, err)
	return node
}

// payment is one scene's payment, with a network of its own between the program and the hub.
type payment struct {
	*testing.T
	order
	guid    string
	program *program
	network *testenv.Proxy
	node    *hubtest.Node
	backend *backend
}

func TestRetryingClients(t *testing.T) {
	backend := startBackend(t)
	node := startHub(t, backend.URL)
	token := node.App("shop").Token
	for library, guidFrom := range libraries {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			program := startProgram(t, library)
			for name, scene := range scenes {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					ref := library + "-" + strings.ReplaceAll(name, " ", "-")
					p := &payment{T: t, guid: ref, program: program, network: testenv.StartProxy(t, node.Address), node: node, backend: backend}
					p.order = order{Port: int(netip.MustParseAddrPort(p.network.Addr).Port()), Token: token, Kind: patient, Ref: ref, Amount: 100}
					if guidFrom != "" {
						p.guid = "shop:" + ref
					}
					scene(p)
				})
			}
		})
	}
}

func (p *payment) pay() result { return p.program.begin(p.T, p.order)() }

// beginAndCut breaks the program's connection while the backend is at work on its payment.
func (p *payment) beginAndCut() (await func() result, finish func()) {
	held := make(chan struct{})
	finish = sync.OnceFunc(func() { close(held) })
	p.Cleanup(finish)
	p.backend.behave(p.Ref, behaviour{held: held})
	await = p.program.begin(p.T, p.order)
	testenv.Eventually(p, "the backend has the payment", func() bool { return p.backend.bookings(p.Ref) > 0 })
	p.network.Cut()
	return await, finish
}

// waitAtHub returns once the transaction is DONE, or the wait is over.
func (p *payment) waitAtHub(wait string) {
	p.node.With(p.Token).In(p).Get("/api/relay/v1/transactions/" + p.guid + "?wait=" + wait).Want(200)
}

func (p *payment) wantPaid(got result) {
	p.Helper()
	if got.Paid != "paid-"+p.Ref || got.Status != 200 {
		p.Fatalf("want the backend's confirmation, got %+v", got)
	}
}

func (p *payment) wantRefused(got result, status int, code string) {
	p.Helper()
	if got.Paid != "" || got.Status != status || got.Code != code {
		p.Fatalf("want a failure with %d and %s, got %+v", status, code, got)
	}
}

func (p *payment) wantBookings(want int) {
	p.Helper()
	if got := p.backend.bookings(p.Ref); got != want {
		p.Errorf("the backend has booked it %d times, want %d", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
