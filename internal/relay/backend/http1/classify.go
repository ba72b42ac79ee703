package http1

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

const maxReason = 300

// Rules say what a target's answers mean.
type Rules struct {
	codeField                      field.Path
	unknown, notExecuted, approved config.Match
	maxAnswer                      int64
	readsBody                      bool
}

var _ relay.Rules = (*Rules)(nil)

// NewRules returns the rules of a target whose answers are kept up to maxAnswer bytes.
func NewRules(cfg config.Target, maxAnswer int64) (*Rules, error) {
	codeField, err := parseField("code_field", cfg.CodeField)
	readsBody := !codeField.IsZero() || namesText(slices.Concat(cfg.Unknown, cfg.NotExecuted, cfg.Approved))
	return &Rules{codeField, cfg.Unknown, cfg.NotExecuted, cfg.Approved, maxAnswer, readsBody}, err
}

func namesText(match config.Match) bool {
	return slices.ContainsFunc(match, func(rule config.Rule) bool { return rule.BodyContains != "" })
}

// classify decides what a complete answer says about its request.
func (r *Rules) classify(answer *response) relay.Outcome {
	got := r.readIfNeeded(&answer.Answer)
	// A refusal in HTML or plain text is an ordinary error page, which has no code.
	errorPage := !isSuccess(got.status) && got.bodyErr == nil && (isPage(got.text) || field.FormatOf(got.text) == field.Other)
	codeInDoubt := got.mayHaveCode() && !errorPage
	// Where the backend declines in the body, the status of a success says nothing.
	needsCode := isSuccess(got.status) && !r.codeField.IsZero()
	switch {
	case got.matches(r.unknown):
		return undecided("the backend answered %v, which matches unknown", got)
	case got.mightMatch(r.unknown, codeInDoubt):
		return undecided("the backend answered %v, and unknown cannot be ruled out: %s", got, got.doubt())
	case got.matches(r.notExecuted):
		return notExecuted("the backend answered %v, which matches not_executed", got)
	case got.mightMatch(r.notExecuted, codeInDoubt):
		return undecided("the backend answered %v, and not_executed cannot be ruled out: %s", got, got.doubt())
	case !isFinal(got.status):
		return undecided("the backend answered %v, which does not say whether the request was executed", got)
	case needsCode && codeInDoubt:
		return undecided("the backend answered %v, but code_field %v cannot be read: %v", got, r.codeField, got.codeErr)
	case needsCode && answer.endedByClose && len(got.body) == 0:
		return undecided("the backend answered %v, and closed the connection before any of the body", got)
	}
	class := r.classOf(got)
	return relay.Outcome{Result: relay.Executed, Answer: &answer.Answer, Code: codeOf(got, class), Class: class}
}

// isFinal tells the statuses that settle a request from those that often come
// from a gateway, or that would freeze a passing refusal into the ledger.
func isFinal(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	default:
		return isSuccess(status) || status/100 == 4 || status == http.StatusInternalServerError
	}
}

func undecided(format string, args ...any) relay.Outcome {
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
