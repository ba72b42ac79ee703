package backend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
)

const maxReason = 300

// Rules say what a target's answers mean. They implement relay.Rules.
type Rules struct {
	Protocol
	codeFields                              codeFields
	unknown, notExecuted, pending, approved config.Match
	maxAnswer                               int64
	readsBody, passesHeaders                bool
}

// NewRules returns the rules of a target whose answers are kept up to maxAnswer bytes.
func NewRules(protocol Protocol, cfg config.Target, maxAnswer int64) (*Rules, error) {
	fields, err := parseCodeFields(cfg.CodeFields)
	return &Rules{
		Protocol: protocol, codeFields: fields, maxAnswer: maxAnswer,
		unknown: cfg.Unknown, notExecuted: cfg.NotExecuted, pending: cfg.Pending, approved: cfg.Approved,
		readsBody:     len(fields) > 0 || namesText(slices.Concat(cfg.Unknown, cfg.NotExecuted, cfg.Pending, cfg.Approved)),
		passesHeaders: len(cfg.PassHeaders) > 0,
	}, err
}

func namesText(match config.Match) bool {
	return slices.ContainsFunc(match, func(rule config.Rule) bool { return rule.BodyContains != "" })
}

// Classify decides what a complete answer says about its request. A rule that might
// hold on a part that cannot be read leaves the outcome open. endedByClose marks a
// body that only the connection's end framed, so that it may have been cut short.
func (r *Rules) Classify(answer *relay.Answer, endedByClose bool) relay.Outcome {
	got := r.readIfNeeded(answer)
	// A refusal in HTML or plain text is an ordinary error page, which has no code.
	errorPage := !got.Success && got.bodyErr == nil && (isPage(got.text) || field.FormatOf(got.text) == field.Other)
	codeUnread := got.mayHaveCode() && !errorPage
	// Where the backend declines in the body, the status of a success says nothing.
	needsCode := got.Success && len(r.codeFields) > 0
	switch {
	case got.matches(r.unknown):
		return Undecided("the backend answered %v, which matches unknown", got)
	case got.mightMatch(r.unknown, codeUnread):
		return Undecided("the backend answered %v, and unknown cannot be ruled out: %s", got, got.whyUnread())
	case got.matches(r.notExecuted):
		outcome := notExecuted("the backend answered %v, which matches not_executed", got)
		if got.Denied && r.passesHeaders { // or one user's expired token would open the breaker for all
			outcome.Blame = relay.BlameRequest
		}
		return outcome
	case got.mightMatch(r.notExecuted, codeUnread):
		return Undecided("the backend answered %v, and not_executed cannot be ruled out: %s", got, got.whyUnread())
	case got.matches(r.pending):
		return taken(answer, "the backend answered %v, which matches pending", got)
	case got.mightMatch(r.pending, codeUnread):
		return Undecided("the backend answered %v, and pending cannot be ruled out: %s", got, got.whyUnread())
	case endedByClose && got.mightMatchIfWhole(r.pending):
		return Undecided("the backend answered %v, and pending cannot be ruled out: the body was cut short", got)
	case !got.Final:
		return Undecided("the backend answered %v, which does not say whether the request was executed", got)
	case needsCode && codeUnread:
		return Undecided("the backend answered %v, but code_field %v cannot be read: %v", got, r.codeFields, got.codeErr)
	case needsCode && endedByClose && len(got.body) == 0:
		return Undecided("the backend answered %v, and closed the connection before any of the body", got)
	}
	class := r.classOf(got)
	return relay.Outcome{Result: relay.Executed, Answer: answer, Code: codeOf(got, class), Class: class}
}

// Undecided returns the outcome that leaves a request open. Its reason is made
// safe for a ledger, a log and a terminal.
func Undecided(format string, args ...any) relay.Outcome {
	reason := ascii.Mask(fmt.Sprintf(format, args...))
	return relay.Outcome{Result: relay.Undecided, Reason: reason[:min(len(reason), maxReason)]}
}

func notExecuted(format string, args ...any) relay.Outcome {
	return relay.Outcome{Result: relay.NotExecuted, Reason: Undecided(format, args...).Reason}
}

func taken(answer *relay.Answer, format string, args ...any) relay.Outcome {
	return relay.Outcome{Result: relay.Taken, Answer: answer, Reason: Undecided(format, args...).Reason}
}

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
	case len(r.codeFields) > 0: // it may decline with any status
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
		return got.HubCode()
	}
	escaped := "?" + template.PercentEncode(got.code)
	return relay.Code(escaped[:min(len(escaped), maxCode)])
}

// Settled implements [relay.Rules]. The operator's code counts before the body's.
func (r *Rules) Settled(answer *relay.Answer, code relay.Code) (relay.Code, relay.Class) {
	got := r.read(answer, r.codeFields)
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
