package sim

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/relay"
)

// stockClient calls the bank with net/http's own client, over pipes.
type stockClient struct {
	relay.Backend
	client *http.Client
}

func resendingClient(w *world) func(*node, *app.Parts) {
	return func(n *node, parts *app.Parts) {
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			hubSide, bankSide := net.Pipe()
			context.AfterFunc(n.life, func() { bankSide.Close() })
			w.running.Go(func() { w.bank.serveTwice(bankSide) })
			return hubSide, nil
		}}
		parts.Backends[bankName] = stockClient{parts.Backends[bankName], &http.Client{Transport: transport}}
	}
}

func (c stockClient) Send(ctx context.Context, call relay.Call) relay.Outcome {
	request := must(http.NewRequestWithContext(ctx, call.Request.Method, "http://bank.invalid"+call.Request.Path, bytes.NewReader(call.Request.Body)))
	request.Header.Set("Idempotency-Key", string(call.GUID))
	response, err := c.client.Do(request)
	if err != nil {
		return relay.Outcome{Reason: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return relay.Outcome{Reason: err.Error()}
	}
	return relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Class: relay.ClassApproved, Answer: &relay.Answer{Status: response.StatusCode, Body: body}}
}

// serveTwice books two requests of a connection, and drops it before the second answer.
func (b *bank) serveTwice(conn net.Conn) {
	defer conn.Close()
	requests := bufio.NewReader(conn)
	for _, answers := range []bool{true, false} {
		request, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		answer := b.book(booking{guid: relay.GUID(request.Header.Get("Idempotency-Key")), body: string(body), effective: time.Now()}).answer
		if answers {
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(answer), answer)
		}
	}
}
