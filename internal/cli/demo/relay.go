package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

const (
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

type answer struct {
	status int
	state  relay.State
	header http.Header
	body   string
}

// pay asks the relay for a transfer, as the application.
func (s *stage) pay(ctx context.Context, target, guid, account string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/relay/"+target+"/transfers", strings.NewReader(transferFrom(account)))
	if err != nil {
		return answer{}, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.application.token}, "Idempotency-Key": {guid}, "Content-Type": {"application/json"}}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, relay.State(response.Header.Get("Waybill-State")), response.Header, string(body)}, err
}

// payOnce repeats pay until the bank has heard of it: on a busy machine, the
// demo's short timeout can pass before a byte has left.
func (s *stage) payOnce(ctx context.Context, target, guid, account string) (a answer, err error) {
	err = await(ctx, "the transfer to reach the bank", func() (bool, error) {
		a, err = s.pay(ctx, target, guid, account)
		return a.state != relay.Failed || s.bank.Calls(guid) > 0, err
	})
	return a, err
}

func (s *stage) debitedOnce(guid, account string) error {
	return cmp.Or(
		expect("the number of requests that the bank got", s.bank.Calls(guid), 1),
		expect("the balance", s.bank.Balance(account), openingBalance-amount))
}

func (s *stage) transfer(ctx context.Context) error {
	const account = "savings"
	s.tell("The account holds %d. The application transfers %d; the bank debits it and never answers.", s.bank.Balance(account), amount)
	first, err := s.payOnce(ctx, "bank", silentGUID, account)
	if err := cmp.Or(err, expect("the first answer", first.status, http.StatusGatewayTimeout), expect("the state", first.state, relay.Unknown)); err != nil {
		return err
	}
	s.tell("Waybill answers %d, %s: it may or may not have happened.", first.status, first.state)

	second, err := s.pay(ctx, "bank", silentGUID, account)
	if err := cmp.Or(err, s.debitedOnce(silentGUID, account)); err != nil {
		return err
	}
	s.tell("The application sends it again: %d, %s. Waybill does not pass it on.", second.status, second.state)

	if err := s.awaitState(ctx, silentGUID, relay.Done); err != nil {
		return err
	}
	third, err := s.pay(ctx, "bank", silentGUID, account)
	if err := cmp.Or(err,
		expect("what settled it", third.header.Get("Waybill-Settled-By"), string(relay.ByLookup)),
		expect("the replayed answer", third.body, string(s.bank.Answer(silentGUID))),
		s.debitedOnce(silentGUID, account),
	); err != nil {
		return err
	}
	s.tell("Waybill looks the transfer up at the bank, and finds it executed.")
	s.tell("The application sends it a third time: %d, %s, with the bank's own answer:", third.status, third.state)
	s.tell("  %s", strings.TrimSpace(third.body))
	s.tell("The bank got %d request, and the account holds %d: debited once.", s.bank.Calls(silentGUID), s.bank.Balance(account))
	return nil
}

func (s *stage) route(ctx context.Context) error {
	order := message("Transfer", "application/json", transferFrom(partnerID))
	if err := cmp.Or(s.partner.Send(ctx, order), s.partner.Send(ctx, order)); err != nil {
		return err
	}
	s.tell("%s uploads a message of the type Transfer, twice.", partnerID)
	var reply exchange.MessageID
	if err := await(ctx, "the reply", func() (bool, error) {
		receipt, err := s.partner.Receipt(ctx, partnerID, order.ID)
		if receipt.Route != nil {
			reply = receipt.Route.ReplyMessageID
		}
		return reply != "", err
	}); err != nil {
		return err
	}
	got, err := s.partner.read(ctx, client.Download{ID: reply, Partner: partnerID})
	if err := cmp.Or(err, expect("the reply", got, string(s.bank.Answer(string(order.ID)))), s.debitedOnce(string(order.ID), partnerID)); err != nil {
		return err
	}
	s.tell("The bank executes it once, and %s finds the answer among its messages:", partnerID)
	s.tell("  %s", strings.TrimSpace(got))
	return nil
}

// leaveWork makes the two kinds of transaction that wait for an operator.
func (s *stage) leaveWork(ctx context.Context) error {
	dropped, err := s.payOnce(ctx, "branch", droppedGUID, "savings")
	if err := cmp.Or(err, expect("the dropped transfer", dropped.state, relay.Unknown)); err != nil {
		return err
	}
	if _, err := s.payOnce(ctx, "bank", throttledGUID, "savings"); err != nil {
		return err
	}
	return s.awaitState(ctx, throttledGUID, relay.Failed) // the refusal may come after the timeout
}

func (s *stage) awaitState(ctx context.Context, guid relay.GUID, state relay.State) error {
	return await(ctx, fmt.Sprintf("%s to be %s", guid, state), func() (bool, error) {
		entry, err := s.operator.Transaction(ctx, guid, false)
		return entry.State == state, err
	})
}
