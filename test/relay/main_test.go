// Package relay_test checks the relay, routes, webhooks and the operators'
// commands on the built binary.
package relay_test

import (
	"flag"
	"log"
	"testing"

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
