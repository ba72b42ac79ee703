package backend

import (
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// ClassifyReversal decides whether an answer confirms a reversal. Any doubt leaves
// it open, which costs only a repeat.
func (r *Rules) ClassifyReversal(answer *relay.Answer, confirmed config.Match) relay.Outcome {
	got := r.read(answer, r.codeFields)
	switch {
	case got.matches(confirmed) && isPage(got.text) && !namesText(confirmed):
		return Undecided("the reversal was answered with %v, which matches confirmed, but %v", got, errPage)
	case got.matches(confirmed):
		return relay.Outcome{Result: relay.Executed}
	case got.mightMatch(confirmed, got.codeErr != nil):
		return Undecided("the reversal was answered with %v, and confirmed cannot be checked: %s", got, got.whyUnread())
	default:
		return Undecided("the reversal was answered with %v, which does not match confirmed", got)
	}
}
