package relay

import (
	"cmp"
	"context"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/chore"
)

const purgeBatch = 250

// Purge deletes the Done entries that are older than the retention, and counts them.
func (l *Ledger) Purge(ctx context.Context, request Pass) (int, error) {
	if request.DryRun {
		return l.Store.EntriesPurge(ctx, Purge{Target: request.Target, Age: l.Retention, Limit: purgeBatch, DryRun: true})
	}
	entry := request.Intent.Entry(audit.LedgerPurge, cmp.Or(string(request.Target), "all targets"), "DONE for more than "+l.Retention.String())
	if err := l.Audit.AuditAppend(ctx, *entry); err != nil {
		return 0, err
	}
	defer l.recent.forget()
	return l.purge(ctx, request.Target)
}

func (l *Ledger) purgeExpired(ctx context.Context) error {
	_, err := l.purge(ctx, "")
	return err
}

func (l *Ledger) purge(ctx context.Context, target TargetName) (int, error) {
	return chore.InBatches(ctx, purgeBatch, func() (int, error) {
		return l.Store.EntriesPurge(ctx, Purge{Target: target, Age: l.Retention, Limit: purgeBatch})
	})
}
