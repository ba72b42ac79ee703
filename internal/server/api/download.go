package api

import (
	"net/http"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/transfer"
)

// messageRequest is about one of a partner's messages.
type messageRequest struct {
	version version
	id      exchange.MessageID
	partner exchange.PartnerID
}

func (v version) parseMessage(in *input) messageRequest {
	return messageRequest{v, in.messageID(), in.partner()}
}

// collect serves a partner's message to an application.
func (s *Server) collect(c *call, id exchange.MessageID) error {
	return s.Mailboxes.App(c.principal).Collect(c.context(), id, c.accepts, func(download mailbox.Download) error {
		return s.deliver(c, transfer.Download{Source: download})
	})
}

// download serves a message to its partner.
func (s *Server) download(c *call, r messageRequest) error {
	// MES serves a v3 client messages of any type, if it asks for XML.
	accepts := func(contentType string) bool { return c.accepts(contentType) || r.version == v3 && c.accepts(typeXML) }
	return s.Mailboxes.Partner(c.principal, r.partner).Download(c.context(), r.id, accepts, func(download mailbox.Download) error {
		if r.version == v4 {
			c.setLabels(&download.Message, v4)
		}
		return s.deliver(c, transfer.Download{Source: download})
	})
}

// confirm records that a partner has a message.
func (s *Server) confirm(c *call, r messageRequest) error {
	if err := s.Mailboxes.Partner(c.principal, r.partner).Confirm(c.context(), r.id); err != nil {
		return err
	}
	return c.send(http.StatusNoContent, "", nil)
}

// setLabels puts a message's labels into the answer's headers.
func (c *call) setLabels(m *exchange.Message, v version) {
	c.Header().Set("message-id", string(m.ID))
	if v == v3 {
		return
	}
	for name, value := range map[string]string{
		"partner-topic": m.PartnerTopic, "partner-external-reference": m.PartnerReference, "mes-metadata": formatMetadata(m.Metadata),
	} {
		if value != "" {
			c.Header().Set(name, value)
		}
	}
}

// deliver answers with a download, under its message's name.
func (s *Server) deliver(c *call, download transfer.Download) error {
	download.Name, download.Watch, download.Log = download.Source.Message.FileName, s.watchDownload(c, download.Source), s.Log.With("requestId", c.id)
	defer func() { // Send panics when the session has ended
		if ended := download.Watch.Err(); ended != nil {
			c.refusal = problem.From(ended)
		}
	}()
	return download.Send(c, c.request)
}
