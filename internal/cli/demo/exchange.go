package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// message can be uploaded again and again, since the client reads its body in place.
func message(messageType, contentType, body string) client.Upload {
	return client.Upload{ID: client.NewMessageID(), Partner: partnerID, Type: messageType, ContentType: contentType, Body: strings.NewReader(body)}
}

// send uploads a message as the partner.
func (s *stage) send(ctx context.Context, upload client.Upload) {
	_, err := s.partner.Send(ctx, upload)
	s.check(err)
}

// expectDownload fails the demo unless the message has that content.
func (s *stage) expectDownload(ctx context.Context, by principal, download client.Download, want string) {
	var got strings.Builder
	_, err := by.Download(ctx, download, &got)
	s.check(err, expect("the download", got.String(), want))
}

// expectRefusal returns the words with which the hub turned a request down with that status.
func (s *stage) expectRefusal(err error, status int) string {
	refusal, ok := errors.AsType[*client.ResponseError](err)
	if !ok {
		s.check(err, fmt.Errorf("the hub agreed where it should have answered %d", status))
		return ""
	}
	s.check(expect("the refusal's status", refusal.Status, status))
	return refusal.Detail
}

// expectEvent waits for the event that tells applications of an upload, and checks its scan status.
func (s *stage) expectEvent(ctx context.Context, id wire.MessageID, want wire.ScanStatus) {
	s.check(await(ctx, "the message's event", func() (bool, error) {
		events, err := s.application.Events(ctx, client.EventQuery{})
		for _, e := range events {
			if e.Type == wire.EventMessageReceived && e.MessageID == id {
				return true, expect("the message's scan status", e.ScanStatus, want)
			}
		}
		return false, err
	}))
}

// poll returns the messages that wait for the partner, and checks their number.
func (s *stage) poll(ctx context.Context, want int) []wire.ListedMessage {
	waiting, err := s.partner.List(ctx, client.ListQuery{Partner: partnerID})
	s.check(err, expect("the number of waiting messages", len(waiting), want))
	return waiting
}

func (s *stage) upload(ctx context.Context) {
	const body = "<order><item>bolts</item><count>100</count></order>"
	order := message("Order", "application/xml", body)
	s.send(ctx, order)
	s.tell("%s uploads an order under an id of its choice: 201, stored.", partnerID)

	s.send(ctx, order)
	stored, err := client.Get[struct{ Messages []struct{} }](ctx, s.operator.Client, "/api/admin/v1/messages", nil)
	s.check(err, expect("the number of messages", len(stored.Messages), 1))
	s.tell("Unsure whether it arrived, %s sends it again: 201, and still %d message.", partnerID, len(stored.Messages))

	other := message("Order", "application/xml", strings.Replace(body, "100", "900", 1))
	other.ID = order.ID
	_, err = s.partner.Send(ctx, other)
	s.tell("Another order under that id: 409, %q.", s.expectRefusal(err, http.StatusConflict))

	status := wire.ScanNoThreatsFound
	if s.noGate != "" {
		status = wire.ScanNotScanned
	}
	s.expectEvent(ctx, order.ID, status)
	s.expectDownload(ctx, s.application, client.Download{ID: order.ID}, body)
	s.tell("An event (%s) tells the application, which downloads the first order:", status)
	s.tell("  %s", body)
}

func (s *stage) gate(ctx context.Context) {
	if s.noGate != "" {
		s.tell("Not shown, because %s. Messages pass as NOT_SCANNED.", s.noGate)
		return
	}
	infected := message("Order", "application/xml", "<order>"+marker+"</order>")
	s.send(ctx, infected)
	s.tell("%s uploads a file with a harmless marker that this demo's ClamAV takes for a virus.", partnerID)

	s.expectEvent(ctx, infected.ID, wire.ScanThreatsFound)
	_, err := s.application.Download(ctx, client.Download{ID: infected.ID}, io.Discard)
	s.expectRefusal(err, http.StatusForbidden)
	s.tell("The verdict is %s. The application asks for the file all the same: 403.", wire.ScanThreatsFound)
}

func (s *stage) publish(ctx context.Context) {
	const body = "<invoice><total>42.00</total></invoice>"
	invoice := message("Invoice", "application/xml", body)
	invoice.Topic = "invoices"
	_, err := s.application.Publish(ctx, invoice)
	s.check(err)
	s.tell("The application leaves an invoice for %s: 201, stored.", partnerID)

	for _, waiting := range s.poll(ctx, 1) {
		s.expectDownload(ctx, s.partner, client.Download{ID: waiting.MessageID, Partner: partnerID}, body)
		s.tell("%s polls, finds it and downloads it:", partnerID)
		s.tell("  %s", body)
		s.check(s.partner.Confirm(ctx, partnerID, waiting.MessageID))
	}
	s.poll(ctx, 0)
	s.tell("%s confirms it, and the next poll is empty.", partnerID)
}
