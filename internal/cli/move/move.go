package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/store/identity"
)

// Request asks for a move.
type Request struct {
	// From is the data folder of the stopped hub.
	From string
	// SkipLost moves the hub although payloads are missing or damaged.
	SkipLost bool
	Intent   audit.Intent
	Progress Progress
	Log      *slog.Logger
}

// Counts says what was copied and checked. Its members are nil for a part that stays.
type Counts struct {
	Database *Rows     `json:"database,omitempty"`
	Payloads *Payloads `json:"payloads,omitempty"`
}

// Report says what a move did. It has no counts if all had been moved before.
type Report struct {
	Store identity.ID `json:"store"`
	Counts
	// OtherKeyKept is true if the config names a token key that is not the old folder's.
	OtherKeyKept bool `json:"otherKeyKept"`
	// Deletable lists what is left in the old folder that no hub needs.
	Deletable []string `json:"deletable"`
}

// Run moves the parts of the hub in request.From for which cfg names other stores.
// After an error or a crash it can be run again.
func Run(ctx context.Context, cfg config.Config, request Request) (report Report, err error) {
	m, release, err := newMover(cfg, request)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, release()) }()
	if cfg.Database.URL == "" && cfg.Storage.S3 == nil {
		return report, errors.New("the config names no store to move to: give it database.url, storage.s3 or both, and name it with --config")
	}
	if err := m.findHub(ctx); err != nil {
		return report, err
	}
	if err := m.openKeys(ctx); err != nil {
		return report, err
	}
	// Once all has been checked, a run only finishes the move. Before that it plans again.
	if m.record.Checked == nil {
		if err := m.plan(ctx); err != nil {
			return report, err
		}
		m.warnOfClear()
	}
	if m.record != (record{}) {
		if report.OtherKeyKept, err = m.carryOut(ctx); err != nil {
			return report, m.explain(err)
		}
		report.Counts = *m.record.Checked
	}
	report.Store = m.mark.ID
	if report.Deletable, err = m.deletable(ctx); err == nil && m.record == (record{}) && len(report.Deletable) == 0 {
		err = fmt.Errorf("there is nothing to move: the hub in %s already uses the stores that the config names", m.From)
	}
	return report, err
}

// explain adds to an error what state it has left the hub in.
func (m *mover) explain(err error) error {
	switch {
	case m.mark.Phase == identity.InUse:
		return err
	case m.record.Checked == nil:
		return fmt.Errorf("%w\nThe move is unfinished, and no hub starts on either side: run the command again, or add --undo", err)
	}
	return fmt.Errorf("%w\nAll has been copied and checked: run the command again to finish the move", err)
}

// carryOut makes all changes. It begins with the targets' own preparation, which
// may fail for their settings, and then leaves the hub as it was.
func (m *mover) carryOut(ctx context.Context) (otherKeyKept bool, err error) {
	var payloads blob.Marked
	if m.record.Payloads != "" {
		if m.record.Checked != nil {
			if err := m.checkFilledPayloads(ctx); err != nil {
				return false, err
			}
		}
		var release func()
		if payloads, release, err = m.newPayloads.open(ctx, m.keys); err != nil {
			return false, err
		}
		defer release()
	}
	// The config's data folder gets a part, so no hub may start on it meanwhile.
	if !m.sameFolder && (m.cfg.Database.URL == "" || m.cfg.Storage.S3 == nil) {
		release, locked := app.Folder(m.cfg.Data).Lock()
		if locked != nil {
			return false, locked
		}
		defer func() { err = errors.Join(err, release()) }()
	}
	// This comes early, since even a hub that is refused makes itself a key.
	if m.cfg.Auth.Local.Enabled {
		otherKeyKept, err = auth.CopyKey(config.Config{Data: m.From}.TokenKeyFile(), m.cfg.TokenKeyFile())
		if durable.IgnoreAbsent(err) != nil {
			return false, fmt.Errorf("copy the token key: %w", err)
		}
	}
	if err := m.copyHostKey(); err != nil {
		return false, err
	}
	return otherKeyKept, using(ctx, m.hub.open, func(hub openDatabase) error {
		if m.record.Checked == nil {
			if err := m.begin(ctx, hub, payloads); err != nil {
				return err
			}
			if err := m.copy(ctx, hub, payloads); err != nil {
				return err
			}
		}
		return m.finish(ctx, hub, payloads)
	})
}

// begin keeps hubs out of both sides. The hub's database comes first, because a
// later run knows the targets by the tickets there.
func (m *mover) begin(ctx context.Context, hub openDatabase, payloads blob.Marked) error {
	if m.mark.ID == "" {
		id := cmp.Or(m.id, identity.NewID())
		if err := hub.IdentityClaim(ctx, id, ""); err != nil {
			return err
		}
		m.mark.ID = id
	}
	id := m.mark.ID
	if err := m.setMark(ctx, hub, m.record.mark(id, identity.Moving)); err != nil {
		return err
	}
	if m.reserveDatabase {
		if err := m.newDatabase.reserve(ctx, record{Database: m.record.Database}.mark(id, identity.Moving)); err != nil {
			return err
		}
	}
	if m.record.Payloads == "" {
		return nil
	}
	// Without a ticket, the old folder can never be taken for the target.
	if err := m.oldFolder.mark(ctx, record{}.mark(id, identity.Moving)); err != nil || !m.reservePayloads {
		return err
	}
	if err := identity.CreateMarks(ctx, payloads, record{Payloads: m.record.Payloads}.mark(id, identity.Moving)); err != nil {
		return err
	}
	return m.checkFilledPayloads(ctx) // a hub or another move may have come first
}

// copy takes the payloads first, so that the claims travel with their new ETags.
func (m *mover) copy(ctx context.Context, hub openDatabase, payloads blob.Store) error {
	var counts Counts
	if m.record.Payloads != "" {
		files := payloadCopy{payloadFolder: m.payloadFolder(), claims: hub, target: payloads}
		if err := using(ctx, m.hub.messages, func(list messageReader) error { return files.run(ctx, list) }); err != nil {
			return err
		}
		counts.Payloads = &files.report
	}
	if m.record.Database != "" {
		rows, err := m.newDatabase.fill(ctx, m.oldFile, m.Progress)
		if err != nil {
			return err
		}
		counts.Database = &rows
	}
	checked := m.record
	checked.Checked = &counts
	err := m.setMark(ctx, hub, checked.mark(m.mark.ID, identity.Moving))
	if err == nil {
		m.record = checked
	}
	return err
}

// finish closes the old parts for good, and opens the new ones. The database in
// which the hub goes on is the last, so no hub starts before all is done.
func (m *mover) finish(ctx context.Context, hub openDatabase, payloads blob.Marked) error {
	id := m.mark.ID
	var arrived identity.Found
	if m.record.Database != "" {
		var err error
		if arrived, err = m.newDatabase.peek(ctx); err != nil {
			return err
		} else if !m.record.fillsDatabase(arrived.Mark) {
			return fmt.Errorf("this move's database does not go to %s: name the config with which it began", m.newDatabase)
		}
	}
	if m.record.Payloads != "" {
		if err := m.oldFolder.mark(ctx, record{}.mark(id, identity.MovedAway)); err != nil {
			return err
		}
		if err := identity.ReplaceMarks(ctx, payloads, identity.Mark{ID: id}); err != nil {
			return err
		}
	}
	state, err := hub.IdentityGet(ctx, "")
	if err != nil {
		return err
	}
	// The new epoch voids the old folder's note, whose counter stays behind.
	renewal := identity.Renewal{Former: state.Former, Audit: *m.Intent.Entry(audit.StoreMove, string(id), m.detail())}
	openToHubs := func(db openDatabase, from identity.Mark) error {
		if err := db.IdentityRenew(ctx, renewal); err != nil {
			return err
		}
		return db.IdentityMark(ctx, from, identity.Mark{ID: id})
	}
	if m.record.Database == "" {
		return openToHubs(hub, m.mark)
	}
	if err := m.setMark(ctx, hub, m.record.mark(id, identity.MovedAway)); err != nil {
		return err
	}
	return using(ctx, m.newDatabase.open, func(db openDatabase) error { return openToHubs(db, arrived.Mark) })
}

// deletable returns the parts in the old folder that have been moved away.
func (m *mover) deletable(ctx context.Context) ([]string, error) {
	paths := []string{}
	old, err := m.oldFile.peek(ctx)
	if old.Phase == identity.MovedAway {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			if _, err := os.Lstat(string(m.oldFile) + suffix); err == nil {
				paths = append(paths, string(m.oldFile)+suffix)
			}
		}
	}
	marks, unread := m.oldFolder.marks(ctx)
	if anyMark(marks, func(mark identity.Mark) bool { return mark.Phase == identity.MovedAway }) {
		paths = append(paths, string(m.oldFolder))
	}
	return paths, errors.Join(err, unread)
}
