package admin

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
)

// ScanHistory returns an inbound message's scan outcomes, oldest first. It is
// empty for an id that has no such message.
func (s *Service) ScanHistory(ctx context.Context, id exchange.MessageID) ([]exchange.ScanStep, error) {
	record, err := s.Store.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: id})
	if err != nil || record.Message == nil {
		return []exchange.ScanStep{}, err
	}
	steps, err := s.Store.ScanSteps(ctx, record.Message.Seq)
	return append([]exchange.ScanStep{}, steps...), err
}
