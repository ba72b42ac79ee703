package mailbox

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/route"
)

// Receipt tells a partner what became of its upload. Its JSON is public.
type Receipt struct {
	MessageID   exchange.MessageID  `json:"messageId"`
	MessageType string              `json:"messageType"`
	Size        int64               `json:"size"`
	SHA256      string              `json:"sha256,omitempty"`
	ReceivedAt  time.Time           `json:"receivedAt"`
	ScanStatus  exchange.ScanStatus `json:"scanStatus,omitempty"`
	Collected   bool                `json:"collected"`
	CollectedAt time.Time           `json:"collectedAt,omitzero"`
	Route       *route.Progress     `json:"route,omitempty"`
	// RoutedAs is the spelling of the message's type that a route would have taken from this partner.
	RoutedAs string `json:"routedAs,omitempty"`
}

// Receipt returns the receipt of one of the partner's uploads. Another partner's is
// exchange.ErrNotFound.
func (p Partner) Receipt(ctx context.Context, id exchange.MessageID) (Receipt, error) {
	if err := p.admit(ctx, PartnerReadsReceipts, nil); err != nil {
		return Receipt{}, err
	}
	record, err := p.parts.Exchange.Receipt(ctx, p.partner, id)
	if err != nil {
		return Receipt{}, err
	}
	m := record.Message
	receipt := Receipt{
		MessageID: id, MessageType: m.Type, Size: m.Size, ReceivedAt: m.StoredAt, ScanStatus: m.Status,
		Collected: !m.CollectedAt.IsZero(), CollectedAt: m.CollectedAt,
	}
	if record.Claim != nil {
		receipt.SHA256 = record.Claim.Digest.String()
	}
	receipt.Route, err = p.parts.Routes.Progress(ctx, p.parts.Store, record)
	if receipt.Route == nil && m.Route == nil {
		receipt.RoutedAs = p.parts.Routes.Alike(m.Type, p.partner)
	}
	return receipt, err
}
