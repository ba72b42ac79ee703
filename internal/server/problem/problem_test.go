package problem

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/relay"
)

func TestFrom(t *testing.T) {
	for _, c := range []struct {
		err       error
		status    int
		code      Code
		retryable bool
	}{
		{&exchange.InvalidError{Cause: "x"}, 400, "invalid_request", false},
		{&spool.ReadError{Err: io.ErrUnexpectedEOF}, 400, "invalid_request", false},
		{xmlcheck.Check(strings.NewReader("<a>")), 400, "invalid_xml", false},
		{auth.ErrInvalidToken, 401, "unauthenticated", false},
		{&exchange.BlockedError{Status: exchange.ScanPending}, 403, "blocked", true},
		{&exchange.BlockedError{Status: exchange.ThreatsFound}, 403, "blocked", false},
		{&signin.Error{Cause: signin.ErrRevoked}, 401, "unauthenticated", false},
		{&signin.Error{Cause: io.ErrClosedPipe}, 503, "unavailable", true},
		{mailbox.PartnerSends.Check(&auth.Principal{}), 403, "forbidden", false},
		{&spool.ReadError{Err: mailbox.TooLarge(1)}, 413, "too_large", false},
		{&mailbox.RefusedError{Code: UnknownCursor, Text: "x"}, 404, "unknown_cursor", false},
		{fmt.Errorf("%w: %w", exchange.ErrUnscannable, exchange.ErrNotFound), 415, "unsupported_media_type", false},
		{exchange.ErrStillSearching, 503, "overloaded", true},
		{exchange.ErrNotFound, 404, "not_found", false},
		{relay.ErrNoTarget, 404, "not_found", false},
		{exchange.ErrNothingNew, 404, "nothing_new", true},
		{exchange.ErrUnknownCursor, 404, "unknown_cursor", false},
		{&exchange.UnacceptableError{ContentType: "a/b"}, 406, "not_acceptable", false},
		{&spool.ReadError{Err: os.ErrDeadlineExceeded}, 408, "too_slow", true},
		{&exchange.ConflictError{Cause: "x"}, 409, "conflict", false},
		{&exchange.BlockedError{Status: exchange.Waiting}, 403, "blocked", true},
		{&exchange.UndeletedError{Cause: io.ErrClosedPipe}, 503, "unavailable", true},
		{exchange.ErrErased, 410, "gone", false},
		{&exchange.RefusedError{Reason: "x"}, 409, "refused", false},
		{&quota.ExceededError{Share: true}, 429, "too_many_requests", true},
		{&quota.ExceededError{}, 503, "overloaded", true},
		{New(TooMany, "x"), 429, "too_many_requests", true},
		{exchange.ErrAltered, 500, "payload_altered", false},
		{spool.ErrFull, 503, "overloaded", true},
		{exchange.ErrContended, 503, "overloaded", true},
		{auth.ErrIssuerUnavailable, 503, "unavailable", true},
		{os.ErrDeadlineExceeded, 503, "unavailable", true}, // a part's timeout is not the client's fault
	} {
		p := From(fmt.Errorf("step: %w", c.err))
		if p.Status != c.status || p.Code != c.code || p.Retryable != c.retryable || p.Title == "" || p.Detail == "" {
			t.Errorf("%v: got %#v, want %d %s retryable=%t", c.err, p, c.status, c.code, c.retryable)
		}
	}
}

func TestAPartsFaultIsKeptForTheLogAndNeverSent(t *testing.T) {
	for _, fault := range []error{errors.New("dial db.internal"), fmt.Errorf("read db.internal: %w", exchange.ErrAltered)} {
		p := From(fault)
		sent, err := json.Marshal(p)
		if err != nil || strings.Contains(string(sent), "db.internal") || !errors.Is(p.Cause, fault) {
			t.Errorf("sent %s (%v) with the cause %v", sent, err, p.Cause)
		}
	}
}

func TestNoFaultOfTheRelayInvitesANewGUID(t *testing.T) {
	for err, want := range map[error]string{
		relay.ErrConflict: "422 E904 g", relay.ErrBusy: "503 E905 ", relay.ErrAnswerBusy: "503 E905 g", relay.ErrIncomplete: "503 E905 ",
		errors.New("the disk broke"): "503 E905 ", relay.ErrNoTarget: "404 not_found ",
	} {
		if p := FromRelay(err, "g", "/state"); fmt.Sprint(p.Status, " ", p.Code, " ", p.GUID) != want {
			t.Errorf("%v: got %+v, want %s", err, p, want)
		}
	}
}
