package backend

import (
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

const maxReason = 300

// Rules say what a target's answers mean. They implement relay.Rules.
type Rules struct {
	Protocol
	codeField                      field.Path
	unknown, notExecuted, approved config.Match
	maxAnswer                      int64
	readsBody                      bool
}

// NewRules returns the rules of a target whose answers are kept up to maxAnswer bytes.
func NewRules(protocol Protocol, cfg config.Target, maxAnswer int64) (*Rules, error) {
	codeField, err := parseField("code_field", cfg.CodeField)
	readsBody := !codeField.IsZero() || namesText(slices.Concat(cfg.Unknown, cfg.NotExecuted, cfg.Approved))
	return &Rules{protocol, codeField, cfg.Unknown, cfg.NotExecuted, cfg.Approved, maxAnswer, readsBody}, err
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
	needsCode := got.Success && !r.codeField.IsZero()
	switch {
	case got.matches(r.unknown):
		return Undecided("the backend answered %v, which matches unknown", got)
	case got.mightMatch(r.unknown, codeUnread):
		return Undecided("the backend answered %v, and unknown cannot be ruled out: %s", got, got.whyUnread())
	case got.matches(r.notExecuted):
		return notExecuted("the backend answered %v, which matches not_executed", got)
	case got.mightMatch(r.notExecuted, codeUnread):
		return Undecided("the backend answered %v, and not_executed cannot be ruled out: %s", got, got.whyUnread())
	case !got.Final:
		return Undecided("the backend answered %v, which does not say whether the request was executed", got)
	case needsCode && codeUnread:
		return Undecided("the backend answered %v, but code_field %v cannot be read: %v", got, r.codeField, got.codeErr)
	case needsCode && endedByClose && len(got.body) == 0:
		return Undecided("the backend answered %v, and closed the connection before any of the body", got)
	}
	class := r.classOf(got)
	return relay.Outcome{Result: relay.Executed, Answer: answer, Code: codeOf(got, class), Class: class}
}

// Undecided returns the outcome that leaves a request open, for that reason.
func Undecided(format string, args ...any) relay.Outcome {
	return relay.Outcome{Result: relay.Undecided, Reason: printable(fmt.Sprintf(format, args...))}
}

func notExecuted(format string, args ...any) relay.Outcome {
	return relay.Outcome{Result: relay.NotExecuted, Reason: printable(fmt.Sprintf(format, args...))}
}

// printable makes text safe for a ledger, a log and a terminal.
func printable(text string) string {
	text = ascii.Mask(text)
	return text[:min(len(text), maxReason)]
}
