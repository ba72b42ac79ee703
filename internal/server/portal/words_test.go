package portal

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/server/problem"
)

func TestOutcomes(t *testing.T) {
	type receipt = wire.Receipt
	const clean, threat = wire.ScanNoThreatsFound, wire.ScanThreatsFound
	now := time.Now()
	routed := func(state wire.State, code wire.Code, reply wire.MessageID, detail string) *wire.RouteProgress {
		return &wire.RouteProgress{State: state, Code: code, ReplyMessageID: reply, Detail: detail}
	}
	for want, r := range map[string]receipt{
		"Being checked for viruses: It has":      {ScanStatus: wire.ScanPending},
		"Could not be checked: .* may still be":  {ScanStatus: wire.ScanFailed},
		"Received: It has arrived":               {ScanStatus: wire.ScanNotScanned},
		"Received, but not processed: .*“Order”": {ScanStatus: clean, RoutedAs: "Order"},
		"Collected:":                               {ScanStatus: clean, Collected: true},
		"Rejected as infected: .* not passed on":   {ScanStatus: threat},
		"Virus found later: .* already collected":  {ScanStatus: threat, Collected: true},
		"Waiting for its checksum: .* Ask your":    {Waiting: true},
		"Erased: .* before it was collected":       {ErasedAt: now},
		"Erased: The recipient had collected":      {ScanStatus: clean, ErasedAt: now, Collected: true},
		"Held:":                                    {ScanStatus: "OF_A_LATER_RELEASE"},
		"Being processed: The answer will":         {Route: routed(wire.StateSent, wire.CodeInProgress, "", "")},
		"Being processed: .* will decide later":    {Route: routed(wire.StatePending, wire.CodeInProgress, "", "")},
		"Being processed: The answer is on":        {Route: routed(wire.StateDone, wire.CodeOK, "", "")},
		"Delayed: It has not":                      {Route: routed(wire.StateReceived, wire.CodeInProgress, "", "the hub keeps trying")},
		"Delayed: .* still can be":                 {Route: routed(wire.StateFailed, wire.CodeNotExecuted, "", "")},
		"Outcome not known yet: It may have":       {Route: routed(wire.StateUnknown, wire.CodeUnknown, "", "")},
		"Outcome not known yet: .* erased since":   {ErasedAt: now, Route: routed(wire.StateUnknown, wire.CodeUnknown, "", "")},
		"Answered: The answer says whether":        {Route: routed(wire.StateDone, "51", "reply", "")},
		"Answered: .* virus was found in it later": {ScanStatus: threat, Route: routed(wire.StateDone, wire.CodeOK, "reply", "")},
		"Answered with an error: It may have":      {Route: routed(wire.StateDone, wire.CodeBackendError, "reply", "")},
		"Declined:":                                {Route: routed(wire.StateDone, wire.CodeDeclined, "reply", "")},
		"Reversed:":                                {Route: routed(wire.StateDone, wire.CodeReversed, "reply", "")},
		"Cancelled: .* The reason: too large":      {Route: routed(wire.StateDone, wire.CodeCancelled, "reply", "too large")},
		"Rejected as infected: A virus":            {ScanStatus: threat, Route: routed(wire.StateDone, wire.CodeCancelled, "reply", "")},
	} {
		if o := outcomeOf(&r); !regexp.MustCompile("^" + want).MatchString(o.Label + ": " + o.Text) {
			t.Errorf("got %+v, want %s", o, want)
		}
	}
}

func TestWhatABackendMayStillRunIsNoSuccessAndMustNotBeSentAgain(t *testing.T) {
	for _, state := range []wire.State{wire.StateReceived, wire.StateSent, wire.StateUnknown, wire.StatePending, wire.StateFailed, "OF_A_LATER_RELEASE"} {
		for _, status := range []wire.ScanStatus{wire.ScanNoThreatsFound, wire.ScanThreatsFound, wire.ScanFailed} {
			for _, erasedAt := range []time.Time{{}, time.Now()} {
				o := outcomeOf(&wire.Receipt{ScanStatus: status, ErasedAt: erasedAt, Collected: true, Route: &wire.RouteProgress{State: state}})
				if o.Tone == good || !strings.Contains(o.Text, doNotResend) {
					t.Errorf("%s, %s, erased at %v: %+v", state, status, erasedAt, o)
				}
			}
		}
	}
}

func TestAFaultOfTheHubIsNotCalledARefusal(t *testing.T) {
	fault := errors.New("the commit's answer was lost at db.internal")
	got := wordUploadRefusal(fault, problem.From(fault), sendLimits{})
	if got.Label != "May not have arrived" || !got.Retry || strings.Contains(fmt.Sprint(got), "db.internal") {
		t.Errorf("got %+v", got)
	}
}

func FuzzAPastedKeyIsOneWord(f *testing.F) {
	for _, seed := range []string{"Bearer wbk_0\r\n", "\xff\xfew\x00b\x00", "“a.b.c”\u200b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := pasted(text); len(strings.Fields(got)) > 1 || strings.Contains(url.PathEscape(got), "%00") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
