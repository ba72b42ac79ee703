package mailbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/relay"
)

// usualUploads is how many of a partner's latest uploads tell which types it uses.
const usualUploads = 100

// fileSpace is the namespace of the ids of files.
var fileSpace = uuid.MustParse("c1b0a7d4-3e52-4f8b-a6d9-58f2e4c7b913")

// fileID is a name-based UUID of version 8 (RFC 9562). It is a stored format, and so is
// filename.Clean: after a change of either, a file that is sent again would run twice.
func fileID(m *exchange.Message, digest exchange.Digest) exchange.MessageID {
	name := fmt.Appendf(nil, "%x/%x/%x/%s", m.Partner, m.Type, m.FileName, digest)
	return exchange.MessageID(uuid.NewHash(sha256.New(), fileSpace, name, 8).String())
}

// fileMessage completes the message of a file, but for its id, which follows from the content.
func (v view) fileMessage(m exchange.Message) exchange.Message {
	m.Direction, m.Partner, m.SentBy = exchange.Inbound, v.partner, v.principal.Subject
	m.ID = exchange.MessageID(uuid.Nil.String())
	m.FileName = filename.Clean(m.FileName)
	m.ContentType, m.TypeParameters = filename.MediaType(m.FileName), ""
	return m
}

// SendFile is Send for a sender that knows no ids, through a door that knows when a file
// is whole. Of upload.Message it takes Type, FileName and Door. The media type follows from
// the name, and the same partner, type, name and bytes again are the same message.
func (p Partner) SendFile(ctx context.Context, upload Upload) (Stored, error) {
	upload.Message, upload.isFile = p.fileMessage(upload.Message), true
	if _, isChecksum := checksumOf(upload.Message.FileName); isChecksum && upload.LabelFlaw == nil {
		upload.LabelFlaw = errNeedsNoChecksum
	}
	return p.store(ctx, PartnerSends, &upload)
}

// errNeedsNoChecksum keeps a checksum from reaching a backend as if it were a payment.
var errNeedsNoChecksum = refuse(wire.ProblemInvalidRequest, "a %s file is needed only beside a file that comes by SFTP: send just the file itself", checksumEnding)

// storeFile stores a fileMessage under the id of its content.
func (v view) storeFile(ctx context.Context, m exchange.Message, content *spool.Body, wholeness exchange.Wholeness) (Stored, error) {
	m.ID = fileID(&m, content.SHA256())
	var routedBefore bool
	earlier, err := v.parts.Exchange.Receive(ctx, exchange.Upload{
		Message: m, Content: content, Wholeness: wholeness, IsFile: true,
		Admit: func(ctx context.Context) (err error) {
			if routedBefore, err = v.ledgerRemembers(ctx, &m); err != nil {
				return err
			}
			return v.admitNew(ctx, &m, content.Size())
		},
	})
	if err == nil && earlier == nil && routedBefore {
		var record exchange.Record
		record, err = v.parts.Exchange.Store.MessageGet(ctx, m.Key())
		earlier = record.Message
	}
	if err == nil && earlier != nil {
		// Such a sender gets no answer that could say so, and may have meant a second payment.
		err = v.parts.Exchange.Store.MessageRepeated(ctx, earlier.Seq)
	}
	return Stored{Message: m, Earlier: earlier}, err
}

// ledgerRemembers reports a file that its route will not send, though its earlier
// message has expired: the ledger may keep a GUID for longer than that.
func (v view) ledgerRemembers(ctx context.Context, m *exchange.Message) (bool, error) {
	if !slices.Contains(v.parts.Routes.TypesFor(v.partner), m.Type) {
		return false, nil
	}
	switch _, err := v.parts.Store.EntryGet(ctx, relay.GUID(m.ID)); {
	case err == nil, errors.Is(err, relay.ErrUnreadable):
		return true, nil
	case errors.Is(err, relay.ErrNotFound):
		return false, nil
	default:
		return false, err
	}
}

// SendTypes returns the types that the partner may send, in order. If it may send others
// too, they are those that a route takes from it or that it has sent lately.
func (p Partner) SendTypes(ctx context.Context) (types []string, others bool, _ error) {
	if err := p.admit(ctx, PartnerSends, nil); err != nil {
		return nil, false, err
	}
	if sender := p.records.partner; sender != nil {
		types = append(types, sender.Limits.Types...)
	}
	if app := p.records.app; app != nil {
		types = append(types, app.Limits.Types...)
	}
	if others = len(types) == 0; others {
		latest, err := p.parts.Exchange.Uploads(ctx, p.partner, 0, usualUploads)
		if err != nil {
			return nil, false, err
		}
		types = p.parts.Routes.TypesFor(p.partner)
		for i := range latest {
			types = append(types, latest[i].Type)
		}
	}
	slices.Sort(types)
	return slices.DeleteFunc(slices.Compact(types), func(t string) bool { return p.checkSendable(t) != nil }), others, nil
}

// CheckType refuses a type that the partner may not send.
func (p Partner) CheckType(ctx context.Context, messageType string) error {
	return p.admitTo(ctx, messageType)
}

// admitTo is admit for the files of one type.
func (v *view) admitTo(ctx context.Context, messageType string) error {
	if err := v.admit(ctx, PartnerSends, nil); err != nil {
		return err
	}
	return v.checkSendable(messageType)
}

// MaxBody returns the size of the largest file that the partner may send.
func (p Partner) MaxBody(ctx context.Context) (int64, error) {
	if err := p.admit(ctx, PartnerSends, nil); err != nil {
		return 0, err
	}
	return p.maxBody(), nil
}

func (v view) checkSendable(messageType string) error {
	m := v.fileMessage(exchange.Message{Type: messageType})
	if err := v.parts.Exchange.Check(&m); err != nil {
		return err
	}
	return v.records.checkNew(&m, 0)
}
