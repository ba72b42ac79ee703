package exchange

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/lib/filename"
)

// sizeWidth is how many objects of MES are asked for their size at once.
const sizeWidth = 16

// ErrNotCollected refuses the confirmation of a file that its partner has not downloaded.
// By name, it may be a newer file than the one that the partner means.
var ErrNotCollected = &RefusedError{"the file has not been downloaded to its end, so it cannot be confirmed yet"}

// File is an outbound message that its partner has not confirmed.
type File struct {
	Message Message
	Name    string
	Size    int64
}

// NameOrID returns the message's name. Without one, that is its id with the extension of its media type.
func (m *Message) NameOrID() string {
	return cmp.Or(m.FileName, string(m.ID)+filename.Extension(m.ContentType))
}

// Files returns a partner's files after that sequence number, the oldest first. It
// gives fewer than limit only at the end.
func (x *Exchange) Files(ctx context.Context, partner PartnerID, afterSeq int64, limit int) ([]File, error) {
	if err := partner.Check(); err != nil {
		return nil, err
	}
	var files []File
	for len(files) < limit {
		want := limit - len(files)
		records, err := x.Store.MessagesUnconfirmed(ctx, partner, "", afterSeq, want)
		if err != nil {
			return nil, err
		}
		found, err := x.filesOf(ctx, records)
		if files = append(files, found...); err != nil || len(records) < want {
			return files, err
		}
		afterSeq = records[len(records)-1].Message.Seq
	}
	return files, nil
}

// FileNamed returns the oldest of a partner's files with that name, or ErrNotFound.
func (x *Exchange) FileNamed(ctx context.Context, partner PartnerID, name string) (File, error) {
	if err := partner.Check(); err != nil {
		return File{}, err
	}
	if name == "" || filename.Clean(name) != name {
		return File{}, ErrNotFound
	}
	records, err := x.Store.MessagesUnconfirmed(ctx, partner, name, 0, 1)
	if err != nil {
		return File{}, err
	}
	if id := MessageID(strings.TrimSuffix(name, path.Ext(name))); checkID(id) == nil {
		record, err := x.Store.MessageGet(ctx, Key{Outbound, id})
		if err != nil {
			return File{}, err
		}
		if m := record.Message; m != nil && m.Partner == partner && m.NameOrID() == name && m.AckedAt.IsZero() && !m.IsErased() {
			records = append(records, record)
		}
	}
	files, err := x.filesOf(ctx, records)
	if err != nil || len(files) == 0 {
		return File{}, cmp.Or(err, ErrNotFound)
	}
	return slices.MinFunc(files, func(a, b File) int { return cmp.Compare(a.Message.Seq, b.Message.Seq) }), nil
}

// filesOf asks the objects for the sizes that no claim has, and leaves out those that are gone.
func (x *Exchange) filesOf(ctx context.Context, records []Record) ([]File, error) {
	files, unsized := make([]File, len(records)), []*File(nil)
	for i, record := range records {
		files[i] = File{Message: *record.Message, Name: record.Message.NameOrID(), Size: -1}
		if record.Claim != nil {
			files[i].Size = record.Claim.Size
		} else {
			unsized = append(unsized, &files[i])
		}
	}
	err := chore.Each(unsized, sizeWidth, func(_ int, file *File) error {
		info, err := x.Blobs.Stat(ctx, file.Message.Object())
		if err == nil {
			file.Size = info.Size
		} else if errors.Is(err, blob.ErrNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(file File) bool { return file.Size < 0 }), nil
}

// AcknowledgeCollected is Acknowledge for a message that has been downloaded to its end, and else ErrNotCollected.
func (x *Exchange) AcknowledgeCollected(ctx context.Context, partner PartnerID, id MessageID) error {
	record, err := x.owned(ctx, partner, Key{Outbound, id})
	if err != nil {
		return err
	}
	if m := record.Message; m.CollectedAt.IsZero() && m.AckedAt.IsZero() {
		return ErrNotCollected
	}
	return x.acknowledge(ctx, record.Message)
}

// Uploads returns a partner's inbound messages before that sequence number, the latest first.
func (x *Exchange) Uploads(ctx context.Context, partner PartnerID, beforeSeq int64, limit int) ([]Message, error) {
	if err := partner.Check(); err != nil || limit <= 0 {
		return nil, err
	}
	return x.Store.MessagesList(ctx, Filter{Direction: Inbound, Partner: partner, BeforeSeq: beforeSeq, Limit: limit})
}
