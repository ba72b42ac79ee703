package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// A transfer that times out at the bank is resent under its GUID until the hub
// knows what became of it.
func ExampleClient_Relay() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "an-applications-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()

	guid := client.NewGUID() // store it with the payment before the call
	answer, err := hub.Relay(context.Background(), client.Request{
		GUID:   guid,
		Target: "bank",
		Path:   "/transfers",
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   []byte(`{"account":"acme","amount":100}`),
	})
	var notExecuted *client.NotExecutedError
	switch {
	case err == nil:
		fmt.Printf("the bank answered %d, code %s, found by %s: %s\n", answer.Status, answer.Code, answer.SettledBy, answer.Body)
	case errors.As(err, &notExecuted):
		fmt.Println("not paid; cancelled for good:", notExecuted.Cancelled)
	default:
		fmt.Println("it may have been paid: call again later under", guid)
	}
	// Output: the bank answered 200, code 0000, found by lookup: {"balance":900}
}

// With a single try, the caller is told of the timeout and resends when it likes.
func ExampleUnknownError() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "an-applications-token", ResendFor: -1})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()

	_, err = hub.Relay(context.Background(), client.Request{GUID: "transfer-4711", Target: "bank", Path: "/transfers"})
	if unknown, ok := errors.AsType[*client.UnknownError](err); ok {
		fmt.Println(unknown.GUID, "is", unknown.State, unknown.Code)
	}
	// Output: transfer-4711 is UNKNOWN E901
}

func ExampleClient_Submit() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "an-applications-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()
	ctx := context.Background()

	request := client.Request{GUID: client.NewGUID(), Target: "bank", Path: "/transfers", Body: []byte(`{"account":"acme","amount":250}`)}
	if err := hub.Submit(ctx, request); err != nil {
		log.Fatal(err)
	}
	// The hub sends it in the background. Later:
	transaction, err := hub.Transaction(ctx, request.GUID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(transaction.State, transaction.Outcome)
	// Output: DONE approved
}

// The answer needs only the GUID, so another process can fetch it.
func ExampleClient_AwaitAnswer() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "an-applications-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()

	answer, err := hub.AwaitAnswer(context.Background(), "transfer-4711", time.Minute)
	var notExecuted *client.NotExecutedError
	switch {
	case err == nil:
		fmt.Printf("the bank answered %d: %s\n", answer.Status, answer.Body)
	case errors.As(err, &notExecuted):
		fmt.Println("not paid; reversed:", notExecuted.Reversed)
	default:
		fmt.Println("not decided yet:", err)
	}
	// Output: the bank answered 200: {"balance":750}
}

// One long poll tells the ends of all the caller's transactions that it could not wait for.
func ExampleClient_Feed() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "an-applications-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()

	var stored wire.Cursor
	events, next, err := hub.Feed(context.Background(), client.EventQuery{After: stored, Wait: time.Minute}, wire.EventTransactionDone)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range events {
		fmt.Println(e.GUID, e.Outcome)
	}
	fmt.Println("go on after", next)
	// Output:
	// transfer-4711 reversed
	// go on after 9
}

// Without an ID, the same content makes the same message however often it is sent.
func ExampleClient_Send() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "a-partners-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()

	stored, err := hub.Send(context.Background(), client.Upload{
		Partner:     "acme",
		Type:        "Order",
		ContentType: "application/xml",
		Body:        strings.NewReader("<order/>"),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stored.ID)
	// Output: 53fe230e-7945-86bc-8fd4-23eb6928315a
}

// A partner confirms each message once it has it safe.
func ExampleClient_List() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "a-partners-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()
	ctx := context.Background()

	page, err := hub.List(ctx, client.ListQuery{Partner: "acme", Wait: 30 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	for _, message := range page {
		if _, err := hub.Download(ctx, client.Download{ID: message.MessageID, Partner: "acme"}, os.Stdout); err != nil {
			log.Fatal(err)
		}
		if err := hub.Confirm(ctx, "acme", message.MessageID); err != nil {
			log.Fatal(err)
		}
	}
	// Output: <invoice/>
}

// An application downloads what has passed the gate, and keeps its cursor.
func ExampleClient_Events() {
	server := startExampleHub()
	defer server.Close()
	hub, err := client.New(client.Options{URL: server.URL, Token: "an-applications-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()
	ctx := context.Background()

	var cursor wire.Cursor // the application stores it
	events, err := hub.Events(ctx, client.EventQuery{After: cursor, Wait: 30 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	for _, event := range events {
		if event.Type == wire.EventMessageReceived && event.ScanStatus == wire.ScanNoThreatsFound {
			var order strings.Builder
			if _, err := hub.Download(ctx, client.Download{ID: event.MessageID}, &order); err != nil {
				log.Fatal(err)
			}
			fmt.Println(event.Partner, "sent", order.String())
		}
		cursor = event.Cursor
	}
	fmt.Println("the cursor is", cursor)
	// Output:
	// acme sent <order/>
	// the cursor is 1
}
