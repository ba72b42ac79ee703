package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
)

const downloadChunk = 128 << 10

var chunks = sync.Pool{New: func() any { return new([downloadChunk]byte) }}

// collect serves a partner's message to an application.
func (s *Server) collect(c *call) error {
	in := input{call: c}
	id := in.messageID()
	if err := in.asApp(auth.InboundRead); err != nil {
		return err
	}
	return s.serve(c, appUser(c), func() (*exchange.Payload, error) {
		return s.Hub.Exchange.OpenInbound(c.context(), id, c.accepts)
	})
}

// download serves a message to its partner.
func (s *Server) download(c *call, v version) error {
	in := input{call: c}
	id, partner := in.messageID(), in.partner()
	if err := in.asPartner(auth.OutboundRead, partner); err != nil {
		return err
	}
	return s.serve(c, quota.User(partner), func() (*exchange.Payload, error) {
		// MES serves a v3 client messages of any type, if it asks for XML.
		payload, err := s.Hub.Exchange.OpenOutbound(c.context(), partner, id, func(contentType string) bool {
			return c.accepts(contentType) || v == v3 && c.accepts(typeXML)
		})
		if err == nil && v == v4 {
			c.describe(&payload.Message, v)
		}
		return payload, err
	})
}

func (c *call) describe(m *exchange.Message, v version) {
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

// serve streams the payload that open returns.
func (s *Server) serve(c *call, holder quota.User, open func() (*exchange.Payload, error)) error {
	place := s.downloads.For(holder)
	if err := place.Add(1); err != nil {
		return err
	}
	defer place.Release()
	payload, err := open()
	if err != nil {
		return err
	}
	defer payload.Close()
	if c.request.Method == http.MethodHead {
		c.begin(http.StatusOK, payload.Message.FullType(), payload.Size)
		return nil
	}
	whole, err := c.stream(payload)
	if err != nil && c.status == 0 {
		return err
	}
	if err != nil && c.context().Err() == nil {
		s.Log.Error("a download was broken off", "requestId", c.id, "messageId", payload.Message.ID, "error", err)
	}
	if !whole {
		panic(http.ErrAbortHandler) // the one way to tell every kind of client that the body is not whole
	}
	if err := s.Hub.Exchange.Collected(context.WithoutCancel(c.context()), &payload.Message); err != nil {
		s.Log.Warn("a download could not be noted", "requestId", c.id, "messageId", payload.Message.ID, "error", err)
	}
	return nil
}

// stream sends no header before the first chunk has been read, so a small
// payload that is damaged gets a problem. The error is the payload's; a client
// that has gone only leaves whole false.
func (c *call) stream(payload *exchange.Payload) (whole bool, err error) {
	chunk := chunks.Get().(*[downloadChunk]byte)
	defer chunks.Put(chunk)
	var pace pace
	for {
		// One byte is asked for even of an empty payload, so that it is checked too.
		want := min(downloadChunk, payload.Size-pace.moved)
		n, err := io.ReadFull(payload, chunk[:max(want, 1)])
		if err != nil && (want > 0 || !errors.Is(err, io.EOF)) {
			return false, err
		}
		if c.status == 0 {
			c.begin(http.StatusOK, payload.Message.FullType(), payload.Size)
		}
		pace.moved += int64(n)
		if deadline := pace.deadline(); !deadline.IsZero() {
			_ = c.control().SetWriteDeadline(deadline) // a test's recorder has no deadlines
		}
		if _, gone := c.Write(chunk[:n]); gone != nil || pace.moved == payload.Size {
			return gone == nil && c.control().Flush() == nil, nil
		}
	}
}
