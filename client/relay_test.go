package client_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

const guid = "transfer-1"

func transfer() client.Request {
	return client.Request{GUID: guid, Target: "bank", Path: "/transfers", Body: []byte(`{"amount":1}`)}
}

// step is what the network does with one try.
type step func(*http.Request) (*http.Response, error)

// answer is a step that gives a response. Headers are names and values in turn.
func answer(status int, body string, headers ...string) step {
	return func(*http.Request) (*http.Response, error) {
		response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		for pair := range slices.Chunk(headers, 2) {
			response.Header.Set(pair[0], pair[1])
		}
		return response, nil
	}
}

func problem(status int, state, code string) string {
	return fmt.Sprintf(`{"status":%d,"detail":"words","code":%q,"retryable":%t,"guid":%q,"state":%q}`, status, code, status > 500, guid, state)
}

func hubSays(status int, state, code string, headers ...string) step {
	return answer(status, problem(status, state, code), append(headers, wire.HeaderState, state, wire.HeaderCode, code, "Content-Type", wire.ProblemMediaType)...)
}

func cutShort(whole step) step {
	return func(r *http.Request) (*http.Response, error) {
		response, err := whole(r)
		response.Body = io.NopCloser(io.MultiReader(io.LimitReader(response.Body, 3), iotest.ErrReader(io.ErrUnexpectedEOF)))
		return response, err
	}
}

// afterConnection is a step that has first taken, and lost, another connection.
func afterConnection(next step) step {
	return func(r *http.Request) (*http.Response, error) {
		httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
		return next(r)
	}
}

var (
	done       = answer(200, "booked", wire.HeaderState, "DONE", wire.HeaderCode, "0000")
	accepted   = answer(202, "{}", wire.HeaderState, "RECEIVED", wire.HeaderCode, "E903")
	unknown    = hubSays(504, "UNKNOWN", "E901")
	failed     = hubSays(503, "FAILED", "E902")
	inProgress = hubSays(409, "SENT", "E903")
	conflict   = hubSays(422, "", "E904")
	noLedger   = hubSays(503, "", "E905")
	cancelled  = hubSays(410, "DONE", "E906")
	pending    = answer(202, "taken", wire.HeaderState, "PENDING", wire.HeaderCode, "E903")
	reversed   = hubSays(410, "DONE", "E907")
	badToken   = answer(401, problem(401, "", "unauthenticated"))
	badRequest = answer(400, problem(400, "", "invalid_request"))
	proxyFault = answer(502, "<html>")

	refused step = func(*http.Request) (*http.Response, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	broken step = func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }
	silent step = func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
)

// script is a transport that plays its steps in turn, and the last one for ever.
type script struct {
	t     *testing.T
	steps []step
	times []time.Time
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(cmp.Or(r.Body, io.ReadCloser(http.NoBody)))
	sends := r.Method == "POST" && r.URL.Path == "/relay/bank/transfers" && slices.Equal(r.Header.Values(wire.HeaderGUID), []string{guid}) && string(body) == `{"amount":1}`
	if !sends && (r.Method != "GET" || r.URL.Path != "/api/relay/v1/transactions/"+guid+"/answer") {
		s.t.Errorf("try %d is %s %s with %v and %q", len(s.times)+1, r.Method, r.URL, r.Header, body)
	}
	s.times = append(s.times, time.Now())
	response, err := s.steps[min(len(s.times), len(s.steps))-1](r)
	if response != nil && sends {
		httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
	}
	return response, err
}

// scripted returns a client that opens no socket, for use on synctest's clock.
func scripted(t *testing.T, options client.Options, steps ...step) (*client.Client, *script) {
	t.Helper()
	transport := &script{t: t, steps: steps}
	options.URL, options.Transport = "http://hub.invalid", transport
	hub, err := client.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return hub, transport
}

// ending puts the end of a call in words, and fails on one that is not promised.
func ending(t *testing.T, err error) string {
	t.Helper()
	open, isOpen := errors.AsType[*client.UnknownError](err)
	not, isNot := errors.AsType[*client.NotExecutedError](err)
	switch {
	case err == nil:
		return "success"
	case isOpen == isNot:
		t.Fatalf("%T is not exactly one of the two errors: %v", err, err)
	case isNot && not.Reversed && not.Cancelled:
		return "reversed"
	case isNot && not.Cancelled:
		return "cancelled"
	case isNot:
		return "not executed"
	}
	if inner, ok := errors.AsType[*client.ResponseError](err); ok && wire.Code(inner.Code) == wire.CodeNotExecuted && open.Code == "" {
		t.Errorf("an E902 that cannot be relied on shows in %v", err)
	}
	return strings.Join(strings.Fields(fmt.Sprintf("unknown %s %s", open.State, open.Code)), " ")
}

// untilTheEnd is the number of tries of a call that goes on for all of ResendFor.
const untilTheEnd = -1

type callCase struct {
	steps []step
	want  string
	tries int
}

func runCases(t *testing.T, cases map[string]callCase, call func(*testing.T, *client.Client) error) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				hub, network := scripted(t, client.Options{}, c.steps...)
				began := time.Now()
				got, tries := ending(t, call(t, hub)), len(network.times)
				if time.Since(began) >= client.DefaultResendFor-30*time.Second {
					tries = untilTheEnd
				}
				if got != c.want || tries != c.tries {
					t.Errorf("%s after %d tries, want %s after %d", got, tries, c.want, c.tries)
				}
			})
		})
	}
}

func TestHowARelayCallEnds(t *testing.T) {
	t.Parallel()
	imitation := func(status int, state, code string) step {
		return answer(status, problem(status, state, code), wire.HeaderState, "DONE", wire.HeaderCode, "B200", "Content-Type", wire.ProblemMediaType)
	}
	runCases(t, map[string]callCase{
		"answered at once":                  {[]step{done}, "success", 1},
		"answered after every open outcome": {[]step{refused, broken, silent, proxyFault, answer(500, ""), unknown, inProgress, noLedger, done}, "success", 9},
		"the answer is cut short once":      {[]step{cutShort(done), done}, "success", 2},
		"a backend imitates E902":           {[]step{imitation(422, "FAILED", "E902")}, "success", 1},
		"a backend imitates E906":           {[]step{imitation(410, "DONE", "E906")}, "success", 1},

		"failed":                           {[]step{failed}, "not executed", 1},
		"failed, in words of another kind": {[]step{answer(503, "<fault/>", wire.HeaderState, "FAILED", wire.HeaderCode, "E902")}, "not executed", 1},
		"failed after answered tries":      {[]step{unknown, inProgress, noLedger, failed}, "not executed", 4},
		"failed after no connection":       {[]step{refused, failed}, "not executed", 2},
		"cancelled":                        {[]step{cancelled}, "cancelled", 1},
		"cancelled after a lost try":       {[]step{silent, cancelled}, "cancelled", 2},

		"failed after a timeout":                    {[]step{silent, failed}, "unknown", untilTheEnd},
		"failed after a broken connection":          {[]step{broken, unknown, failed}, "unknown", untilTheEnd},
		"failed after a proxy's fault":              {[]step{proxyFault, failed}, "unknown", untilTheEnd},
		"failed after a hidden try":                 {[]step{afterConnection(failed), failed}, "unknown", untilTheEnd},
		"failed after a hidden try and no dial":     {[]step{afterConnection(refused), failed}, "unknown", untilTheEnd},
		"answered after a failure in doubt":         {[]step{silent, failed, done}, "success", 3},
		"failed after the start of an answer":       {[]step{cutShort(done), failed}, "unknown", 2},
		"cancelled after the start of an answer":    {[]step{cutShort(done), cancelled}, "unknown", 2},
		"failed for another GUID":                   {[]step{answer(503, strings.Replace(problem(503, "FAILED", "E902"), guid, "other", 1), wire.HeaderState, "FAILED", wire.HeaderCode, "E902")}, "unknown", 1},
		"E902 under another state":                  {[]step{hubSays(503, "PAUSED", "E902")}, "unknown PAUSED E902", 1},
		"a bad token":                               {[]step{badToken}, "unknown", 1},
		"a bad token after a timeout":               {[]step{silent, badToken}, "unknown", 2},
		"a bad request after E901":                  {[]step{unknown, badRequest}, "unknown UNKNOWN E901", 2},
		"another request has the GUID":              {[]step{conflict}, "unknown E904", 1},
		"unknown for good":                          {[]step{unknown}, "unknown UNKNOWN E901", untilTheEnd},
		"never reached":                             {[]step{refused}, "unknown", untilTheEnd},
		"the answer is always cut short":            {[]step{cutShort(done)}, "unknown DONE 0000", untilTheEnd},
		"a proxy's page":                            {[]step{answer(200, "sign in")}, "unknown", 1},
		"a redirect":                                {[]step{answer(307, "", "Location", "/elsewhere"), done}, "unknown", 1},
		"pending for good":                          {[]step{pending}, "unknown PENDING E903", untilTheEnd},
		"pending, then the answer":                  {[]step{pending, done}, "success", 2},
		"pending with the status 200":               {[]step{answer(200, "ok", wire.HeaderState, "PENDING", wire.HeaderCode, "E903")}, "unknown PENDING E903", untilTheEnd},
		"pending, with a GUID of the backend's own": {[]step{answer(202, `{"code":"queued","detail":"soon","guid":"7"}`, wire.HeaderState, "PENDING", wire.HeaderCode, "E903"), done}, "success", 2},
		"failed after pending":                      {[]step{hubSays(409, "PENDING", "E903"), failed}, "unknown", 2},
		"reversed":                                  {[]step{silent, unknown, reversed}, "reversed", 3},
		"reversed, as a SOAP fault":                 {[]step{answer(500, "<fault/>", wire.HeaderState, "DONE", wire.HeaderCode, "E907", wire.HeaderSettledBy, "reversal")}, "reversed", 1},
		"a backend's E907, from the first release":  {[]step{answer(200, "paid", wire.HeaderState, "DONE", wire.HeaderCode, "E907")}, "success", 1},
		"a backend's fault with E907":               {[]step{answer(500, "<fault/>", wire.HeaderState, "DONE", wire.HeaderCode, "E907")}, "success", 1},
		"reversed after the start of an answer":     {[]step{cutShort(done), reversed}, "unknown", 2},
		"a later hub's open state":                  {[]step{answer(200, "ok", wire.HeaderState, "HELD", wire.HeaderCode, "E903")}, "unknown HELD E903", untilTheEnd},
		"a later hub's own ending":                  {[]step{hubSays(410, "DONE", "E908")}, "unknown DONE E908", 1},
		"the hub builds another GUID for a resend":  {[]step{hubSays(504, "UNKNOWN", "E901", wire.HeaderBuiltGUID, guid), hubSays(410, "DONE", "E906", wire.HeaderBuiltGUID, "other")}, "unknown", 2},
	}, func(t *testing.T, hub *client.Client) error {
		answer, err := hub.Relay(t.Context(), transfer())
		if (answer == nil) == (err == nil) {
			t.Errorf("both or neither of %v and %v", answer, err)
		}
		return err
	})
}

func TestHowASubmissionEnds(t *testing.T) {
	t.Parallel()
	asksForAsync := func(r *http.Request) (*http.Response, error) {
		if r.Header.Get("Prefer") == "respond-async" {
			return accepted(r)
		}
		return badRequest(r)
	}
	runCases(t, map[string]callCase{
		"accepted":                   {[]step{asksForAsync}, "success", 1},
		"accepted on a try now lost": {[]step{broken, hubSays(409, "RECEIVED", "E903")}, "success", 2},
		"on its way":                 {[]step{inProgress}, "success", 1},
		"done already":               {[]step{done}, "success", 1},
		"pending already":            {[]step{pending}, "success", 1},
		"reversed":                   {[]step{reversed}, "reversed", 1},
		"the queue is full":          {[]step{failed}, "not executed", 1},
		"cancelled":                  {[]step{cancelled}, "cancelled", 1},
		"failed after a lost write":  {[]step{noLedger, failed}, "unknown", untilTheEnd},
		"unknown":                    {[]step{unknown}, "unknown UNKNOWN E901", untilTheEnd},
		"a proxy's 202":              {[]step{answer(202, "")}, "unknown", 1},
	}, func(t *testing.T, hub *client.Client) error { return hub.Submit(t.Context(), transfer()) })
}

func TestHowAWaitForAnAnswerEnds(t *testing.T) {
	t.Parallel()
	runCases(t, map[string]callCase{
		"answered":                             {[]step{done}, "success", 1},
		"answered after faults":                {[]step{broken, proxyFault, noLedger, cutShort(done), done}, "success", 5},
		"never reached":                        {[]step{refused}, "unknown", 1 + client.DefaultRetries},
		"still unknown":                        {[]step{unknown}, "unknown UNKNOWN E901", 1},
		"still pending":                        {[]step{pending}, "unknown PENDING E903", 1},
		"failed, which another try may change": {[]step{failed}, "unknown", 1},
		"cancelled":                            {[]step{cancelled}, "cancelled", 1},
		"reversed":                             {[]step{reversed}, "reversed", 1},
		"not found":                            {[]step{answer(404, problem(404, "", "not_found"))}, "unknown", 1},
		"a proxy's page":                       {[]step{answer(200, "sign in")}, "unknown", 1},
	}, func(t *testing.T, hub *client.Client) error {
		answer, err := hub.AwaitAnswer(t.Context(), guid, time.Minute)
		if (answer == nil) == (err == nil) {
			t.Errorf("both or neither of %v and %v", answer, err)
		}
		return err
	})
}

func TestOnlyTheBackendsOwnWordsAreAnInterimAnswer(t *testing.T) {
	t.Parallel()
	for want, steps := range map[string][]step{"taken": {pending}, "": {hubSays(409, "PENDING", "E903")}} {
		hub, _ := scripted(t, client.Options{ResendFor: -1}, steps...)
		_, err := hub.Relay(t.Context(), transfer())
		open, _ := errors.AsType[*client.UnknownError](err)
		if ending(t, err) != "unknown PENDING E903" || (open.Interim == nil) != (want == "") || open.Interim != nil && string(open.Interim.Body) != want {
			t.Errorf("want %q, got %+v", want, open)
		}
	}
}

func TestAnAnswerCarriesWhatTheHubSaysOfIt(t *testing.T) {
	t.Parallel()
	hub, _ := scripted(t, client.Options{}, answer(201, "", wire.HeaderState, "DONE", wire.HeaderCode, "A1", "Etag", "7",
		wire.HeaderReplayed, "true", wire.HeaderSettledBy, "lookup", wire.HeaderBodyOmitted, "too-large"))
	request := transfer()
	request.Header = http.Header{"idempotency-key": {"another"}}
	got, err := hub.Relay(t.Context(), request)
	if err != nil || got.Status != 201 || got.Code != "A1" || got.Header.Get("Etag") != "7" || !got.Replayed || got.SettledBy != wire.SettledByLookup || !got.BodyOmitted {
		t.Errorf("%+v: %v", got, err)
	}
}

func TestResendsKeepToTheirBounds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hub, network := scripted(t, client.Options{ResendFor: 2 * time.Minute}, hubSays(504, "UNKNOWN", "E901", "Retry-After", "7"), unknown)
		_, _ = hub.Relay(t.Context(), transfer()) // its end is checked elsewhere
		for i, seconds := range []int{7, 1, 2, 4, 8, 16, 30, 30} {
			longest := time.Duration(seconds) * time.Second
			if pause := network.times[i+1].Sub(network.times[i]); pause > longest || pause < longest*4/5 {
				t.Errorf("pause %d is %s, want about %s", i+1, pause, longest)
			}
		}
		if took := time.Since(network.times[0]); took > 2*time.Minute {
			t.Errorf("the call took %s", took)
		}

		hub, network = scripted(t, client.Options{ResendFor: -1}, unknown)
		if _, err := hub.Relay(t.Context(), transfer()); err == nil || len(network.times) != 1 {
			t.Errorf("without resends: %v after %d tries", err, len(network.times))
		}
	})
}

func TestAContextThatEndsLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	for want, steps := range map[string][]step{"unknown": {silent}, "unknown SENT E903": {inProgress}} {
		synctest.Test(t, func(t *testing.T) {
			hub, _ := scripted(t, client.Options{}, steps...)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			began := time.Now()
			_, err := hub.Relay(ctx, transfer())
			if ending(t, err) != want || !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 10*time.Second {
				t.Errorf("after %s: %v", time.Since(began), err)
			}
		})
	}
}

func TestARequestThatCannotBeSentAsItIsIsNotSent(t *testing.T) {
	t.Parallel()
	hub, network := scripted(t, client.Options{}, done)
	for name, request := range map[string]client.Request{
		"no GUID":            {Target: "bank"},
		"a quoted GUID":      {GUID: `"a"`, Target: "bank"},
		"no target":          {GUID: guid, Path: "/bank/transfers"},
		"a relative path":    {GUID: guid, Target: "bank", Path: "2/transfers"},
		"a fragment":         {GUID: guid, Target: "bank", Path: "/a#b"},
		"a space":            {GUID: guid, Target: "bank", Path: "/a?b c"},
		"half-escaped":       {GUID: guid, Target: "bank", Path: "/a%2Fb|c"},
		"a bad method":       {GUID: guid, Target: "bank", Method: "PO ST"},
		"a bad header name":  {GUID: guid, Target: "bank", Header: http.Header{"A:": {"b"}}},
		"a bad header value": {GUID: guid, Target: "bank", Header: http.Header{"A": {"b\r\n"}}},
	} {
		_, err := hub.Relay(t.Context(), request)
		if _, bad := errors.AsType[*client.InputError](err); !bad || ending(t, err) != "unknown" || len(network.times) > 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// On a used connection that breaks, net/http sends a request without a body again by itself.
func TestARepeatByNetHTTPCountsAsALostTry(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{ResendFor: -1}, func(w http.ResponseWriter, r *http.Request, call int) {
		if r.RequestURI != "/relay/bank/a%2Fb?c=%20" {
			t.Errorf("the hub got %s", r.RequestURI)
		}
		if call == 2 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set(wire.HeaderState, "FAILED")
		w.Header().Set(wire.HeaderCode, "E902")
		w.WriteHeader(503)
	})
	for _, want := range []string{"not executed", "unknown"} {
		_, err := hub.Relay(t.Context(), client.Request{GUID: guid, Target: "bank", Path: "/a%2Fb?c=%20"})
		if got := ending(t, err); got != want {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
	if calls.Load() != 3 {
		t.Errorf("the hub got %d requests, so net/http has not repeated one", calls.Load())
	}
}

// lateReader is a transport that reads the body after its call has ended, as net/http may.
type lateReader struct{ body io.Reader }

func (l *lateReader) RoundTrip(r *http.Request) (*http.Response, error) {
	l.body = r.Body
	return broken(r)
}

func TestTheCallerMayReuseItsBodyAfterTheCall(t *testing.T) {
	t.Parallel()
	network, request := &lateReader{}, transfer()
	hub, err := client.New(client.Options{URL: "http://hub.invalid", Transport: network, ResendFor: -1})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := hub.Relay(t.Context(), request); ending(t, err) != "unknown" {
		t.Fatalf("got %v", err)
	}
	copy(request.Body, `{"amount":9}`)
	if sent, _ := io.ReadAll(network.body); string(sent) != `{"amount":1}` {
		t.Errorf("%s leaves under the GUID", sent)
	}
}
