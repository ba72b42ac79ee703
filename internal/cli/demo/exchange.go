package demo

import (
	"cmp"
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
func (s *stage) send(ctx context.Context, upload client.Upload) error {
	_, err := s.partner.Send(ctx, upload)
	return err
}

// expectDownload fails the demo unless the message has that content.
func (p principal) expectDownload(ctx context.Context, download client.Download, want string) error {
	var got strings.Builder
	_, err := p.Download(ctx, download, &got)
	return cmp.Or(err, expect("the download", got.String(), want))
}

// refused returns the hub's words if it turned a request down with that status.
func refused(err error, status int) (string, error) {
	refusal, ok := errors.AsType[*client.ResponseError](err)
	if !ok {
		return "", cmp.Or(err, fmt.Errorf("the hub agreed where it should have answered %d", status))
	}
	return refusal.Detail, expect("the refusal's status", refusal.Status, status)
}

// expectEvent waits for the event that tells applications of an upload, and checks its scan status.
func (s *stage) expectEvent(ctx context.Context, id wire.MessageID, want wire.ScanStatus) error {
	return await(ctx, "the message's event", func() (bool, error) {
		events, err := s.application.Events(ctx, client.EventQuery{})
		for _, e := range events {
			if e.Type == wire.EventMessageReceived && e.MessageID == id {
				return true, expect("the message's scan status", e.ScanStatus, want)
			}
		}
		return false, err
	})
}

func (s *stage) upload(ctx context.Context) error {
	const body = "<order><item>bolts</item><count>100</count></order>"
	order := message("Order", "application/xml", body)
	if err := s.send(ctx, order); err != nil {
		return err
	}
	s.tell("%s uploads an order under an id of its choice: 201, stored.", partnerID)

	if err := s.send(ctx, order); err != nil {
		return err
	}
	stored, err := client.Get[struct{ Messages []struct{} }](ctx, s.operator.Client, "/api/admin/v1/messages", nil)
	if err := cmp.Or(err, expect("the number of messages", len(stored.Messages), 1)); err != nil {
		return err
	}
	s.tell("Unsure whether it arrived, %s sends it again: 201, and still %d message.", partnerID, len(stored.Messages))

	other := message("Order", "application/xml", strings.Replace(body, "100", "900", 1))
	other.ID = order.ID
	words, err := refused(s.send(ctx, other), http.StatusConflict)
	if err != nil {
		return err
	}
	s.tell("Another order under that id: 409, %q.", words)

	status := wire.ScanNoThreatsFound
	if s.noGate != "" {
		status = wire.ScanNotScanned
	}
	if err := cmp.Or(s.expectEvent(ctx, order.ID, status), s.application.expectDownload(ctx, client.Download{ID: order.ID}, body)); err != nil {
		return err
	}
	s.tell("An event (%s) tells the application, which downloads the first order:", status)
	s.tell("  %s", body)
	return nil
}

func (s *stage) gate(ctx context.Context) error {
	if s.noGate != "" {
		s.tell("Not shown, because %s. Messages pass as NOT_SCANNED.", s.noGate)
		return nil
	}
	infected := message("Order", "application/xml", "<order>"+marker+"</order>")
	if err := s.send(ctx, infected); err != nil {
		return err
	}
	s.tell("%s uploads a file with a harmless marker that this demo's ClamAV takes for a virus.", partnerID)
	if err := s.expectEvent(ctx, infected.ID, wire.ScanThreatsFound); err != nil {
		return err
	}
	_, err := s.application.Download(ctx, client.Download{ID: infected.ID}, io.Discard)
	if _, err := refused(err, http.StatusForbidden); err != nil {
		return err
	}
	s.tell("The verdict is %s. The application asks for the file all the same: 403.", wire.ScanThreatsFound)
	return nil
}

func (s *stage) publish(ctx context.Context) error {
	const body = "<invoice><total>42.00</total></invoice>"
	invoice := message("Invoice", "application/xml", body)
	invoice.Topic = "invoices"
	if _, err := s.application.Publish(ctx, invoice); err != nil {
		return err
	}
	s.tell("The application leaves an invoice for %s: 201, stored.", partnerID)

	poll := client.ListQuery{Partner: partnerID}
	waiting, err := s.partner.List(ctx, poll)
	if err := cmp.Or(err, expect("the number of waiting messages", len(waiting), 1)); err != nil {
		return err
	}
	if err := s.partner.expectDownload(ctx, client.Download{ID: waiting[0].MessageID, Partner: partnerID}, body); err != nil {
		return err
	}
	s.tell("%s polls, finds it and downloads it:", partnerID)
	s.tell("  %s", body)

	if err := s.partner.Confirm(ctx, partnerID, waiting[0].MessageID); err != nil {
		return err
	}
	waiting, err = s.partner.List(ctx, poll)
	if err := cmp.Or(err, expect("the number of waiting messages", len(waiting), 0)); err != nil {
		return err
	}
	s.tell("%s confirms it, and the next poll is empty.", partnerID)
	return nil
}
