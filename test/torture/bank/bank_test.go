package bank

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

func TestOnlyTheCardDeskWantsASignature(t *testing.T) {
	for path, want := range map[string]bool{"/transfers": false, "/card/transfers": true} {
		b := New(1, time.Second)
		b.Calm()
		b.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, strings.NewReader("{}")))
		if got := b.Book()[0].Missigned; got != want {
			t.Errorf("%s: an unsigned request is missigned: %t", path, got)
		}
	}
}

// The checker would blame the hub for a PENDING that the bank had no reason to say.
func TestADeferredRequestThatCameTooLateLeavesTheNextOneDecided(t *testing.T) {
	for seed := range uint64(20) {
		b := New(seed, time.Second)
		arrive := func(ago time.Duration, how conduct) {
			line, _, _ := b.enter(check.Arrival{GUID: "g", Request: "R", At: time.Now().Add(-ago)}, desk{conducts: []conduct{how}})
			b.execute(line, 0)
		}
		arrive(2*Overrun, conduct{permille: 1000, deferred: true})
		arrive(-time.Hour, conduct{permille: 1000})
		if _, answer := b.inquire("g"); string(answer) == undecided {
			t.Fatalf("seed %d: the lookup says %s", seed, answer)
		}
	}
}
