package admin

import (
	"context"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
)

const eraseName job.Action = "erase"

// Erase deletes a message's payload for good, and keeps its row.
var Erase = defineWaiting(Action{
	Name: eraseName, Path: "/messages/{messageId}/erase", On: OnMessage, NeedsReason: true, Audit: audit.MessageErase, Past: "erased it",
	Approve: []config.ApprovalWord{config.ApproveErase},
	Command: Command{
		Group: "messages", Use: "erase ID --reason TEXT", Short: "Delete a message's payload for good",
		Long: `Delete a message's payload for good. A download then gets 410, and its sender's retry gets 201 and stores nothing.
A route that has not sent it is cancelled. The command can be repeated.

The message's name, labels and SHA-256 stay. So do the copies in backups, and a route's stored answer and its reply.`,
		Example: "  waybill messages erase " + ExampleID + ` --reason "sent to the wrong partner, ticket 4711"`,
		Done:    "{subject} is erased.",
	},
	Rows: []RowAction{{
		Title: "Erase", Final: true, EitherDirection: true, Label: "Erased", Done: "The payload is erased.",
		Effect: "The payload is deleted: nobody can download it, and a route that has not sent it is cancelled. " +
			"Its name, labels and SHA-256 stay, and so do backups, and a route's stored answer and reply.",
		fitsMessage: func(*Service, Message) bool { return true }, wordsFor: (*Reader).erasureWords,
		apply: func(ctx context.Context, v invocation) (job.Result, error) {
			m, err := v.erase(ctx)
			return ResultOf(m), err
		},
	}},
}, func(r *EraseRequest, _ error) (exchange.Direction, error) {
	return oneOf("direction", r.Direction, exchange.Inbound, exchange.Outbound)
}, func(ctx context.Context, v invocation, direction exchange.Direction) (Message, error) {
	v.Direction = direction
	return v.erase(ctx)
}, func(ctx context.Context, v invocation, direction exchange.Direction) ([]config.ApprovalWord, error) {
	v.Direction = direction
	return v.erasureWords(ctx, []job.Row{v.Row})
}, func(ctx context.Context, v invocation, direction exchange.Direction) (draft, error) {
	v.Direction = direction
	return v.pinNamed(ctx, v.action.Rows[0], []job.Row{v.Row}, nil)
})

// EraseRequest asks to erase the message that is its subject.
type EraseRequest struct {
	// Direction is needed only for an id that both directions have.
	Direction string `json:"direction,omitempty"`
	WithReason
}

func (v invocation) erase(ctx context.Context) (Message, error) {
	chosen, err := v.chosenMessage(ctx, v.action.Rows[0])
	if err != nil {
		return Message{}, err
	}
	m, err := v.Exchange.Erase(ctx, exchange.Key{Direction: chosen.Direction, ID: chosen.ID}, v.intent)
	return messageOf(&m, nil), err
}

// addEraser says who has erased a message, and why. The trail may also have the
// erasures of earlier messages with this id, so the one nearest in time is taken.
func (m *Message) addEraser(trail []audit.Entry) {
	if m == nil || !m.Erased() {
		return
	}
	nearest := time.Minute
	for _, entry := range trail {
		fits := entry.Action == audit.MessageErase && strings.HasPrefix(entry.Detail, string(m.Direction))
		if apart := entry.At.Sub(m.ErasedAt).Abs(); fits && apart < nearest {
			m.ErasedBy, m.ErasedReason, nearest = entry.Actor, entry.Reason, apart
		}
	}
}
