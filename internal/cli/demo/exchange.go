package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox/event"
)

func message(messageType, contentType, body string) client.Upload {
	return client.Upload{
		ID: exchange.MessageID(uuid.NewString()), Partner: partnerID, Type: messageType, ContentType: contentType,
		Content: io.NewSectionReader(strings.NewReader(body), 0, int64(len(body))),
	}
}

func (h holder) read(ctx context.Context, download client.Download) (string, error) {
	var body strings.Builder
	_, err := h.Copy(ctx, download, &body)
	return body.String(), err
}

// refused returns the hub's words if it turned a request down with that status.
func refused(err error, status int) (string, error) {
	refusal, ok := errors.AsType[*client.Refusal](err)
	if !ok {
		return "", cmp.Or(err, fmt.Errorf("the hub agreed where it should have answered %d", status))
	}
	return refusal.Detail, expect("the refusal's status", refusal.Status, status)
}

// announced waits for the event that tells applications of an upload.
func (s *stage) announced(ctx context.Context, id exchange.MessageID) (status exchange.ScanStatus, err error) {
	err = await(ctx, "the message's event", func() (bool, error) {
		events, err := s.application.Events(ctx, 0, 0)
		for _, e := range events {
			if e.Type == event.MessageReceived && e.MessageID == string(id) {
				status = exchange.ScanStatus(e.ScanStatus)
				return true, nil
			}
		}
		return false, err
	})
	return status, err
}

func (s *stage) upload(ctx context.Context) error {
	const body = "<order><item>bolts</item><count>100</count></order>"
	order := message("Order", "application/xml", body)
	if err := s.partner.Send(ctx, order); err != nil {
		return err
	}
	s.tell("%s uploads an order under an id of its choice: 201, stored.", partnerID)

	if err := s.partner.Send(ctx, order); err != nil {
		return err
	}
	stored, err := s.operator.Messages(ctx, admin.MessageQuery{})
	if err := cmp.Or(err, expect("the number of messages", len(stored.Messages), 1)); err != nil {
		return err
	}
	s.tell("Unsure whether it arrived, %s sends it again: 201, and still %d message.", partnerID, len(stored.Messages))

	other := message("Order", "application/xml", strings.Replace(body, "100", "900", 1))
	other.ID = order.ID
	words, err := refused(s.partner.Send(ctx, other), http.StatusConflict)
	if err != nil {
		return err
	}
	s.tell("Another order under that id: 409, %q.", words)

	status, err := s.announced(ctx, order.ID)
	want := exchange.NoThreatsFound
	if s.noGate != "" {
		want = exchange.NotScanned
	}
	if err := cmp.Or(err, expect("the order's scan status", status, want)); err != nil {
		return err
	}
	got, err := s.application.read(ctx, client.Download{ID: order.ID})
	if err := cmp.Or(err, expect("the download", got, body)); err != nil {
		return err
	}
	s.tell("An event (%s) tells the application, which downloads the first order:", status)
	s.tell("  %s", got)
	return nil
}

func (s *stage) gate(ctx context.Context) error {
	if s.noGate != "" {
		s.tell("Not shown, because %s. Messages pass as NOT_SCANNED.", s.noGate)
		return nil
	}
	infected := message("Order", "application/xml", "<order>"+marker+"</order>")
	if err := s.partner.Send(ctx, infected); err != nil {
		return err
	}
	s.tell("%s uploads a file with a harmless marker that this demo's ClamAV takes for a virus.", partnerID)
	status, err := s.announced(ctx, infected.ID)
	if err := cmp.Or(err, expect("the marked file's scan status", status, exchange.ThreatsFound)); err != nil {
		return err
	}
	_, err = s.application.read(ctx, client.Download{ID: infected.ID})
	if _, err := refused(err, http.StatusForbidden); err != nil {
		return err
	}
	s.tell("The verdict is %s. The application asks for the file all the same: 403.", status)
	return nil
}

func (s *stage) publish(ctx context.Context) error {
	const body = "<invoice><total>42.00</total></invoice>"
	invoice := message("Invoice", "application/xml", body)
	invoice.Topic = "invoices"
	if err := s.application.Publish(ctx, invoice); err != nil {
		return err
	}
	s.tell("The application leaves an invoice for %s: 201, stored.", partnerID)

	poll := client.Poll{Partner: partnerID}
	waiting, err := s.partner.List(ctx, poll, 0)
	if err := cmp.Or(err, expect("the number of waiting messages", len(waiting), 1)); err != nil {
		return err
	}
	got, err := s.partner.read(ctx, client.Download{ID: waiting[0].ID, Partner: partnerID})
	if err := cmp.Or(err, expect("the download", got, body)); err != nil {
		return err
	}
	s.tell("%s polls, finds it and downloads it:", partnerID)
	s.tell("  %s", got)

	if err := s.partner.Confirm(ctx, partnerID, waiting[0].ID); err != nil {
		return err
	}
	waiting, err = s.partner.List(ctx, poll, 0)
	if err := cmp.Or(err, expect("the number of waiting messages", len(waiting), 0)); err != nil {
		return err
	}
	s.tell("%s confirms it, and the next poll is empty.", partnerID)
	return nil
}
