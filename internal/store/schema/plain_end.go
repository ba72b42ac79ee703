package schema

import "github.com/waybill/waybill/internal/relay"

// PlainEnd is what varies in the move of a request that goes well, which stores the answer
// and does nothing else. Most moves are such, so both stores have a short statement for them.
var PlainEnd = Move.Pick("seq", "guid", "attempt", "code", "outcome", "sealed", "drop_body",
	"status", "too_large", "entry_answer.header", "entry_answer.body")

// IsPlainEnd reports whether [PlainEnd] holds all of a move.
func IsPlainEnd(m *relay.Move) bool {
	fromSent := len(m.From) == 1 && m.From[0] == relay.Sent &&
		m.FromReversal == "" && !m.AfterResolve && m.ResolveAfter.IsZero() && m.Unsent.IsZero()
	toAnswer := m.To == relay.Done && m.Answer != nil && m.Reason == "" && m.SettledBy == "" && m.Window == relay.Window{} && m.NextIn == 0
	return fromSent && toAnswer && !m.MakeAsync && m.Reversal == nil && m.Request == nil &&
		m.Fields == nil && m.SealedFields.Values == nil && m.Event == nil && m.Audit == nil
}
