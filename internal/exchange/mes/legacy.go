package mes

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// Legacy implements [exchange.Legacy].
type Legacy struct {
	Blobs blob.Store
	// UseTags writes MES's tags, and believes them where there is no row or no
	// verdict. A row without a status is completed from its tags in any case.
	UseTags bool
	// GateOpen is the exchange's.
	GateOpen bool
	Log      *slog.Logger
}

// Describe implements [exchange.Legacy].
func (l Legacy) Describe(ctx context.Context, id exchange.MessageID, record exchange.Record) (exchange.Message, blob.ETag, error) {
	switch row := record.Message; {
	case row != nil && row.Status != "":
		return *row, "", nil
	case row != nil:
		return l.fromTags(ctx, *row)
	case l.UseTags && record.Claim == nil: // with a claim, it is an upload to the hub that has not finished
		return l.fromTags(ctx, exchange.Message{Direction: exchange.Inbound, ID: id})
	}
	return exchange.Message{}, "", exchange.ErrNoRow
}

// ContentType implements [exchange.Legacy].
func (l Legacy) ContentType(ctx context.Context, m *exchange.Message) (string, error) {
	if m.ContentType != "" {
		return m.ContentType, nil
	}
	info, err := l.Blobs.Stat(ctx, m.Object())
	return bareType(info.ContentType), err
}

func bareType(contentType string) string {
	bare, _, _ := strings.Cut(contentType, ";")
	return cmp.Or(strings.TrimSpace(bare), "application/octet-stream")
}

// Claim implements [exchange.Legacy].
func (l Legacy) Claim(ctx context.Context, m *exchange.Message) (*exchange.Claim, error) {
	digest, info, err := blob.Hash(ctx, l.Blobs, m.Object())
	if err != nil {
		return nil, err
	}
	return &exchange.Claim{Owner: m.Partner, Digest: digest, Size: info.Size, Stored: true, Adopted: true, ETag: info.ETag}, nil
}

// Repeated implements [exchange.Legacy].
func (l Legacy) Repeated(ctx context.Context, upload *exchange.Upload) (*exchange.Message, error) {
	if !l.UseTags || upload.Message.Direction != exchange.Inbound {
		return nil, nil
	}
	earlier, _, err := l.Describe(ctx, upload.Message.ID, exchange.Record{})
	var digest exchange.Digest
	switch {
	case err != nil:
	case earlier.Partner != "" && earlier.Partner != upload.Message.Partner:
		return nil, exchange.ErrOtherPartner
	case earlier.Partner == "" || earlier.Status != exchange.ThreatsFound && !earlier.Status.Deliverable(!l.GateOpen):
		return nil, nil // it was never served
	default:
		digest, _, err = blob.Hash(ctx, l.Blobs, earlier.Object())
	}
	switch {
	case errors.Is(err, blob.ErrNotFound): // it has expired since the upload met it
		return nil, exchange.ErrStale
	case err != nil:
		return nil, err
	case digest != upload.Content.SHA256():
		return nil, exchange.ErrOtherContent
	}
	return &earlier, nil
}
