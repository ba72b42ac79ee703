package mailbox

import (
	"context"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

// Receipt returns the receipt of one of the partner's uploads. Another partner's is
// exchange.ErrNotFound.
func (p Partner) Receipt(ctx context.Context, id exchange.MessageID) (wire.Receipt, error) {
	if err := p.admit(ctx, PartnerReadsReceipts, nil); err != nil {
		return wire.Receipt{}, err
	}
	record, err := p.parts.Exchange.Receipt(ctx, p.partner, id)
	if err != nil {
		return wire.Receipt{}, err
	}
	m := record.Message
	if p.records.narrowMessages() && !p.records.showsLabels(m.Partner, m.Type) {
		return wire.Receipt{}, errHidden
	}
	receipt := wire.Receipt{
		MessageID: id, MessageType: m.Type, Size: m.Size, ReceivedAt: m.StoredAt, ScanStatus: wire.ScanStatus(m.Status),
		Collected: !m.CollectedAt.IsZero(), CollectedAt: m.CollectedAt,
		FileName: m.FileName, Waiting: m.Status == exchange.Waiting, RepeatedAt: m.RepeatedAt, ErasedAt: m.ErasedAt,
	}
	if m.Status == exchange.Waiting || m.Status == exchange.Erased {
		receipt.ScanStatus = ""
	}
	if record.Digest() != (exchange.Digest{}) {
		receipt.SHA256 = record.Claim.Digest.String()
	}
	receipt.Route, err = p.parts.Routes.Progress(ctx, p.parts.Store, record)
	if receipt.Route == nil && m.Route == nil {
		receipt.RoutedAs = p.parts.Routes.Alike(m.Type, p.partner)
	}
	return receipt, err
}

// Uploads returns the partner's uploads before that sequence number, or from the
// latest on if it is zero. It gives at most MaxListed, and fewer only at the end.
func (p Partner) Uploads(ctx context.Context, beforeSeq int64, limit int) ([]exchange.Message, error) {
	if err := p.admit(ctx, PartnerReadsReceipts, nil); err != nil {
		return nil, err
	}
	if app := p.records.app; app != nil && len(app.Limits.Types) > 0 {
		return nil, errTypedApp
	}
	return p.parts.Exchange.Uploads(ctx, p.partner, beforeSeq, min(limit, MaxListed))
}
