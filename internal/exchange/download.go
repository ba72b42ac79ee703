package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Payload is an open message. Reading fails with ErrAltered before the last
// byte if the object is not what was accepted.
type Payload struct {
	io.ReadCloser
	Message Message
	Size    int64
	// Digest is zero for a message that MES stored, until it is adopted.
	Digest Digest
}

// BlockedError reports a message that the gate holds.
type BlockedError struct{ Status ScanStatus }

func (e *BlockedError) Error() string {
	switch e.Status {
	case ThreatsFound:
		return "the malware scan found a threat in the message"
	case ScanFailed:
		return "the malware scan of the message failed; an operator can rescan or release it"
	case Waiting:
		return "the file is not known to be whole; it waits for its checksum, or for an operator"
	default:
		return "the message has no clean verdict yet; download it after its message.received event"
	}
}

// UnacceptableError reports a message whose media type the reader does not accept.
type UnacceptableError struct{ ContentType string }

func (e *UnacceptableError) Error() string {
	return fmt.Sprintf("the message is %s, which the Accept header excludes", e.ContentType)
}

// Accepts tells whether a reader takes a media type. Nil takes any.
type Accepts func(contentType string) bool

func (a Accepts) check(m *Message) error {
	if a != nil && !a(m.ContentType) {
		return &UnacceptableError{m.ContentType}
	}
	return nil
}

// OpenInbound opens a partner's message if the gate lets it through. Its errors
// include ErrNotFound, ErrErased, *BlockedError and *UnacceptableError.
func (x *Exchange) OpenInbound(ctx context.Context, id MessageID, accepts Accepts) (*Payload, error) {
	if err := checkID(id); err != nil { // without a row, its object is looked for
		return nil, err
	}
	payload, err := retryRaces(ctx, func() (*Payload, error) {
		record, err := x.readInbound(ctx, id)
		if err != nil {
			return nil, err
		}
		if record.Message != nil && record.Message.IsErased() {
			return nil, ErrErased
		}
		m, etag, err := x.Legacy.Describe(ctx, id, record)
		if errors.Is(err, ErrNoRow) {
			return nil, x.withoutRow(ctx, id)
		} else if err != nil {
			return nil, err
		}
		passes := m.Status.Deliverable(!x.GateOpen)
		// A blocked message is reported as that even if its object cannot be read.
		if m.ContentType, err = x.Legacy.ContentType(ctx, &m); err != nil && passes {
			return nil, err
		}
		if err := accepts.check(&m); err != nil {
			return nil, err
		}
		if !passes {
			return nil, &BlockedError{m.Status}
		}
		return x.open(ctx, record, m, etag)
	})
	return payload, notFound(err)
}

// withoutRow explains an upload that has not finished, or never will. Its object
// may be there, and is held like any other that has no verdict.
func (x *Exchange) withoutRow(ctx context.Context, id MessageID) error {
	if !x.Scanning {
		return ErrNotFound
	}
	if _, err := x.Blobs.Stat(ctx, Key{Inbound, id}.Object("")); err != nil {
		return err
	}
	return &BlockedError{ScanPending}
}

// open opens the object and then makes sure that the record still stands: the
// id may have expired and been given other bytes since it was read. An etag, if
// given, is that of the object from which m was described.
func (x *Exchange) open(ctx context.Context, record Record, m Message, etag blob.ETag) (*Payload, error) {
	if record.unfinished() {
		return nil, ErrNotFound
	}
	body, info, err := x.Blobs.Open(ctx, m.Object())
	if errors.Is(err, blob.ErrNotFound) {
		return nil, cmp.Or(x.checkUnchanged(ctx, m.Key(), record), err) // it may have been erased meanwhile
	} else if err != nil {
		return nil, err
	}
	switch err = x.checkUnchanged(ctx, m.Key(), record); {
	case err != nil:
	case etag != "" && info.ETag != etag:
		err = ErrStale
	case record.Claim == nil:
		return &Payload{body, m, info.Size, Digest{}}, nil
	default:
		var checked *verifier
		if checked, err = verify(body, info.Size, record.Claim); err == nil {
			return &Payload{checked, m, info.Size, record.Claim.Digest}, nil
		}
	}
	_ = body.Close() // it was not read
	return nil, err
}

func notFound(err error) error {
	if errors.Is(err, blob.ErrNotFound) {
		return ErrNotFound
	}
	return err
}

// repairFor is how long a message that is being stored again holds a cursor up.
const repairFor = time.Hour

var errBeingStored = fmt.Errorf("%w: it is being stored again", ErrNotFound)

// OpenOutbound opens one of a partner's messages. Another partner's is ErrNotFound.
func (x *Exchange) OpenOutbound(ctx context.Context, partner PartnerID, id MessageID, accepts Accepts) (*Payload, error) {
	get := x.Store.MessageGetLagging
	payload, err := retryRaces(ctx, func() (*Payload, error) {
		record, err := get(ctx, Key{Outbound, id})
		get = x.Store.MessageGet
		if err != nil {
			return nil, err
		}
		if record.Message == nil {
			return nil, ErrNotFound
		}
		if record.Message.Partner != partner || record.unfinished() || record.Message.IsErased() {
			// The replica may be behind.
			if err := x.checkUnchanged(ctx, Key{Outbound, id}, record); err != nil {
				return nil, err
			}
			if record.Message.Partner == partner && record.Message.IsErased() {
				return nil, ErrErased
			}
			if record.Message.Partner == partner && record.Now.Sub(record.Message.StoredAt) < repairFor {
				return nil, errBeingStored
			}
			return nil, ErrNotFound
		}
		if err := accepts.check(record.Message); err != nil {
			return nil, err
		}
		return x.open(ctx, record, *record.Message, "")
	})
	return payload, notFound(err)
}

// Collected notes that a message was downloaded to its end, and by whom.
func (x *Exchange) Collected(ctx context.Context, m *Message, by string) error {
	if m.Seq == 0 || !m.CollectedAt.IsZero() {
		return nil
	}
	return x.Store.MessageCollected(ctx, m.Direction, m.Seq, by)
}
