package api

import (
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	routing "github.com/waybill/waybill/internal/route"
)

// Receipt tells a partner what became of its upload.
type Receipt struct {
	MessageID   exchange.MessageID  `json:"messageId"`
	MessageType string              `json:"messageType"`
	Size        int64               `json:"size"`
	SHA256      string              `json:"sha256,omitempty"`
	ReceivedAt  time.Time           `json:"receivedAt"`
	ScanStatus  exchange.ScanStatus `json:"scanStatus,omitempty"`
	Collected   bool                `json:"collected"`
	CollectedAt time.Time           `json:"collectedAt,omitzero"`
	Route       *routing.Progress   `json:"route,omitempty"`
	// RoutedAs is the spelling of the message's type that a route would have taken from this partner.
	RoutedAs string `json:"routedAs,omitempty"`
}

func (s *Server) receipt(c *call) error {
	in := input{call: c}
	id, partner := in.messageID(), in.partner()
	if err := in.asPartner(auth.InboundWrite, partner); err != nil {
		return err
	}
	record, err := s.Hub.Exchange.Receipt(c.context(), partner, id)
	if err != nil {
		return err
	}
	m := record.Message
	receipt := Receipt{
		MessageID: id, MessageType: m.Type, Size: m.Size, ReceivedAt: m.StoredAt, ScanStatus: m.Status,
		Collected: !m.CollectedAt.IsZero(), CollectedAt: m.CollectedAt,
	}
	if record.Claim != nil {
		receipt.SHA256 = record.Claim.Digest.String()
	}
	if receipt.Route, err = s.Hub.Routes.Progress(c.context(), s.Hub.Store, record); err != nil {
		return err
	}
	if receipt.Route == nil && m.Route == nil {
		receipt.RoutedAs = s.Hub.Routes.Alike(m.Type, partner)
	}
	return sendJSON(c, http.StatusOK, receipt)
}

func (s *Server) acknowledge(c *call) error {
	in := input{call: c}
	id, partner := in.messageID(), in.partner()
	if err := in.asPartner(auth.OutboundRead, partner); err != nil {
		return err
	}
	if err := s.Hub.Exchange.Acknowledge(c.context(), partner, id); err != nil {
		return err
	}
	return c.send(http.StatusNoContent, "", nil)
}
