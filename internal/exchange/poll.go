package exchange

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// A list ends at MaxPage messages, or once their Weight has passed MaxPageWeight.
const (
	MaxPage       = 10_000
	MaxPageWeight = 8 << 20
	pollStep      = 500
	// maxSkips bounds the messages without a payload that one call of Next passes over.
	maxSkips = 1000
)

// Errors of Next. Both are also ErrNotFound.
var (
	ErrNothingNew    = fmt.Errorf("%w: nothing follows that one yet", ErrNotFound)
	ErrUnknownCursor = fmt.Errorf("%w: the id is none of this partner's; list the messages to find a new cursor", ErrNotFound)
)

// ErrStillSearching reports that Next has used up its work. The same call again goes on from there.
var ErrStillSearching = errors.New("many messages after that one have expired, and the hub is still passing over them; ask again")

// List returns a partner's outbound messages after the cursor, or from the
// oldest if the cursor was never the partner's. It calls charge with the weight
// of each part that it has read, and gives up if that fails.
func (x *Exchange) List(ctx context.Context, poll Poll, charge func(weight int64) error) ([]Message, error) {
	if err := poll.check(); err != nil || poll.Limit == 0 {
		return nil, err
	}
	var listed []Message
	for want, weight := min(poll.Limit, MaxPage), int64(0); ; poll.After = listed[len(listed)-1].ID {
		poll.Limit = min(want-len(listed), pollStep)
		page, err := x.search(ctx, poll)
		if err != nil || listed != nil && !page.CursorKnown {
			return listed, err
		}
		before := weight
		for i := 0; i < len(page.Messages) && weight <= MaxPageWeight; i++ {
			listed = append(listed, page.Messages[i])
			weight += page.Messages[i].Weight()
		}
		if weight > before {
			if err := charge(weight - before); err != nil {
				return nil, err
			}
		}
		if len(page.Messages) < poll.Limit && page.Reached == (Position{}) || len(listed) == want || weight > MaxPageWeight {
			return listed, nil
		}
	}
}

// Weight is about the bytes that a message takes in memory while it is listed.
func (m *Message) Weight() int64 {
	weight := 500 + len(m.Type) + len(m.ContentType) + len(m.TypeParameters) + len(m.Topic) + len(m.Group) + len(m.PartnerTopic) + len(m.PartnerReference) +
		len(m.FileName) + len(m.SentBy) + len(m.CollectedBy)
	for name, value := range m.Metadata {
		weight += 32 + len(name) + len(value)
	}
	return int64(weight)
}

// Next opens the first message after the cursor. It passes over rows whose
// object has expired, which would otherwise block the partner.
func (x *Exchange) Next(ctx context.Context, poll Poll) (*Payload, error) {
	if err := poll.check(); err != nil {
		return nil, err
	}
	// The position is used once, since a publisher can bring a payload back.
	key := poll.key(noPayload)
	poll.Limit, poll.From = 1, x.searched.take(key)
	for range maxSkips {
		page, err := x.search(ctx, poll)
		switch {
		case err != nil:
			return nil, err
		case !page.CursorKnown:
			return nil, ErrUnknownCursor
		case len(page.Messages) == 0:
			return nil, ErrNothingNew
		}
		m := &page.Messages[0]
		if payload, err := x.OpenOutbound(ctx, poll.Partner, m.ID, nil); errors.Is(err, errBeingStored) {
			return nil, ErrNothingNew
		} else if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrErased) {
			return payload, err
		}
		poll.From = Position{m.Seq, m.ID}
	}
	x.searched.note(key, poll.From)
	return nil, ErrStillSearching
}

// Acknowledge records that a partner has an outbound message. A repeat changes nothing.
func (x *Exchange) Acknowledge(ctx context.Context, partner PartnerID, id MessageID) error {
	record, err := x.owned(ctx, partner, Key{Outbound, id})
	if err != nil {
		return err
	}
	return x.acknowledge(ctx, record.Message)
}

func (x *Exchange) acknowledge(ctx context.Context, m *Message) error {
	if !m.AckedAt.IsZero() {
		return nil
	}
	if err := x.Store.MessageAck(ctx, m.Seq, *m.announce(wire.EventMessageAcknowledged)); errors.Is(err, ErrStale) {
		return ErrNotFound
	} else if err != nil {
		return err
	}
	x.Announced.Fire()
	return nil
}

// Receipt returns the record of a partner's upload. It lacks a claim only if
// MES took the upload and its object is gone.
func (x *Exchange) Receipt(ctx context.Context, partner PartnerID, id MessageID) (Record, error) {
	return retryRaces(ctx, func() (Record, error) {
		record, err := x.owned(ctx, partner, Key{Inbound, id})
		if err != nil {
			return record, err
		}
		if record, err = x.adopt(ctx, record); err == nil {
			var m Message
			m, err = x.described(ctx, record)
			record.Message = &m
		}
		if errors.Is(err, blob.ErrNotFound) {
			err = nil
		}
		return record, err
	})
}

func (x *Exchange) owned(ctx context.Context, partner PartnerID, key Key) (Record, error) {
	record, err := x.Store.MessageGet(ctx, key)
	if err == nil && (record.Message == nil || record.Message.Partner != partner) {
		err = ErrNotFound
	}
	return record, err
}
