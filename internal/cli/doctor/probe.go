package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/template"
)

const (
	reachAdvice = "check its addresses and tls, and that the backend runs"
	// probeCaller is {caller} at a target that names none.
	probeCaller = "waybill-doctor"
)

// Probe tries one target further than Examine does: it gets a token, and asks the
// lookup for a GUID that was never used. It sends no transaction and no reversal.
type Probe struct {
	Target string
	// Values are for the placeholders of the lookup that only a real request would fill.
	Values map[template.Name]string
}

// ParseValues reads pairs such as header.X-Tenant=acme. Its errors quote no value.
func ParseValues(pairs []string) (map[template.Name]string, error) {
	values := map[template.Name]string{}
	for _, pair := range pairs {
		name, text, paired := strings.Cut(pair, "=")
		parsed, err := template.Parse("{"+strings.Trim(name, "{}")+"}", template.InText)
		switch {
		case !paired || err != nil || parsed.Sample() != "1":
			return nil, errors.New("takes a placeholder and its text, as in header.X-Tenant=acme or request.amount=10")
		case parsed.Uses(template.GUID):
			return nil, errors.New("cannot set guid: the probe asks for one that was never used")
		}
		values[parsed.Names()[0]] = text
	}
	return values, nil
}

// Run loads the config, and gives the target the timeout to answer.
func (p Probe) Run(ctx context.Context, sources config.Sources, timeout time.Duration) Report {
	cfg, err := config.Load(sources)
	if err != nil {
		return reportOf(failure("config", err, ""))
	}
	target, known := cfg.Relay.Targets[p.Target]
	if !known {
		names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(cfg.Relay.Targets)), ", "), "none")
		return reportOf(failure("relay.targets", fmt.Errorf("there is no target %q", p.Target), "the config has: "+names))
	}
	opened, err := app.OpenBackend(target, cfg.Relay)
	if err != nil {
		return reportOf(failure("relay.targets."+p.Target, err, ""))
	}
	defer opened.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Side by side, so that an address that hangs leaves the lookup its time.
	connections := make(chan []Finding)
	go func() { connections <- p.connections(ctx, opened) }()
	requests := p.requests(ctx, target, opened)
	return reportOf(slices.Concat(<-connections, requests, targetRisks(p.Target, target)))
}

func (p Probe) connections(ctx context.Context, opened app.Backend) (findings []Finding) {
	for _, tried := range opened.Connect(ctx) {
		if part := targetPart(p.Target, tried.Key); tried.Err != nil {
			findings = append(findings, failure(part, tried.Err, "check this address and tls, and that its server runs")...)
		} else {
			findings = append(findings, fine(part, "it takes a connection")...)
		}
	}
	return findings
}

// requests tries the credentials and then the lookup.
func (p Probe) requests(ctx context.Context, target config.Target, opened app.Backend) (findings []Finding) {
	if target.OAuth2 != nil {
		part := targetPart(p.Target, "oauth2")
		if err := opened.SignIn(ctx); err != nil {
			return failure(part, fmt.Errorf("there is no token, so nothing more was tried: %w", err), "check token_url, client_id, client_secret and scopes")
		}
		findings = fine(part, "the issuer gave a token")
	}
	if target.Lookup == nil {
		return append(findings, warning("relay.targets."+p.Target, "the backend was sent nothing, so it is not known whether it takes the hub's credentials",
			"only a lookup can be tried without a transaction")...)
	}
	subject := relay.Subject{GUID: relay.GUID(uuid.NewString()), Caller: probeCaller, Request: relay.Request{Method: http.MethodPost, Path: "/"}}
	if len(target.Callers) > 0 {
		subject.Caller = relay.Caller(target.Callers[0])
	}
	for _, inquiry := range opened.Inquire(ctx, subject, p.Values) {
		findings = append(findings, judge(targetPart(p.Target, "lookup"), subject.GUID, inquiry))
	}
	return findings
}

// judge says whether the answer to a lookup for an unused GUID was read as it must be.
func judge(part string, guid relay.GUID, inquiry backend.Inquiry) Finding {
	outcome := inquiry.Outcome
	finding := Finding{Part: part, Status: Failed}
	switch {
	case !inquiry.Answered:
		finding.Detail, finding.Advice = "there was no answer: "+outcome.Reason, "check "+inquiry.Key+" and tls, and that the backend runs"
	case inquiry.Unauthorized:
		finding.Detail, finding.Advice = "the backend refused the hub's credentials with 401 or 403", "check headers, oauth2, sign and the client certificate"
	case outcome.Result == relay.NotExecuted:
		finding.Status, finding.Detail = OK, "the answer was read as absent: "+outcome.Reason
	case outcome.Result == relay.Executed:
		finding.Detail = fmt.Sprintf("the answer was read as found, with code %s, so a request that never ran would become DONE", outcome.Code)
		finding.Advice = "make lookup.absent match this answer, and narrow lookup.found"
	case outcome.Result == relay.Taken:
		finding.Detail = "the answer was read as pending, so a request that never ran would stay PENDING: " + outcome.Reason
		finding.Advice = "make lookup.absent match this answer, and narrow lookup.pending"
	default:
		finding.Detail = "the answer was left open, so a request that never ran would stay UNKNOWN: " + outcome.Reason
		finding.Advice = "check lookup.url and lookup.body, and make lookup.absent match what the backend says of a GUID that it does not know"
	}
	asked := fmt.Sprintf("for the unused GUID %s", guid)
	if inquiry.StandIn {
		asked += ", at " + inquiry.Key
	}
	finding.Detail = asked + ", " + finding.Detail
	if len(inquiry.Invented) > 0 {
		finding.Detail += "\na made-up number stood for " + strings.Join(inquiry.Invented, ", ")
		if finding.Status != OK {
			finding.Advice += "; if the backend minds a made-up value, give a real one with --value " + strings.Trim(inquiry.Invented[0], "{}") + "=TEXT"
		}
	}
	return finding
}
