package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
)

// StoryItems bounds each list of a Story.
const StoryItems = 100

// Story is all that the hub knows under one message id or GUID.
type Story struct {
	ID          string             `json:"id"`
	Inbound     *Message           `json:"inbound,omitempty"`
	Outbound    *Message           `json:"outbound,omitempty"`
	Transaction *TransactionDetail `json:"transaction,omitempty"`
	// Reply is the outbound message that answers a routed one.
	Reply  *Message        `json:"reply,omitempty"`
	Events []event.Event   `json:"events"`
	Parked []outbox.Parked `json:"parked"`
	// Scans and ParkedSteps come oldest first, and Audit newest first.
	Scans       []exchange.ScanStep `json:"scans"`
	ParkedSteps []outbox.ParkedStep `json:"parkedSteps"`
	Audit       []audit.Entry       `json:"audit"`
}

// Story returns exchange.ErrNotFound if the id is neither a message's nor a transaction's.
func (s *Service) Story(ctx context.Context, id string) (Story, error) {
	guid, err := relay.ParseGUID(id)
	if err != nil {
		return Story{}, err
	}
	story := Story{ID: string(guid), Events: []event.Event{}, Parked: []outbox.Parked{}, Scans: []exchange.ScanStep{}, ParkedSteps: []outbox.ParkedStep{}}
	if err := s.addTransaction(ctx, &story); err != nil {
		return Story{}, err
	}
	// A message id may be typed in any case, where a GUID is exact.
	if messageID, notUUID := exchange.ParseMessageID(story.ID); notUUID == nil && (story.Transaction == nil || story.ID == string(messageID)) {
		story.ID = string(messageID)
		if err := s.addMessages(ctx, &story); err != nil {
			return Story{}, err
		}
	}
	if story.Inbound == nil && story.Outbound == nil && story.Transaction == nil {
		return Story{}, exchange.ErrNotFound
	}
	trail, err := s.Store.AuditList(ctx, audit.Filter{Subject: story.ID, Limit: StoryItems})
	story.Audit = append([]audit.Entry{}, trail...)
	if m := story.Inbound; m != nil {
		m.Seen = slices.ContainsFunc(trail, func(e audit.Entry) bool {
			return e.Action == audit.MessageSeen && e.Detail == string(m.ScanStatus) && !e.At.Before(m.StoredAt)
		})
	}
	return story, err
}

func (s *Service) addTransaction(ctx context.Context, story *Story) error {
	detail, err := s.Transaction(ctx, "", relay.GUID(story.ID), false)
	if errors.Is(err, relay.ErrNotFound) {
		return nil
	}
	story.Transaction = &detail
	return err
}

func (s *Service) addMessages(ctx context.Context, story *Story) (err error) {
	id := exchange.MessageID(story.ID)
	if story.Transaction == nil {
		if err := s.addTransaction(ctx, story); err != nil {
			return err
		}
	}
	if story.Inbound, err = s.message(ctx, exchange.Inbound, id); err != nil {
		return err
	}
	if story.Outbound, err = s.message(ctx, exchange.Outbound, id); err != nil {
		return err
	}
	if story.Transaction != nil && story.Transaction.Route != "" {
		if story.Reply, err = s.message(ctx, exchange.Outbound, route.ReplyID(relay.GUID(id))); err != nil {
			return err
		}
	}
	if story.Scans, err = s.ScanHistory(ctx, id); err != nil {
		return err
	}
	if story.ParkedSteps, err = s.ParkedHistory(ctx, id); err != nil {
		return err
	}
	events, err := s.Store.EventsOf(ctx, story.ID, StoryItems)
	if err != nil {
		return err
	}
	parked, err := s.Store.ParkedList(ctx, outbox.ParkedFilter{MessageID: story.ID, Limit: StoryItems})
	story.Events, story.Parked = append(story.Events, events...), append(story.Parked, parked...)
	return err
}

// message returns nil if there is none.
func (s *Service) message(ctx context.Context, direction exchange.Direction, id exchange.MessageID) (*Message, error) {
	record, err := s.Store.MessageGet(ctx, exchange.Key{Direction: direction, ID: id})
	if err != nil || record.Message == nil {
		return nil, err
	}
	return new(messageOf(record.Message, record.Claim)), nil
}
