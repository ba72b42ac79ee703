package problem

import (
	"errors"
	"net/http"
	"os"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/identity"
)

// plain lists the errors whose own text may be shown, the more specific first.
var plain = []struct {
	code    Code
	matches func(error) bool
}{
	{UnsupportedType, is(exchange.ErrUnscannable)},
	{InvalidRequest, as[*exchange.InvalidError]},
	{InvalidRequest, as[*relay.InvalidError]},
	{InvalidRequest, as[*admin.InvalidError]},
	{InvalidRequest, as[*account.InvalidError]},
	{Unauthenticated, is(auth.ErrInvalidToken)},
	{Unauthenticated, is(signin.ErrRevoked)},
	{Forbidden, as[*relay.ForbiddenError]},
	{Forbidden, is(admin.ErrNotOperator)},
	{Forbidden, is(admin.ErrOtherIssuer)},
	{Gone, is(exchange.ErrErased)},
	{NothingNew, is(exchange.ErrNothingNew)},
	{UnknownCursor, is(exchange.ErrUnknownCursor)},
	{NotFound, is(exchange.ErrNotFound)},
	{NotFound, is(relay.ErrNotFound)},
	{NotFound, is(relay.ErrNoTarget)},
	{NotFound, is(outbox.ErrNoSink)},
	{NotFound, is(job.ErrNotFound)},
	{NotFound, is(approval.ErrNotFound)},
	{NotFound, is(account.ErrNotFound)},
	{NotFound, is(account.ErrNoCredential)},
	{NotAcceptable, as[*exchange.UnacceptableError]},
	{Conflict, as[*exchange.ConflictError]},
	{Refused, as[*exchange.RefusedError]},
	{Refused, as[*relay.RefusedError]},
	{Refused, is(outbox.ErrNotHeld)},
	{Refused, is(account.ErrExists)},
	{Refused, is(account.ErrFull)},
	{Refused, as[*account.TakenError]},
	{Refused, as[*account.OtherCaseError]},
	{Unavailable, as[*exchange.NoVerdictError]},
	{Unavailable, as[*exchange.UndeletedError]},
	{Overloaded, is(spool.ErrFull)},
	{Overloaded, is(exchange.ErrContended)},
	{Overloaded, is(exchange.ErrStillSearching)},
	{Overloaded, is(admin.ErrJobsBusy)},
	{Unavailable, is(auth.ErrIssuerUnavailable)},
}

func as[T error](err error) bool {
	_, found := errors.AsType[T](err)
	return found
}

func is(target error) func(error) bool {
	return func(err error) bool { return errors.Is(err, target) }
}

// From returns the problem that an error stands for. Any error that it does not
// know is a fault of a part, and its text stays in the log.
func From(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if refused, ok := errors.AsType[*mailbox.RefusedError](err); ok {
		return New(refused.Code, "%v", refused)
	}
	if denied, ok := errors.AsType[*account.DeniedError](err); ok {
		p := New(Unauthenticated, "%v", denied)
		if errors.Is(err, signin.ErrTooManyFailures) {
			p = New(TooMany, "%v", signin.ErrTooManyFailures)
		}
		p.Denied = denied
		return p
	}
	if beyond, ok := errors.AsType[*account.RateError](err); ok {
		p := New(TooMany, "%v", beyond)
		p.RetryAfter = beyond.Wait
		return p
	}
	for _, kind := range plain {
		if kind.matches(err) {
			return New(kind.code, "%v", err)
		}
	}
	if blocked, ok := errors.AsType[*exchange.BlockedError](err); ok {
		p := New(Blocked, "%v", blocked)
		p.Retryable = blocked.Status != exchange.ThreatsFound
		return p
	}
	if exceeded, ok := errors.AsType[*quota.ExceededError](err); ok {
		if exceeded.Share {
			return New(TooMany, "%v", exceeded)
		}
		return New(Overloaded, "%v", exceeded)
	}
	if stop, ok := errors.AsType[*identity.Stop](err); ok {
		return New(Unavailable, "%s", stop.Public())
	}
	if syntax, ok := errors.AsType[*xmlcheck.SyntaxError](err); ok {
		return New(InvalidXML, "Invalid XML: %v", syntax)
	}
	switch {
	case as[*spool.ReadError](err) && errors.Is(err, os.ErrDeadlineExceeded):
		return New(TooSlow, "the body came too slowly; nothing was stored")
	case as[*spool.ReadError](err):
		return New(InvalidRequest, "%v", err)
	case errors.Is(err, exchange.ErrAltered):
		return New(Altered, "%v", exchange.ErrAltered).Because(err)
	}
	return New(Unavailable, "the hub's database, storage or scanner failed, so the request may or may not have taken effect; send it again").Because(err)
}

// Challenge returns the WWW-Authenticate header that goes with the problem, or "".
func (p *Problem) Challenge() string {
	switch {
	case p.Status == http.StatusUnauthorized:
		return `Bearer error="invalid_token"`
	case p.Code == Forbidden:
		return `Bearer error="insufficient_scope"`
	}
	return ""
}
