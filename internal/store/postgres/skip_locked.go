package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/relay"
)

// Background work goes through entries page by page, so a wait for one locked
// row would hold up all after it. These writes give up at once, with
// [relay.ErrStale]. The entry is still due in the next round.

// moveUnlessLocked is submitLedger for such a move.
func (s *Store) moveUnlessLocked(ctx context.Context, move *entryMove, size int) error {
	if size > maxBatchedBytes {
		return staleIfLocked(s.tryLarge(ctx, ledgerWrite{move: move}))
	}
	return staleIfLocked(submit(ctx, s.primary, s.ledger.try, ledgerWrite{move: move}))
}

// changeUnlessLocked runs one statement, which must change a row.
func (s *Store) changeUnlessLocked(ctx context.Context, change statement) error {
	return staleIfLocked(s.change(ctx, relay.ErrStale, change, giveUpOnLocks))
}

func staleIfLocked(err error) error {
	if metLock(err) {
		return relay.ErrStale
	}
	return err
}
