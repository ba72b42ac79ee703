package schema

import (
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
)

// Staged is a partner's file that is no message, without the time of its expiry.
var Staged = column.List[exchange.Staged]{
	column.Name("partner", func(s *exchange.Staged) *exchange.PartnerID { return &s.Partner }),
	column.Hash("place", func(s *exchange.Staged) *exchange.Digest { return &s.Place }),
	column.Name("id", func(s *exchange.Staged) *exchange.MessageID { return &s.ID }),
	column.Name("kind", func(s *exchange.Staged) *exchange.StagedKind { return &s.Kind }),
	column.Name("type", func(s *exchange.Staged) *string { return &s.Type }),
	column.Name("name", func(s *exchange.Staged) *string { return &s.Name }),
	column.Int("size", func(s *exchange.Staged) *int64 { return &s.Size }),
	column.Hash("digest", func(s *exchange.Staged) *exchange.Digest { return &s.Digest }),
	column.Time("staged_at", func(s *exchange.Staged) *time.Time { return &s.At }).Managed(),
}
