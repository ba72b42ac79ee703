package mailbox

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
)

// MaxListed is the most files or uploads that one call gives.
const MaxListed = 1000

// File is a message that waits for the partner's confirmation.
type File = exchange.File

// Files returns the partner's files after that sequence number, the oldest first. It
// gives at most MaxListed, and else fewer than limit only at the end.
func (p Partner) Files(ctx context.Context, afterSeq int64, limit int) ([]File, error) {
	if err := p.admit(ctx, PartnerFetches, nil); err != nil {
		return nil, err
	}
	return p.parts.Exchange.Files(ctx, p.partner, afterSeq, min(limit, MaxListed))
}

// FileNamed returns the oldest of the partner's files with that name, or exchange.ErrNotFound.
func (p Partner) FileNamed(ctx context.Context, name string) (File, error) {
	if err := p.admit(ctx, PartnerFetches, nil); err != nil {
		return File{}, err
	}
	return p.parts.Exchange.FileNamed(ctx, p.partner, name)
}

// Open is Download for a door whose client asks for one piece after another. The
// context must last until the caller has closed the download.
func (p Partner) Open(ctx context.Context, id exchange.MessageID) (*Download, error) {
	if err := p.admit(ctx, PartnerFetches, nil); err != nil {
		return nil, err
	}
	download, err := p.beginDownload(ctx, func() (*exchange.Payload, error) { return p.parts.Exchange.OpenOutbound(ctx, p.partner, id, nil) })
	if err != nil {
		return nil, err
	}
	return &download, nil
}

// ConfirmCollected is Confirm for a message that has been downloaded to its end,
// through any door and node. For any other it returns exchange.ErrNotCollected.
func (p Partner) ConfirmCollected(ctx context.Context, id exchange.MessageID) error {
	if err := p.admit(ctx, PartnerConfirms, nil); err != nil {
		return err
	}
	return p.parts.Exchange.AcknowledgeCollected(ctx, p.partner, id)
}
