package postgres

import (
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/storetest"
	"github.com/waybill/waybill/test/testenv"
)

// openDurable has a server of its own, which syncs its commits.
func openDurable(b *testing.B) *Store {
	return open(b, Options{URL: testenv.StartPostgres(b).NewDatabase(b)})
}

func BenchmarkInsertAndMove(b *testing.B) {
	s := openDurable(b)
	storetest.Callers(b, func() error { return relayOnce(b.Context(), s, newGUID()) })
}

func BenchmarkInsertAndMoveWithFields(b *testing.B) {
	s := openDurable(b)
	storetest.Callers(b, func() error { return relayIndexed(b.Context(), s, newGUID(), storetest.PaymentFields()) })
}

func BenchmarkReplay(b *testing.B) {
	s := openDurable(b)
	guids := doneEntries(b, s)
	var next atomic.Uint64
	storetest.Callers(b, func() error {
		_, _, err := s.EntryInsert(b.Context(), sentEntry(guids[next.Add(1)%uint64(len(guids))]), window)
		return err
	})
}

func BenchmarkEntryGet(b *testing.B) {
	s := openDurable(b)
	guids := doneEntries(b, s)
	var next atomic.Uint64
	storetest.Callers(b, func() error {
		_, err := s.EntryGet(b.Context(), guids[next.Add(1)%uint64(len(guids))])
		return err
	})
}

func doneEntries(b *testing.B, s *Store) []relay.GUID {
	guids := make([]relay.GUID, 256)
	for i := range guids {
		guids[i] = newGUID()
		check(b, relayOnce(b.Context(), s, guids[i]))
	}
	return guids
}

func BenchmarkEmptyPoll(b *testing.B) {
	s := openDurable(b)
	polls := make([]exchange.Poll, 256)
	for i := range polls {
		partner := exchange.PartnerID(newID())
		polls[i] = exchange.Poll{Partner: partner, After: publish(b, s, partner), Limit: 1000}
	}
	var next atomic.Uint64
	storetest.Callers(b, func() error {
		_, err := s.MessagesPoll(b.Context(), polls[next.Add(1)%uint64(len(polls))])
		return err
	})
}

func BenchmarkMessageWrite(b *testing.B) {
	s := openDurable(b)
	storetest.Callers(b, func() error { return s.MessageWrite(b.Context(), publication("acme", newID())) })
}
