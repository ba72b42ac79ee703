package route

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// Payloads takes the bodies of routed entries through the gate.
type Payloads struct{ Exchange *exchange.Exchange }

// Open implements relay.Payloads.
func (p Payloads) Open(ctx context.Context, entry *relay.Entry, policy *relay.Policy) (io.ReadCloser, int64, error) {
	payload, err := p.Exchange.OpenInbound(ctx, exchange.MessageID(entry.GUID), nil)
	blocked, isBlocked := errors.AsType[*exchange.BlockedError](err)
	switch {
	case isBlocked && blocked.Status == exchange.ThreatsFound, errors.Is(err, exchange.ErrErased):
		return nil, 0, &relay.Barred{Reason: "cancelled: " + err.Error()}
	case errors.Is(err, exchange.ErrNotFound):
		return nil, 0, p.missing(ctx, entry)
	case err != nil:
		return nil, 0, fmt.Errorf("waiting for the message: %w", err)
	case string(payload.Message.Partner) != entry.Routing.Partner || !entry.Carries(payload.Digest):
		_ = payload.Close() // it was not read
		return nil, 0, errExpired
	case policy.GUIDField.IsZero():
		return payload, payload.Size, nil
	}
	defer payload.Close()
	body, err := withGUID(payload, entry, policy)
	return io.NopCloser(bytes.NewReader(body)), int64(len(body)), err
}

var errExpired = &relay.Barred{Reason: "cancelled: the message expired before it could be sent"}

// missing tells an expired message from one whose partner may still store it again.
func (p Payloads) missing(ctx context.Context, entry *relay.Entry) error {
	record, err := p.Exchange.Store.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(entry.GUID)})
	switch {
	case err != nil:
		return fmt.Errorf("waiting for the message: %w", err)
	case record.Message == nil:
		return errExpired
	default:
		return errors.New("waiting for the message: its payload is gone; the partner can upload it again")
	}
}

// withGUID reads a body for a backend that takes the GUID from it. Under any
// other GUID than the entry's, a lookup would miss the execution.
func withGUID(payload *exchange.Payload, entry *relay.Entry, policy *relay.Policy) ([]byte, error) {
	if payload.Size > policy.MaxBody {
		return nil, &relay.Barred{Reason: fmt.Sprintf("cancelled: this backend takes messages of up to %d bytes", policy.MaxBody)}
	}
	body, err := io.ReadAll(payload)
	if err != nil {
		return nil, fmt.Errorf("waiting for the message: %w", err)
	}
	if guid, err := policy.GUIDIn(relay.Key{}, &relay.Request{Header: entry.Request.Header, Body: body}); err != nil || guid != entry.GUID {
		return nil, &relay.Barred{Reason: fmt.Sprintf("cancelled: the message must hold its own id, in lower case, at %s", policy.GUIDField)}
	}
	return body, nil
}
