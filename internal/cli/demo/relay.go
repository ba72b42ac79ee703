package demo

import (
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
func (s *stage) pay(ctx context.Context, target string, guid wire.GUID) result {
	answer, err := s.application.Relay(ctx, client.Request{
		GUID: guid, Target: target, Path: "/transfers", Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(transferFrom(account)),
	})
	if err == nil {
		return result{*answer, wire.StateDone}
	}
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok {
		return result{client.Answer{Status: refusal.Status}, refusal.State}
	}
	s.check(err)
	return result{}
}

// payOnce repeats pay until the bank has heard of it: on a busy machine, the
// demo's short timeout can be over before a byte has left.
func (s *stage) payOnce(ctx context.Context, target string, guid wire.GUID) (r result) {
	s.check(await(ctx, "the transfer to reach the bank", func() (bool, error) {
		r = s.pay(ctx, target, guid)
		return r.state != wire.StateFailed || s.bank.Calls(string(guid)) > 0, nil
	}))
	return r
}

func (s *stage) expectOneDebit(guid, account string) {
	s.check(expect("the number of requests that the bank got", s.bank.Calls(guid), 1))
	s.check(expect("the balance", s.bank.Balance(account), openingBalance-amount))
}

func (s *stage) transfer(ctx context.Context) {
	s.tell("The account holds %d. The application transfers %d; the bank debits it and never answers.", s.bank.Balance(account), amount)
	first := s.payOnce(ctx, "bank", silentGUID)
	s.check(expect("the first answer", first.Status, http.StatusGatewayTimeout), expect("the state", first.state, wire.StateUnknown))
	s.tell("Waybill answers %d, %s: it may or may not have happened.", first.Status, first.state)

	second := s.pay(ctx, "bank", silentGUID)
	s.expectOneDebit(silentGUID, account)
	s.tell("The application sends it again: %d, %s. Waybill does not pass it on.", second.Status, second.state)

	s.awaitState(ctx, silentGUID, wire.StateDone)
	third := s.pay(ctx, "bank", silentGUID)
	s.check(expect("the answer's source", third.SettledBy, wire.SettledByLookup))
	s.check(expect("the replayed answer", string(third.Body), string(s.bank.Answer(silentGUID))))
	s.expectOneDebit(silentGUID, account)
	s.tell("Waybill looks the transfer up at the bank, and finds it executed.")
	s.tell("The application sends it a third time: %d, %s, with the bank's own answer:", third.Status, third.state)
	s.tell("  %s", strings.TrimSpace(string(third.Body)))
	s.tell("The bank got %d request, and the account holds %d: debited once.", s.bank.Calls(silentGUID), s.bank.Balance(account))
}

func (s *stage) route(ctx context.Context) {
	order := message("Transfer", "application/json", transferFrom(partnerID))
	s.send(ctx, order)
	s.send(ctx, order)
	s.tell("%s uploads a message of the type Transfer, twice.", partnerID)

	reply := client.Download{Partner: partnerID}
	s.check(await(ctx, "the reply", func() (bool, error) {
		receipt, err := s.partner.Receipt(ctx, partnerID, order.ID)
		if receipt.Route != nil {
			reply.ID = receipt.Route.ReplyMessageID
		}
		return reply.ID != "", err
	}))
	answer := string(s.bank.Answer(string(order.ID)))
	s.expectDownload(ctx, s.partner, reply, answer)
	s.expectOneDebit(string(order.ID), partnerID)
	s.tell("The bank executes it once, and %s finds the answer among its messages:", partnerID)
	s.tell("  %s", strings.TrimSpace(answer))
}

// leaveWork makes the two kinds of transaction that wait for an operator.
func (s *stage) leaveWork(ctx context.Context) {
	dropped := s.payOnce(ctx, "branch", droppedGUID)
	s.check(expect("the dropped transfer", dropped.state, wire.StateUnknown))
	s.payOnce(ctx, "bank", throttledGUID)
	s.awaitState(ctx, throttledGUID, wire.StateFailed) // the refusal may come after the timeout
}

func (s *stage) awaitState(ctx context.Context, guid wire.GUID, state wire.State) {
	s.check(await(ctx, fmt.Sprintf("%s to be %s", guid, state), func() (bool, error) {
		transaction, err := s.application.Transaction(ctx, guid)
		return transaction.State == state, err
	}))
}
