package admin

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange"
)

// WaitingTooLong is how long a file may wait unremarked for proof that it is whole.
const WaitingTooLong = time.Hour

// Waits reports a file that is not known to be whole.
func (m Message) Waits() bool { return m.ScanStatus == exchange.Waiting }

// WaitingAdvice says what to do about a file that waits.
func (m Message) WaitingAdvice() string {
	if m.ReplacedBy != "" {
		return "The later file " + string(m.ReplacedBy) + " has taken its name, so this is probably a part of that one: if so, erase it. A release would send both."
	}
	return "Ask the partner whether the file is whole. It goes on by itself once a NAME.sha256 beside it matches. " +
		"Otherwise release it if it is whole, or erase it and have it sent again."
}

// addReplacement sets ReplacedBy. A partner whose upload was cut short sends the file
// again, and the part must then not follow it to the backend.
func (r *Reader) addReplacement(ctx context.Context, m *Message) error {
	if !m.Waits() || m.FileName == "" {
		return nil
	}
	latest, err := r.Store.MessageSentAs(ctx, exchange.SentFile{Partner: m.Partner, Type: m.Type, Name: m.FileName})
	if err == nil && latest.Message != nil && latest.Message.ID != m.ID {
		m.ReplacedBy = latest.Message.ID
	}
	return err
}
