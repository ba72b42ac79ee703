package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
)

const (
	account        = "savings"
	openingBalance = 1000
	amount         = 100

	// The bank treats these GUIDs badly, each in its own way.
	silentGUID    = "transfer-1"
	droppedGUID   = "transfer-2"
	throttledGUID = "transfer-3"
)

func misbehave(guid string, call int) samplebank.Behaviour {
	switch {
	case call > 1:
	case guid == silentGUID:
		return samplebank.Behaviour{DelayAfter: time.Hour}
	case guid == droppedGUID:
		return samplebank.Behaviour{Drop: true}
	case guid == throttledGUID:
		return samplebank.Behaviour{Refuse: http.StatusTooManyRequests}
	}
	return samplebank.Behaviour{}
}

func transferFrom(account string) string {
	return fmt.Sprintf(`{"account":%q,"amount":%d}`, account, amount)
}

// result is what one try of a transfer got: the bank's answer, or the hub's own.
type result struct {
	client.Answer
	state wire.State
}

// pay asks the relay for a transfer from the account, as the application.
func (s *stage) pay(ctx context.Context, target string, guid wire.GUID) (result, error) {
	answer, err := s.application.Relay(ctx, client.Request{
		GUID: guid, Target: target, Path: "/transfers", Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(transferFrom(account)),
	})
	if err == nil {
		return result{*answer, wire.StateDone}, nil
	}
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok {
		return result{client.Answer{Status: refusal.Status}, refusal.State}, nil
	}
	return result{}, err
}

// payOnce repeats pay until the bank has heard of it: on a busy machine, the
// demo's short timeout can be over before a byte has left.
func (s *stage) payOnce(ctx context.Context, target string, guid wire.GUID) (r result, err error) {
	err = await(ctx, "the transfer to reach the bank", func() (bool, error) {
		r, err = s.pay(ctx, target, guid)
		return r.state != wire.StateFailed || s.bank.Calls(string(guid)) > 0, err
	})
	return r, err
}

func (s *stage) debitedOnce(guid, account string) error {
	return cmp.Or(
		expect("the number of requests that the bank got", s.bank.Calls(guid), 1),
		expect("the balance", s.bank.Balance(account), openingBalance-amount))
}

func (s *stage) transfer(ctx context.Context) error {
	s.tell("The account holds %d. The application transfers %d; the bank debits it and never answers.", s.bank.Balance(account), amount)
	first, err := s.payOnce(ctx, "bank", silentGUID)
	if err := cmp.Or(err, expect("the first answer", first.Status, http.StatusGatewayTimeout), expect("the state", first.state, wire.StateUnknown)); err != nil {
		return err
	}
	s.tell("Waybill answers %d, %s: it may or may not have happened.", first.Status, first.state)

	second, err := s.pay(ctx, "bank", silentGUID)
	if err := cmp.Or(err, s.debitedOnce(silentGUID, account)); err != nil {
		return err
	}
	s.tell("The application sends it again: %d, %s. Waybill does not pass it on.", second.Status, second.state)

	if err := s.awaitState(ctx, silentGUID, wire.StateDone); err != nil {
		return err
	}
	third, err := s.pay(ctx, "bank", silentGUID)
	if err := cmp.Or(err,
		expect("the answer's source", third.SettledBy, wire.SettledByLookup),
		expect("the replayed answer", string(third.Body), string(s.bank.Answer(silentGUID))),
		s.debitedOnce(silentGUID, account),
	); err != nil {
		return err
	}
	s.tell("Waybill looks the transfer up at the bank, and finds it executed.")
	s.tell("The application sends it a third time: %d, %s, with the bank's own answer:", third.Status, third.state)
	s.tell("  %s", strings.TrimSpace(string(third.Body)))
	s.tell("The bank got %d request, and the account holds %d: debited once.", s.bank.Calls(silentGUID), s.bank.Balance(account))
	return nil
}

func (s *stage) route(ctx context.Context) error {
	order := message("Transfer", "application/json", transferFrom(partnerID))
	if err := cmp.Or(s.send(ctx, order), s.send(ctx, order)); err != nil {
		return err
	}
	s.tell("%s uploads a message of the type Transfer, twice.", partnerID)
	var receipt wire.Receipt
	if err := await(ctx, "the reply", func() (replied bool, err error) {
		receipt, err = s.partner.Receipt(ctx, partnerID, order.ID)
		return receipt.Route != nil && receipt.Route.ReplyMessageID != "", err
	}); err != nil {
		return err
	}
	reply, answer := receipt.Route.ReplyMessageID, string(s.bank.Answer(string(order.ID)))
	if err := cmp.Or(s.partner.expectDownload(ctx, client.Download{ID: reply, Partner: partnerID}, answer), s.debitedOnce(string(order.ID), partnerID)); err != nil {
		return err
	}
	s.tell("The bank executes it once, and %s finds the answer among its messages:", partnerID)
	s.tell("  %s", strings.TrimSpace(answer))
	return nil
}

// leaveWork makes the two kinds of transaction that wait for an operator.
func (s *stage) leaveWork(ctx context.Context) error {
	dropped, err := s.payOnce(ctx, "branch", droppedGUID)
	if err := cmp.Or(err, expect("the dropped transfer", dropped.state, wire.StateUnknown)); err != nil {
		return err
	}
	if _, err := s.payOnce(ctx, "bank", throttledGUID); err != nil {
		return err
	}
	return s.awaitState(ctx, throttledGUID, wire.StateFailed) // the refusal may come after the timeout
}

func (s *stage) awaitState(ctx context.Context, guid wire.GUID, state wire.State) error {
	return await(ctx, fmt.Sprintf("%s to be %s", guid, state), func() (bool, error) {
		transaction, err := s.application.Transaction(ctx, guid)
		return transaction.State == state, err
	})
}
