package mailbox

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/exchange"
)

// List shows the partner's messages that follow the poll's cursor and pass its
// filters, even if there are none. They count against the partner's share of memory
// until show returns, so a door writes them out within it.
func (p Partner) List(ctx context.Context, poll exchange.Poll, wait Wait, show func([]exchange.Message) error) error {
	if err := p.admit(ctx, PartnerFetches, nil); err != nil {
		return err
	}
	poll = p.own(poll, wait)
	memory := p.service.lists.For(p.user)
	defer memory.Free()
	var messages []exchange.Message
	_, err := p.await(ctx, wait, func() (found bool, err error) {
		messages, err = p.parts.Exchange.List(ctx, poll, memory.Add)
		return len(messages) > 0 || poll.Limit == 0, err
	})
	if err != nil {
		return err
	}
	return show(messages)
}

// own keeps a poll to this mailbox. One that waits reads from the primary: what a
// replica lacks may have been announced already, and would bring no wake-up.
func (p Partner) own(poll exchange.Poll, wait Wait) exchange.Poll {
	poll.Partner, poll.Fresh = p.partner, wait.For > 0
	return poll
}

// Next delivers the message that follows the poll's cursor, or returns exchange.ErrNothingNew.
func (p Partner) Next(ctx context.Context, poll exchange.Poll, wait Wait, deliver Deliver) error {
	if err := p.admit(ctx, PartnerFetches, nil); err != nil {
		return err
	}
	poll = p.own(poll, wait)
	found, err := p.await(ctx, wait, func() (bool, error) {
		err := p.download(ctx, deliver, func() (*exchange.Payload, error) { return p.parts.Exchange.Next(ctx, poll) })
		if errors.Is(err, exchange.ErrNothingNew) {
			return false, nil
		}
		return true, err
	})
	if err == nil && !found {
		return exchange.ErrNothingNew
	}
	return err
}

// Download delivers one of the partner's messages. Another partner's is exchange.ErrNotFound.
func (p Partner) Download(ctx context.Context, id exchange.MessageID, accepts exchange.Accepts, deliver Deliver) error {
	if err := p.admit(ctx, PartnerFetches, nil); err != nil {
		return err
	}
	return p.download(ctx, deliver, func() (*exchange.Payload, error) {
		return p.parts.Exchange.OpenOutbound(ctx, p.partner, id, accepts)
	})
}

// Confirm records that the partner has a message. A repeat changes nothing.
func (p Partner) Confirm(ctx context.Context, id exchange.MessageID) error {
	if err := p.admit(ctx, PartnerConfirms, nil); err != nil {
		return err
	}
	return p.parts.Exchange.Acknowledge(ctx, p.partner, id)
}

// Collect delivers a partner's message, if the malware gate lets it through.
func (a App) Collect(ctx context.Context, id exchange.MessageID, accepts exchange.Accepts, deliver Deliver) error {
	if err := a.admit(ctx, AppCollects, nil); err != nil {
		return err
	}
	return a.download(ctx, deliver, func() (*exchange.Payload, error) { return a.openInbound(ctx, id, accepts) })
}

// openInbound tells an application nothing of a message that is outside its limits, not even that the gate holds it.
func (a App) openInbound(ctx context.Context, id exchange.MessageID, accepts exchange.Accepts) (*exchange.Payload, error) {
	payload, err := a.parts.Exchange.OpenInbound(ctx, id, accepts)
	switch {
	case !a.records.narrowMessages():
	case err == nil:
		if !a.records.showsLabels(payload.Message.Partner, payload.Message.Type) {
			_ = payload.Close() // it was not read
			return nil, errHidden
		}
	case !errors.Is(err, exchange.ErrNotFound) && !is[*exchange.InvalidError](err):
		record, unread := a.parts.Exchange.Store.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: id})
		if unread != nil {
			return nil, unread
		}
		if m := record.Message; m != nil && !a.records.showsLabels(m.Partner, m.Type) {
			return nil, errHidden
		}
	}
	return payload, err
}
