package api

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend/http1"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/store/identity"
)

func lacksRole(role string) error {
	return problem.New(problem.Forbidden, "the token lacks the role %s, or a subject", role)
}

// relay takes a request to a backend through the ledger.
func (s *Server) relay(c *call) error {
	policy, submission, err := s.addressed(c)
	if err != nil {
		return err
	}
	r, limit := c.request, s.Config.Relay.MaxBody.Bytes()
	weight := min(max(r.ContentLength, relayWeight), max(limit, relayWeight))
	if r.ContentLength < 0 {
		weight = max(limit, relayWeight)
	}
	memory := s.relays.For(quota.User(policy.Name) + appUser(c))
	defer memory.Release()
	if err := memory.Add(weight); err != nil {
		return c.coded("", "", problem.New(problem.Code(relay.CodeNoLedger),
			"too many requests are in progress: this call sent nothing, but an earlier one may have; send it again shortly, with the same GUID"))
	}
	if submission.Request.Body, err = c.body.readAll(limit); err != nil {
		return err
	}

	in := input{call: c}
	key := in.header("Idempotency-Key")
	if in.err != nil {
		return in.err
	}
	submission.Flaw = c.checkBytes(submission.Request.Body)
	if policy.PassReads && key == "" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		return s.pass(c, submission, &memory)
	}
	if submission.GUID, err = policy.GUIDIn(key, &submission.Request); err != nil {
		return cmp.Or(submission.Flaw, err)
	}
	c.guid = submission.GUID
	summary, err := s.Hub.Ledger.Submit(c.context(), submission)
	if errors.Is(err, relay.ErrConflict) {
		return c.coded(submission.GUID, "", problem.New(problem.Code(relay.CodeConflict),
			"%v; this call sent nothing, but the first request may have been executed: ask for its state at %s before anything else, "+
				"and use a new GUID only for a request that is meant to run as well", err, s.transactionPath(submission.GUID)))
	} else if err != nil {
		return ledgerProblem(c, err)
	}
	if !holdAnswer(&memory, summary.Answer, summary.Replayed) {
		return c.coded(submission.GUID, "", problem.New(problem.Code(relay.CodeNoLedger),
			"the request was executed earlier and its answer is stored, but too many answers are still being read; send it again shortly, with the same GUID"))
	}
	return s.tell(c, submission.GUID, summary)
}

// holdAnswer counts an answer against the quota while a client reads it. Only a
// stored one can be refused. A fresh one is owed to its caller, so it overdraws
// the quota, which keeps further requests out; the target's slots bound by how much.
func holdAnswer(memory *quota.Reservation, answer *relay.Answer, stored bool) bool {
	if answer == nil || len(answer.Body) <= relayWeight/2 {
		return true // the request's own weight covers it
	}
	if stored {
		return memory.Overdraw(int64(len(answer.Body))) == nil
	}
	memory.Force(int64(len(answer.Body)))
	return true
}

func (s *Server) transactionPath(guid relay.GUID) string {
	return s.Config.BasePath + "/api/relay/v1/transactions/" + url.PathEscape(string(guid))
}

// addressed reads all of a request but its body and GUID.
func (s *Server) addressed(c *call) (*relay.Policy, relay.Submission, error) {
	var none relay.Submission
	if !c.principal.CanRelay() {
		return nil, none, lacksRole("@relay")
	}
	r, name, path := c.request, c.parameter, ""
	if slash := strings.IndexByte(name, '/'); slash >= 0 {
		name, path = name[:slash], name[slash:]
	}
	policy, err := s.Hub.Ledger.Policy(relay.TargetName(name))
	if err != nil {
		return nil, none, err
	}
	c.target = policy.Name
	caller := relay.Caller(c.principal.Subject)
	if !policy.Allows(caller) {
		return nil, none, problem.New(problem.Forbidden, "the token's subject is not among the target's callers")
	}
	if r.URL.RawQuery != "" || r.URL.ForceQuery {
		path += "?" + r.URL.RawQuery
	}
	if err := errors.Join(http1.CheckMethod(r.Method), urlpath.Check(path)); err != nil {
		return nil, none, problem.New(problem.InvalidRequest, "%v", err)
	}
	header := http1.ForwardHeader(r.Header)
	if parent := c.span.TraceParent(); parent != "" {
		header["Traceparent"] = []string{parent}
	}
	return policy, relay.Submission{
		Caller: caller, Target: policy.Name, Async: prefersAsync(r), Request: relay.Request{Method: r.Method, Path: path, Header: header},
	}, nil
}

func prefersAsync(r *http.Request) bool {
	for _, line := range r.Header["Prefer"] {
		for preference := range strings.SplitSeq(line, ",") {
			if name, _, _ := strings.Cut(preference, ";"); strings.EqualFold(strings.TrimSpace(name), "respond-async") {
				return true
			}
		}
	}
	return false
}

// ledgerProblem words a fault on the way to the ledger as E905.
func ledgerProblem(c *call, err error) error {
	p := problem.From(err)
	if p.Status < http.StatusInternalServerError {
		return p
	}
	if errors.Is(err, relay.ErrIncomplete) {
		return c.coded("", "", problem.New(problem.Code(relay.CodeNoLedger),
			"the target is paused after a restore, and the ledger may lack this GUID: this call sent nothing, but an earlier one may have; "+
				"send it again later with the same GUID"))
	}
	p = problem.New(problem.Code(relay.CodeNoLedger),
		"the ledger cannot be reached: this call sent nothing, but an earlier one may have; send it again with the same GUID")
	if stop, stopped := errors.AsType[*identity.Stop](err); stopped {
		p.Detail += " (" + stop.Public() + ")"
	}
	return c.coded("", "", p.Because(err))
}

func (c *call) mark(state relay.State, code relay.Code) {
	c.state, c.code = state, code
	if state != "" {
		c.Header()["Waybill-State"] = []string{string(state)}
	}
	c.Header()["Waybill-Code"] = []string{string(code)}
}

func (c *call) coded(guid relay.GUID, state relay.State, p *problem.Problem) error {
	c.mark(state, relay.Code(p.Code))
	p.GUID, p.State = guid, state
	return p
}

// advice says what a caller can do about each of the hub's own answers.
var advice = map[relay.Code]string{
	relay.CodeInProgress:  "the request is being processed; send it again with the same GUID to get its answer",
	relay.CodeUnknown:     "the backend may or may not have executed the request; send it again with the same GUID until the outcome is known, and never with a new one",
	relay.CodeNotExecuted: "the backend has not executed the request; it is safe to send it again with the same GUID",
	relay.CodeCancelled:   "the request was cancelled, and will never be executed under this GUID",
}

// tell answers with where a GUID stands.
func (s *Server) tell(c *call, guid relay.GUID, summary relay.Summary) error {
	header := c.Header()
	if summary.Replayed {
		header["Idempotent-Replayed"] = []string{"true"}
	}
	if summary.State == relay.Done && summary.SettledBy != "" {
		header["Waybill-Settled-By"] = []string{string(summary.SettledBy)}
	}
	switch {
	case summary.Answer != nil:
		c.mark(summary.State, summary.Code)
		c.pass(summary.Answer)
		return nil
	case summary.Accepted:
		c.mark(summary.State, summary.Code)
		header.Set("Location", s.transactionPath(guid))
		header.Set("Preference-Applied", "respond-async")
		return sendJSON(c, http.StatusAccepted, map[string]string{"guid": string(guid), "state": string(summary.State), "code": string(summary.Code)})
	}
	p := problem.New(problem.Code(summary.Code), "%s", advice[summary.Code])
	if summary.Reason != "" && summary.Code != relay.CodeInProgress {
		p.Detail += " (" + summary.Reason + ")"
	}
	return c.coded(guid, summary.State, p)
}

// pass writes a backend's answer as it came.
func (c *call) pass(answer *relay.Answer) {
	header := c.Header()
	header["Content-Type"] = nil // or net/http would guess one
	maps.Copy(header, answer.Header)
	if answer.TooLarge {
		header.Set("Waybill-Body-Omitted", "too-large")
		header.Del("Content-Encoding")
	}
	if c.request.Method != http.MethodHead && answer.Status != http.StatusNoContent && answer.Status != http.StatusNotModified {
		header["Content-Length"] = []string{strconv.Itoa(len(answer.Body))}
	}
	c.WriteHeader(answer.Status)
	_, _ = c.Write(answer.Body) // a caller that has gone will ask again
}

// pass makes a read that is not recorded.
func (s *Server) pass(c *call, submission relay.Submission, memory *quota.Reservation) error {
	if submission.Flaw != nil {
		return submission.Flaw
	}
	answer, err := s.Hub.Ledger.Pass(c.context(), submission)
	_, heldBack := errors.AsType[*relay.HeldBackError](err)
	switch {
	case heldBack:
		return problem.New(problem.Unavailable, "%v", err)
	case errors.Is(err, relay.ErrNoLedger):
		return ledgerProblem(c, err)
	case err != nil:
		return problem.New(problem.BadGateway, "the read failed: %v", err)
	case answer.TooLarge:
		p := problem.New(problem.BadGateway, "the backend's answer is larger than the limit of %s", s.Config.Relay.MaxAnswer)
		p.Retryable = false
		return p
	}
	holdAnswer(memory, &answer, false)
	c.pass(&answer)
	return nil
}

// transaction tells a caller where one of its GUIDs stands.
func (s *Server) transaction(c *call) error {
	if !c.principal.CanRelay() {
		return lacksRole("@relay")
	}
	guid, err := relay.ParseGUID(c.parameter)
	if err != nil {
		return err
	}
	entry, err := s.Hub.Ledger.Entry(c.context(), guid)
	if err != nil {
		return ledgerProblem(c, err)
	}
	if string(entry.Caller) != c.principal.Subject {
		return relay.ErrNotFound
	}
	c.mark(entry.State, entry.Code)
	return sendJSON(c, http.StatusOK, s.Hub.TransactionOf(&entry))
}
