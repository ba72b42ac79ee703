package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// relay takes a request to a backend through the ledger.
func (s *Server) relay(c *call) error {
	target, request := parseRelayed(c)
	admission, err := s.Hub.Ledger.Admit(c.principal, target, request, c.request.ContentLength)
	c.target = admission.Target
	if err != nil {
		return s.relayProblem(c, err)
	}
	defer admission.Free()
	c.setPolicy(admission.Policy()) // a reload may have replaced the one of the sign-in
	if err := s.checkPassed(c); err != nil {
		return s.relayProblem(c, err)
	}
	if parent := c.span.TraceParent(); parent != "" {
		admission.Header["Traceparent"] = []string{parent}
	}
	body, err := admission.ReadBody(c.body.ReadAll)
	if err != nil {
		return err
	}
	if err := s.recheckAfterBody(c); err != nil {
		return s.relayProblem(c, err)
	}
	admission.Narrow(c.session.Principal)
	key := relay.Key{Place: "the Idempotency-Key header"}
	if c.policy.GUIDFrom == nil {
		key.Text = c.in.header(wire.HeaderGUID)
	}
	if c.in.err != nil {
		return c.in.err
	}
	flaw := c.checkBytes(body)
	if admission.IsReadThrough(key) {
		if flaw != nil {
			return flaw
		}
		return s.readThrough(c, &admission)
	}
	guid, summary, err := admission.Submit(c.context(), key, prefersAsync(c.request), flaw)
	c.guid = guid
	if guid != "" && c.policy.GUIDFrom != nil {
		c.Header()[wire.HeaderBuiltGUID] = []string{string(guid)}
	}
	if duration := admission.WaitAfter(summary); err == nil && duration > 0 {
		wait, watch := s.waitingAtRelay(c, duration)
		defer watch.Stop()
		summary, err = admission.Await(c.context(), summary, wait)
	}
	if err != nil {
		return s.relayProblem(c, err)
	}
	return s.tell(c, guid, summary)
}

// parseRelayed takes the path and query below the target as the caller sent them.
func parseRelayed(c *call) (relay.TargetName, relay.Request) {
	r, name, path := c.request, c.parameter, ""
	if slash := strings.IndexByte(name, '/'); slash >= 0 {
		name, path = name[:slash], name[slash:]
	}
	if r.URL.RawQuery != "" || r.URL.ForceQuery {
		path += "?" + r.URL.RawQuery
	}
	return relay.TargetName(name), relay.Request{Method: r.Method, Path: path, Header: relay.Header(r.Header)}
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

// readThrough answers a read that is not recorded. It has no GUID, so its problems have no code of the ledger.
func (s *Server) readThrough(c *call, admission *relay.Admission) error {
	answer, err := admission.ReadThrough(c.context())
	_, heldBack := errors.AsType[*relay.HeldBackError](err)
	_, forbidden := errors.AsType[*relay.ForbiddenError](err)
	switch {
	case heldBack:
		return problem.New(problem.Unavailable, "%v", err)
	case errors.Is(err, relay.ErrNoLedger), forbidden:
		return s.relayProblem(c, err)
	case err != nil:
		return problem.New(problem.BadGateway, "the read failed: %v", err)
	case answer.TooLarge:
		p := problem.New(problem.BadGateway, "the backend's answer is larger than the limit of %s", s.Config.Relay.MaxAnswer)
		p.Retryable = false
		return p
	}
	c.writeAnswer(&answer)
	return nil
}
