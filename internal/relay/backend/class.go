package backend

import (
	"cmp"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// classOf says whether the backend approved a request, given its final answer.
func (r *Rules) classOf(got reading) relay.Class {
	switch {
	case got.Fault:
		return relay.ClassExecuted
	case got.matches(r.approved):
		return relay.ClassApproved
	case len(r.approved) > 0:
		// A refusal without a code is a decline, but a success without one may be either.
		if got.mightMatch(r.approved, got.codeErr != nil && !got.Refusal) {
			return relay.ClassExecuted
		}
		return relay.ClassDeclined
	case !r.codeField.IsZero(): // it may decline with any status
		return relay.ClassExecuted
	case got.Refusal:
		return relay.ClassDeclined
	case got.Success:
		return relay.ClassApproved
	default:
		return relay.ClassExecuted
	}
}

// classOfFound is classOf for an answer that a lookup found. The call's own
// status is not known, so only the rules that name none can hold.
func (r *Rules) classOfFound(got reading) relay.Class {
	anyStatus := slices.DeleteFunc(slices.Clone(r.approved), func(rule config.Rule) bool { return len(rule.Status) > 0 })
	if got.matches(anyStatus) {
		return relay.ClassApproved
	}
	couldHold := func(rule config.Rule) bool {
		if len(rule.Status) > 0 {
			got.status = rule.Status[0]
		}
		return got.mightMatch(config.Match{rule}, got.codeErr != nil)
	}
	if len(r.approved) == 0 || slices.ContainsFunc(r.approved, couldHold) {
		return relay.ClassExecuted
	}
	return relay.ClassDeclined
}

// codeOf returns the code that callers are told: the backend's own, or else
// that of the status. A code that cannot be told as it is becomes 0000 only if
// it is approved. Otherwise it is escaped, behind a question mark.
func codeOf(got reading, class relay.Class) relay.Code {
	switch {
	case got.code != "" && tellable(got.code):
		return relay.Code(got.code)
	case got.code == "" || !got.Success || class == relay.ClassApproved:
		return got.Signal.Code()
	}
	escaped := "?" + PercentEncode(got.code, "")
	return relay.Code(escaped[:min(len(escaped), maxCode)])
}

// Settled implements [relay.Rules]. The operator's code counts before the body's.
func (r *Rules) Settled(answer *relay.Answer, code relay.Code) (relay.Code, relay.Class) {
	got := r.read(answer, r.codeField)
	if code != "" {
		got.code, got.codeErr = string(code), nil
	}
	class := r.classOf(got)
	// A code that the target's config knows nothing of may well be a decline's.
	if len(r.approved) == 0 && class == relay.ClassApproved && code != "" && code != relay.CodeOK {
		class = relay.ClassExecuted
	}
	return cmp.Or(code, codeOf(got, class)), class
}
