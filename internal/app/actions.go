package app

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// actionLog is a store that logs each audit entry that it commits. Every action
// of an operator has one, so none can be forgotten.
type actionLog struct {
	store.Store
	log *slog.Logger
}

// note logs the entry, if there is one and it has committed. It returns the commit's error.
func (s actionLog) note(entry *audit.Entry, commit error) error {
	if entry == nil || commit != nil {
		return commit
	}
	// A webhook without a name goes by its URL, which may hold a secret.
	label := entry.Subject
	if strings.HasPrefix(string(entry.Action), "outbox.") {
		label = outbox.SinkName(entry.Subject).Label()
	}
	hide := strings.NewReplacer(entry.Subject, label).Replace
	// The message holds the action, so that a flood of one kind hides no other.
	s.log.Info("operator's action: "+string(entry.Action),
		"action", entry.Action, "who", entry.Actor, "subject", label, "reason", hide(entry.Reason), "detail", hide(entry.Detail))
	return nil
}

func (s actionLog) AuditAppend(ctx context.Context, entry audit.Entry) error {
	return s.note(&entry, s.Store.AuditAppend(ctx, entry))
}

func (s actionLog) EntryMove(ctx context.Context, move relay.Move) error {
	return s.note(move.Audit, s.Store.EntryMove(ctx, move))
}

func (s actionLog) MessageWrite(ctx context.Context, write exchange.Write) error {
	return s.note(write.Audit, s.Store.MessageWrite(ctx, write))
}

func (s actionLog) PausePut(ctx context.Context, entry audit.Entry) error {
	return s.note(&entry, s.Store.PausePut(ctx, entry))
}

func (s actionLog) PauseDelete(ctx context.Context, entry audit.Entry) error {
	return s.note(&entry, s.Store.PauseDelete(ctx, entry))
}

func (s actionLog) RevocationPut(ctx context.Context, revocation control.Revocation, entry audit.Entry) error {
	return s.note(&entry, s.Store.RevocationPut(ctx, revocation, entry))
}

func (s actionLog) SinkDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) error {
	return s.note(&entry, s.Store.SinkDrop(ctx, name, entry))
}

func (s actionLog) ParkedRetry(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	count, err := s.Store.ParkedRetry(ctx, name, entry)
	return count, s.note(&entry, err)
}

func (s actionLog) ParkedDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	count, err := s.Store.ParkedDrop(ctx, name, entry)
	return count, s.note(&entry, err)
}

func (s actionLog) SinkPark(ctx context.Context, park outbox.Parked, entry audit.Entry) error {
	return s.note(&entry, s.Store.SinkPark(ctx, park, entry))
}

func (s actionLog) ParkedRetrySome(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error) {
	found, err := s.Store.ParkedRetrySome(ctx, name, cursors, entry)
	return found, s.note(ifDone(len(found) > 0, &entry), err)
}

func (s actionLog) ParkedDropSome(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error) {
	found, err := s.Store.ParkedDropSome(ctx, name, cursors, entry)
	return found, s.note(ifDone(len(found) > 0, &entry), err)
}

func (s actionLog) AccountWrite(ctx context.Context, write account.Write) error {
	return s.note(&write.Audit, s.Store.AccountWrite(ctx, write))
}

func (s actionLog) ApprovalInsert(ctx context.Context, record approval.Record, lifetime time.Duration, entry audit.Entry) (bool, error) {
	inserted, err := s.Store.ApprovalInsert(ctx, record, lifetime, entry)
	return inserted, s.note(ifDone(inserted, &entry), err)
}

func (s actionLog) ApprovalDecide(ctx context.Context, decision approval.Decision, entry audit.Entry) (bool, error) {
	decided, err := s.Store.ApprovalDecide(ctx, decision, entry)
	return decided, s.note(ifDone(decided, &entry), err)
}

func (s actionLog) GUIDRuleChange(ctx context.Context, change guidrule.Change) error {
	return s.note(change.Audit, s.Store.GUIDRuleChange(ctx, change))
}

// ifDone returns the entry of an action that found something to act on.
func ifDone(done bool, entry *audit.Entry) *audit.Entry {
	if !done {
		return nil
	}
	return entry
}
