package sqlite

import (
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/storetest"
)

func BenchmarkInsertAndMove(b *testing.B) {
	s := openFresh(b)
	storetest.Callers(b, func() error { return relayOnce(b, s, newGUID()) })
}

func BenchmarkInsertAndMoveWithFields(b *testing.B) {
	s := openFresh(b)
	storetest.Callers(b, func() error { return relayIndexed(b, s, newGUID(), storetest.PaymentFields()) })
}

func BenchmarkReplay(b *testing.B) {
	s, guid := openFresh(b), newGUID()
	check(b, relayOnce(b, s, guid))
	storetest.Callers(b, func() error {
		_, _, err := claimGUID(b, s, guid)
		return err
	})
}

func BenchmarkEntryGet(b *testing.B) {
	s, guid := openFresh(b), newGUID()
	check(b, relayOnce(b, s, guid))
	storetest.Callers(b, func() error {
		_, err := s.EntryGet(b.Context(), guid)
		return err
	})
}

func BenchmarkEmptyPoll(b *testing.B) {
	s := openFresh(b)
	cursor, err := publish(b, s)
	check(b, err)
	storetest.Callers(b, func() error {
		_, err := s.MessagesPoll(b.Context(), exchange.Poll{Partner: "acme", After: cursor, Limit: 1000})
		return err
	})
}

func BenchmarkMessageWrite(b *testing.B) {
	s := openFresh(b)
	storetest.Callers(b, func() error {
		_, err := publish(b, s)
		return err
	})
}
