// Command transfer is a user's program: it pays once through the hub that
// WAYBILL_URL names, under the GUID that is its argument.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

func main() {
	hub, err := client.New(client.Options{
		URL:     os.Getenv("WAYBILL_URL"),
		Token:   os.Getenv("WAYBILL_TOKEN"),
		OnRetry: func(fault error, _ time.Duration) { fmt.Println("resending after:", fault) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()
	answer, err := hub.Relay(context.Background(), client.Request{
		GUID:   wire.GUID(os.Args[1]),
		Target: "bank",
		Path:   "/transfers",
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   []byte(`{"account":"acme","amount":100}`),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("done: %d %s by %s: %s", answer.Status, answer.Code, answer.SettledBy, answer.Body)
}
