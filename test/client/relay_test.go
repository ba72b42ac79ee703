package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/testenv"
)

func transfer(account string, amount int) client.Request {
	return client.Request{GUID: client.NewGUID(), Target: "bank", Path: "/transfers", Body: fmt.Appendf(nil, `{"account":%q,"amount":%d}`, account, amount)}
}

// as returns err as an E, or ends the test.
func as[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("want %T, got %T: %v", typed, err, err)
	}
	return typed
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	node, bank := start(t, patient)
	hub := connect(t, node.App("shop"), client.Options{})

	paid := transfer("acme", 100)
	for _, replayed := range []bool{false, true} {
		answer, err := hub.Relay(t.Context(), paid)
		if err != nil || answer.Status != 200 || answer.Code != wire.CodeOK || answer.Replayed != replayed || string(answer.Body) != string(bank.Answer(string(paid.GUID))) {
			t.Errorf("replayed %t: %+v, %v", replayed, answer, err)
		}
	}
	if answer, err := hub.Relay(t.Context(), transfer("acme", 2*samplebank.DefaultOpeningBalance)); err != nil || answer.Status != 422 || answer.Code != wire.CodeDeclined {
		t.Errorf("a decline: %+v, %v", answer, err)
	}
	if answer, err := hub.Relay(t.Context(), transfer(strings.Repeat("a", 2000), 1)); err != nil || !answer.BodyOmitted || len(answer.Body) > 0 {
		t.Errorf("a large answer: %+v, %v", answer, err)
	}

	other := transfer("acme", 900)
	other.GUID = paid.GUID
	_, err := hub.Relay(t.Context(), other)
	if unknown := as[*client.UnknownError](t, err); unknown.Code != wire.CodeConflict {
		t.Errorf("another request under the GUID: %+v", unknown)
	}
	// The refusal says nothing of the GUID, which has in fact been executed.
	_, err = connect(t, node.With("expired"), client.Options{}).Relay(t.Context(), paid)
	if refusal := as[*client.ResponseError](t, as[*client.UnknownError](t, err)); refusal.Code != wire.ProblemUnauthenticated {
		t.Errorf("a bad token: %v", refusal)
	}
	if bank.Total() != 3 {
		t.Errorf("the bank booked %v", bank.Book())
	}
}

func TestNotExecutedAndThenCancelled(t *testing.T) {
	t.Parallel()
	node, bank := start(t, patient)
	bank.SetBehave(always(samplebank.Behaviour{Refuse: http.StatusTooManyRequests}))
	hub, request := connect(t, node.App("shop"), client.Options{}), transfer("acme", 100)

	_, err := hub.Relay(t.Context(), request)
	if not := as[*client.NotExecutedError](t, err); not.Cancelled || not.GUID != request.GUID {
		t.Errorf("%+v", not)
	}
	if result := node.Operate("ledger", "cancel", string(request.GUID), "--reason", "paid in cash"); result.ExitCode != 0 {
		t.Fatal(result)
	}
	bank.SetBehave(nil)
	_, err = hub.Relay(t.Context(), request)
	if !as[*client.NotExecutedError](t, err).Cancelled || !as[*client.NotExecutedError](t, hub.Submit(t.Context(), request)).Cancelled {
		t.Error("the cancellation is not told as one")
	}
	if calls := bank.Calls(string(request.GUID)); calls != 1 || bank.Total() != 0 {
		t.Errorf("the bank got %d requests, and booked %v", calls, bank.Book())
	}
}

func TestUnknownUntilAnOperatorSettlesIt(t *testing.T) {
	t.Parallel()
	node, bank := start(t, patient)
	bank.SetBehave(always(samplebank.Behaviour{Drop: true}))
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	request, pauses := transfer("acme", 100), 0
	hub := connect(t, node.App("shop"), client.Options{OnRetry: func(error, time.Duration) {
		pauses++
		if pauses == 2 {
			giveUp()
		}
	}})

	_, err := hub.Relay(ctx, request)
	if unknown := as[*client.UnknownError](t, err); unknown.State != wire.StateUnknown || unknown.Code != wire.CodeUnknown || !errors.Is(err, context.Canceled) {
		t.Errorf("%+v", unknown)
	}
	if result := node.Operate("ledger", "settle", string(request.GUID), "--done", "--status", "200", "--reason", "it is in the book"); result.ExitCode != 0 {
		t.Fatal(result)
	}
	if answer, err := hub.Relay(t.Context(), request); err != nil || answer.SettledBy != wire.SettledByOperator || bank.Calls(string(request.GUID)) != 1 {
		t.Errorf("%+v after %d requests to the bank: %v", answer, bank.Calls(string(request.GUID)), err)
	}
}

// A proxy gives up on the first try, and delivers it after the hub has said FAILED to the second.
func TestATryThatArrivesLateIsNeverCalledNotExecuted(t *testing.T) {
	t.Parallel()
	node, bank := start(t, patient)
	bank.SetBehave(always(samplebank.Behaviour{Refuse: http.StatusTooManyRequests}))
	app, request := node.App("shop"), transfer("acme", 100)
	upstream, err := url.Parse(node.URL)
	must(t, err)
	var tries atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	hub := connect(t, app, client.Options{URL: proxy.URL, OnRetry: func(error, time.Duration) {
		if tries.Load() == 2 {
			bank.SetBehave(nil)
			app.Do("POST", "/relay/bank/transfers", string(request.Body), wire.HeaderGUID, string(request.GUID)).Want(http.StatusOK)
		}
	}})

	answer, err := hub.Relay(t.Context(), request)
	if err != nil || !answer.Replayed || bank.Calls(string(request.GUID)) != 2 || bank.Total() != 1 {
		t.Errorf("%+v, with %v booked: %v", answer, bank.Book(), err)
	}
}

func TestSubmitAndAsk(t *testing.T) {
	t.Parallel()
	node, bank := start(t, patient)
	release := make(chan struct{})
	bank.SetBehave(always(samplebank.Behaviour{Hold: release}))
	hub, request := connect(t, node.App("shop"), client.Options{}), transfer("acme", 100)
	request.GUID = "a/b?c%d" // it must be escaped in a path

	_, err := hub.Transaction(t.Context(), request.GUID)
	if refusal := as[*client.ResponseError](t, err); refusal.Code != wire.ProblemNotFound {
		t.Errorf("before the submission: %v", refusal)
	}
	must(t, hub.Submit(t.Context(), request))
	must(t, hub.Submit(t.Context(), request))
	close(release)
	testenv.Eventually(t, "the transaction is approved", func() bool {
		transaction, err := hub.Transaction(t.Context(), request.GUID)
		must(t, err)
		return transaction.State == wire.StateDone && transaction.Outcome == wire.OutcomeApproved
	})
	if answer, err := hub.Relay(t.Context(), request); err != nil || string(answer.Body) != string(bank.Answer(string(request.GUID))) || bank.Total() != 1 {
		t.Errorf("%+v, with %v booked: %v", answer, bank.Book(), err)
	}
}
