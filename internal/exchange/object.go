package exchange

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// ErrAltered reports an object that does not hold the bytes that were accepted.
var ErrAltered = blob.ErrAltered

// Object returns where the message's payload is kept.
func (m *Message) Object() blob.Key { return m.Key().Object(m.Partner) }

func (x *Exchange) attributes(m *Message, savedAt time.Time) blob.Attributes {
	return blob.Attributes{ContentType: m.ContentType, Tags: x.Legacy.Tags(m, savedAt)}
}

// StoredAttributes returns what a stored message's object carries, for a copy
// of it in another store: what its upload wrote, with its present status.
func (x *Exchange) StoredAttributes(m *Message) blob.Attributes { return x.attributes(m, m.StoredAt) }

// Intact describes the object of a stored claim, or returns blob.ErrNotFound or
// ErrAltered. A new ETag alone proves nothing: a slow duplicate of the upload
// may have written the same bytes again.
func (x *Exchange) Intact(ctx context.Context, record Record) (blob.Info, error) {
	claim, key := record.Claim, record.Message.Object()
	info, err := x.Blobs.Stat(ctx, key)
	if err != nil || info.ETag == claim.ETag && info.Size == claim.Size {
		return info, err
	}
	digest, info, err := blob.Hash(ctx, x.Blobs, key)
	if err == nil && digest != claim.Digest {
		err = ErrAltered
	}
	return info, err
}
