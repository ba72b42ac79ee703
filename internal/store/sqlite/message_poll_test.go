package sqlite

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
)

func TestAPartnersPollsWaitOnlyForEachOther(t *testing.T) {
	s := openFresh(t)
	unlock := must(s.readers.pollers.Lock(t.Context(), "acme"))(t) // as a slow poll does
	defer unlock()
	must(s.MessagesPoll(t.Context(), exchange.Poll{Partner: "globex", Limit: 1}))(t)

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := s.MessagesPoll(ctx, exchange.Poll{Partner: "acme", Limit: 1}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second poll of the partner gave %v, and did not wait", err)
	}
}
