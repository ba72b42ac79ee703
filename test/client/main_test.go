// Package client_test checks the public Go client against the built binary.
package client_test

import (
	"cmp"
	"flag"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for the hub's timers, so more of them than there
	// are cores can run at once. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	testenv.Main(m)
}

// Keys of the target bank, in which %[1]s is the bank's URL.
const (
	// patient never times out, however busy the machine is.
	patient = `timeout: 90s, not_executed: {status: 429}`
	// hasty looks a request up two seconds after it was sent.
	hasty = `timeout: 1s, max_processing: 1s,
      lookup: {url: "%[1]s/transactions/{guid}", every: 100ms, absent: {status: 404, body_contains: NO_SUCH_TRANSACTION}}`
)

// start runs a node in front of a sample bank. A route takes acme's messages of the type Transfer there.
func start(t *testing.T, targetKeys string) (*hubtest.Node, *samplebank.Bank) {
	t.Helper()
	bank := samplebank.New(samplebank.Options{})
	server := httptest.NewServer(bank)
	t.Cleanup(server.Close)
	t.Cleanup(bank.Close)
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(`
relay:
  max_answer: 1KiB
  targets:
    bank: {url: "%[1]s", `+targetKeys+`}
routes:
  - {message_type: Transfer, partners: [acme], target: bank, path: /transfers}
`, server.URL)
	return site.Start(), bank
}

// connect returns a client with the token of as. It calls that node, unless the options name a URL.
func connect(t *testing.T, as *hubtest.Client, options client.Options) *client.Client {
	t.Helper()
	options.Token, options.URL = as.Token, cmp.Or(options.URL, as.Node.URL)
	hub, err := client.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return hub
}

func always(behaviour samplebank.Behaviour) func(string, int) samplebank.Behaviour {
	return func(string, int) samplebank.Behaviour { return behaviour }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
