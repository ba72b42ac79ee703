package portal

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/server/problem"
)

// wordedError is a refusal of the portal's own, whose text needs no translation.
type wordedError struct{ *problem.Problem }

func (e wordedError) Unwrap() error { return e.Problem }

func refusal(code problem.Code, text string) error { return wordedError{problem.New(code, "%s", text)} }

var (
	errNoPage       = refusal(problem.NotFound, "There is no such page.")
	errOtherSite    = refusal(problem.Forbidden, "That request came from another website, so nothing was done.")
	errOtherSession = refusal(problem.Conflict, "That page is from an earlier sign-in, so nothing was done. Open your mailbox again.")
	errBadForm      = refusal(problem.InvalidRequest, "The form did not arrive in one piece, so nothing was done.")
)

// The API's texts speak of tokens, roles and bodies. These functions say the same to a clerk.

func wordRefusal(err error, p *problem.Problem) string {
	if own, ok := errors.AsType[wordedError](err); ok {
		return own.Detail
	}
	switch p.Code {
	case problem.NotFound:
		return "This file is no longer here. Files are kept only for a limited time."
	case wire.ProblemGone:
		return "This file has been erased, and can no longer be downloaded."
	case problem.Forbidden:
		return "Your access key does not allow that."
	case problem.TooMany, problem.Overloaded:
		return "The service is busy. Please try again in a minute."
	case problem.Altered:
		return "This file is damaged, and cannot be downloaded. Please tell your contact."
	}
	if p.Retryable {
		return "The service is not working properly at the moment. Please try again in a few minutes."
	}
	return "That was refused, since " + p.Detail + "."
}

func wordSignInRefusal(err error, p *problem.Problem) string {
	switch {
	case errors.Is(err, signin.ErrTooManyFailures):
		return "Too many sign-ins have failed. Check your access key, wait a moment, and try again."
	case endsSession(p):
		return "This access key is not accepted. Check that you have copied all of it, or ask your contact for a new one."
	}
	return wordRefusal(err, p)
}

// wordUploadRefusal offers another try only where that can help. It is always safe: the same file is the same message.
func wordUploadRefusal(err error, p *problem.Problem, limits sendLimits) result {
	refused := result{Tone: bad, Label: "Not sent"}
	_, brokeOff := errors.AsType[*spool.ReadError](err)
	_, worded := errors.AsType[wordedError](err)
	switch {
	case worded:
		refused.Text = p.Detail
	case endsSession(p):
		refused.Text = "Your session has ended."
	case brokeOff:
		refused.Text, refused.Retry = "The connection was too slow, or broke off.", true
	case p.Code == problem.TooLarge:
		refused.Text = limits.TooLarge()
	case p.Code == problem.Forbidden:
		refused.Text = "You may not send this kind of file. Ask your contact which kind to choose."
	case p.Code == problem.NotAcceptable:
		refused.Text = strings.TrimSpace("Files of this format are not accepted. " + limits.Formats())
	case p.Code == problem.UnsupportedType:
		refused.Text = "Files of this format cannot be checked for viruses, so they are not accepted."
	case p.RetryAfter > 0:
		refused.Text, refused.Retry = "You have sent as many files as you may for now. You can send the next in "+roundedUp(p.RetryAfter)+".", true
	case p.Code == problem.TooMany || p.Code == problem.Overloaded:
		refused.Text, refused.Retry = "The service has no room for it at the moment. Try again in a minute.", true
	case p.Status >= 500:
		return result{Tone: warn, Label: "May not have arrived", Retry: true,
			Text: "The service had a fault. Sending the very same file again, under the same name and kind, is safe: it counts only once."}
	default:
		refused.Text = "It was refused, since " + p.Detail + "."
	}
	return refused
}

func roundedUp(wait time.Duration) string {
	switch {
	case wait > 48*time.Hour:
		return english.Plural(int(math.Ceil(wait.Hours()/24)), "day", "")
	case wait > 2*time.Hour:
		return english.Plural(int(math.Ceil(wait.Hours())), "hour", "")
	default:
		return english.Plural(int(math.Ceil(wait.Minutes())), "minute", "")
	}
}
