package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// erasureWords also asks for the word cancel if a route may still send one of the
// messages. Otherwise one person could stop a payment that two must agree to stop.
func (r *Reader) erasureWords(ctx context.Context, rows []job.Row) ([]config.ApprovalWord, error) {
	words := []config.ApprovalWord{config.ApproveErase}
	if r.Operators.NeedApproval(words...) || !r.Operators.NeedApproval(config.ApproveCancel) {
		return words, nil
	}
	for _, row := range rows {
		if cancels, err := r.erasureMayCancel(ctx, row); cancels || err != nil {
			return slices.Concat(words, []config.ApprovalWord{config.ApproveCancel}), err
		}
	}
	return words, nil
}

func (r *Reader) erasureMayCancel(ctx context.Context, row job.Row) (bool, error) {
	subject, badID := OnMessage.Parse(row.Subject)
	if badID != nil || row.Direction == exchange.Outbound {
		return false, nil //nolint:nilerr // the erasure refuses a bad id
	}
	id := exchange.MessageID(subject)
	record, err := r.Store.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: id})
	switch m := record.Message; {
	case err != nil:
		return false, err
	case m != nil:
		return r.routeMaySend(ctx, m)
	case row.Direction == exchange.Inbound:
		return true, nil // it could arrive a moment later, so it has to wait, and is refused then
	}
	// Beside an outbound message, an inbound one that arrives makes the erasure ask for the direction.
	record, err = r.Store.MessageGet(ctx, exchange.Key{Direction: exchange.Outbound, ID: id})
	return record.Message == nil, err
}

// routeMaySend reads the ledger after the message, since a route is closed only once its entry is there.
func (r *Reader) routeMaySend(ctx context.Context, m *exchange.Message) (bool, error) {
	if m.IsErased() || m.Status == exchange.ThreatsFound {
		return false, nil
	}
	switch entry, err := r.Store.EntryGet(ctx, relay.GUID(m.ID)); {
	case errors.Is(err, relay.ErrUnreadable):
		return true, nil
	case !errors.Is(err, relay.ErrNotFound):
		return entry.State != relay.Done, err
	case m.RouteClosed:
		return false, nil
	}
	present, _ := r.Exchange.Routes.Assign(m.Type, m.Partner)
	return m.Route != nil || present != nil, nil
}
