package move

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/store/identity"
)

// Undo gives up an unfinished move, so that the hub in request.From starts again,
// and reports whether there was one. The targets need not answer. They keep their
// marks, so no hub ever starts on what has arrived there.
func Undo(ctx context.Context, cfg config.Config, request Request) (undone bool, err error) {
	m, release, err := newMover(cfg, request)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, release()) }()
	if err := m.findHub(ctx); err != nil {
		return false, err
	}
	if m.record.Checked != nil {
		return false, errors.New("it is too late to undo the move, since all has been copied and checked: run the command without --undo to finish it")
	}
	if m.mark.Phase == identity.InUse {
		moved, err := m.deletable(ctx)
		if len(moved) > 0 {
			return false, fmt.Errorf("the move from %s is finished, and cannot be undone: the new stores may have been used since", m.From)
		}
		return false, err
	}
	return true, using(ctx, m.hub.open, func(hub openDatabase) error {
		inUse := identity.Mark{ID: m.mark.ID}
		if m.record.Payloads != "" {
			if err := m.oldFolder.mark(ctx, inUse); err != nil {
				return err
			}
		}
		if err := hub.AuditAppend(ctx, *m.Intent.Entry(audit.StoreMoveUndo, string(m.mark.ID), m.record.parts()+" of "+m.From)); err != nil {
			return err
		}
		return m.setMark(ctx, hub, inUse)
	})
}
