package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
)

// MaxItemList bounds each list of an ItemDetail.
const MaxItemList = 100

// ItemDetail is all that the hub knows under one message id or GUID.
type ItemDetail struct {
	ID          string             `json:"id"`
	Inbound     *Message           `json:"inbound,omitempty"`
	Outbound    *Message           `json:"outbound,omitempty"`
	Transaction *TransactionDetail `json:"transaction,omitempty"`
	// Reply is the outbound message that answers a routed one.
	Reply *Message `json:"reply,omitempty"`
	// Records are the kept records of messages that had this id and have expired, newest first.
	Records []Message       `json:"records,omitempty"`
	Events  []wire.Event    `json:"events"`
	Parked  []outbox.Parked `json:"parked"`
	// Scans and ParkedSteps come oldest first, and Audit newest first.
	Scans       []exchange.ScanStep `json:"scans"`
	ParkedSteps []outbox.ParkedStep `json:"parkedSteps"`
	Audit       []audit.Entry       `json:"audit"`
}

// Item returns exchange.ErrNotFound if the id is not that of a message, a kept record or a transaction.
func (r *Reader) Item(ctx context.Context, id string) (ItemDetail, error) {
	guid, err := relay.ParseGUID(id)
	if err != nil {
		return ItemDetail{}, err
	}
	item := ItemDetail{ID: string(guid), Events: []wire.Event{}, Parked: []outbox.Parked{}, Scans: []exchange.ScanStep{}, ParkedSteps: []outbox.ParkedStep{}}
	if err := r.addTransaction(ctx, &item); err != nil {
		return ItemDetail{}, err
	}
	// A message id may be typed in any case, where a GUID is exact.
	if messageID, notUUID := wire.ParseMessageID(item.ID); notUUID == nil && (item.Transaction == nil || item.ID == string(messageID)) {
		item.ID = string(messageID)
		if err := r.addMessages(ctx, &item); err != nil {
			return ItemDetail{}, err
		}
	}
	if item.Inbound == nil && item.Outbound == nil && item.Transaction == nil && len(item.Records) == 0 {
		return ItemDetail{}, exchange.ErrNotFound
	}
	item.Audit, err = orEmpty(r.Store.AuditList(ctx, audit.Filter{Subject: item.ID, Limit: MaxItemList}))
	if m := item.Inbound; m != nil {
		m.Seen = slices.ContainsFunc(item.Audit, func(e audit.Entry) bool {
			return e.Action == audit.MessageSeen && e.Detail == string(m.ScanStatus) && !e.At.Before(m.StoredAt)
		})
	}
	item.Inbound.addEraser(item.Audit)
	item.Outbound.addEraser(item.Audit)
	for i := range item.Records {
		item.Records[i].addEraser(item.Audit)
	}
	return item, err
}

func (r *Reader) addTransaction(ctx context.Context, item *ItemDetail) error {
	detail, err := r.Transaction(ctx, relay.GUID(item.ID), false)
	if errors.Is(err, relay.ErrNotFound) {
		return nil
	}
	item.Transaction = &detail
	return err
}

// payloadExpired says no if it cannot tell, so that a message can be looked at while the payload store is away.
func (r *Reader) payloadExpired(ctx context.Context, record exchange.Record) bool {
	if record.Message.IsErased() || !r.Exchange.Expired(record) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, statWithin)
	defer cancel()
	_, err := r.Exchange.Blobs.Stat(ctx, record.Message.Object())
	return errors.Is(err, blob.ErrNotFound)
}

// statWithin is how long an item waits for the payload store.
const statWithin = 2 * time.Second

func (r *Reader) addMessages(ctx context.Context, item *ItemDetail) error {
	id := exchange.MessageID(item.ID)
	if item.Transaction == nil { // a routed message's GUID is its id, in lower case
		if err := r.addTransaction(ctx, item); err != nil {
			return err
		}
	}
	inbound, err := r.Store.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: id})
	if err == nil && inbound.Message != nil {
		item.Inbound = new(messageOf(inbound.Message, inbound.Claim))
		item.Inbound.PayloadExpired = r.payloadExpired(ctx, inbound)
		item.Scans, err = orEmpty(r.Store.ScanSteps(ctx, inbound.Message.Seq))
		err = cmp.Or(err, r.addReplacement(ctx, item.Inbound))
	}
	if err != nil {
		return err
	}
	if item.Outbound, err = r.message(ctx, exchange.Outbound, id); err != nil {
		return err
	}
	if item.Transaction != nil && item.Transaction.Route != "" {
		if item.Reply, err = r.message(ctx, exchange.Outbound, route.ReplyID(relay.GUID(id))); err != nil {
			return err
		}
	}
	records, err := bothDirections(func(d exchange.Direction) ([]search.Message, error) {
		return r.Store.MessagesByID(ctx, search.Table{Direction: d, Records: true}, id, id, MaxItemList)
	})
	if err != nil {
		return err
	}
	item.Records = newestFirst(mapped(records, listedMessage))
	if item.ParkedSteps, err = orEmpty(r.Store.ParkedSteps(ctx, id)); err != nil {
		return err
	}
	if item.Events, err = orEmpty(r.Store.EventsOf(ctx, id, MaxItemList)); err != nil {
		return err
	}
	item.Parked, err = orEmpty(r.Store.ParkedList(ctx, outbox.ParkedFilter{MessageID: id, Limit: MaxItemList}))
	return err
}

// message returns nil if there is none.
func (r *Reader) message(ctx context.Context, direction exchange.Direction, id exchange.MessageID) (*Message, error) {
	record, err := r.Store.MessageGet(ctx, exchange.Key{Direction: direction, ID: id})
	if err != nil || record.Message == nil {
		return nil, err
	}
	m := messageOf(record.Message, record.Claim)
	if err := r.addReplacement(ctx, &m); err != nil {
		return nil, err
	}
	return &m, nil
}
