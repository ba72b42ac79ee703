package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/identity"
)

// reached is the status of a handler that stands in for a real one, and checks nothing.
const reached = http.StatusTeapot

var teapot = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(reached) })

type noSwitches struct{ control.Store }

func (noSwitches) SwitchesGet(context.Context) (control.Switches, error) {
	return control.Switches{}, nil
}

type unwatched struct{}

func (u unwatched) Begin(*http.Request, string) Span                 { return u }
func (unwatched) TraceParent() string                                { return "" }
func (unwatched) End(int, relay.TargetName, relay.State, relay.Code) {}

// stores bars all work on messages if it holds a stop.
type stores struct{ stop error }

func (s *stores) Allows(context.Context, identity.Work) error { return s.stop }

// door is a server whose table has only stand-ins for handlers.
type door struct {
	*Server
	issuer *authtest.Issuer
	stores stores
}

func newDoor(t *testing.T) *door {
	d, cfg, log := &door{issuer: authtest.NewIssuer(t)}, config.Default(), slog.New(slog.DiscardHandler)
	cfg.Data, cfg.Auth.Issuers = t.TempDir(), []config.Issuer{d.issuer.Config()}
	verifier, err := auth.NewVerifier(cfg, log)
	if err != nil {
		t.Fatal(err)
	}
	switches := control.New(noSwitches{}, false)
	d.Server = New(Options{
		Config: cfg, SignIn: signin.Service{Verifier: verifier, Control: switches}, Hub: &admin.Service{Control: switches, Ledger: relay.New(relay.Options{})},
		Mailboxes: mailbox.New(mailbox.Options{Config: cfg.Exchange, Guard: &d.stores}),
		Telemetry: unwatched{}, Metrics: teapot, Console: teapot, Log: log, RefusalLog: log, RequestLog: log,
	})
	return d
}

func (d *door) standIn() {
	for i := range d.endpoints {
		d.endpoints[i].serve = handler(teapot)
	}
}

var pathParameter = regexp.MustCompile(`{\w+}`)

// request returns one that has no mistake for any endpoint.
func (d *door) request(method, pattern string, claims authtest.Claims) *http.Request {
	r := httptest.NewRequest(method, pathParameter.ReplaceAllString(pattern, "1-1-1-1-1")+"?topicName=a", nil)
	r.Header = http.Header{"Bp-Id": {"acme"}, "Message-Type": {"Order"}, "Content-Type": {typeXML}}
	if claims != nil {
		r.Header.Set("Authorization", "Bearer "+d.issuer.Mint(claims))
	}
	return r
}

func (d *door) status(r *http.Request) int {
	answer := httptest.NewRecorder()
	d.ServeHTTP(answer, r)
	return answer.Code
}

func user(roles ...string) authtest.Claims { return authtest.Claims{"userroles": roles} }

func partner(roles ...string) authtest.Claims {
	return authtest.Claims{"bproles": map[string][]string{"acme": roles}}
}

func having(rights ...mailbox.Right) (all []callers) {
	for _, right := range rights {
		all = append(all, callers{withRight, right})
	}
	return all
}

var (
	everyRole = []string{"waybill", "waybill_@relay", "waybill_@admin", "waybill_@audit"}
	sending   = having(mailbox.PartnerSends, mailbox.PartnerReadsReceipts)
	fetching  = having(mailbox.PartnerFetches, mailbox.PartnerConfirms)
	apps      = having(mailbox.AppPublishes, mailbox.AppCollects, mailbox.AppReadsFeed)
	operating = []callers{{kind: operators}, {kind: operatorsAndAuditors}}
)

// principals has each kind, with the statements that cover it beside the public ones.
var principals = map[string]struct {
	claims  authtest.Claims
	covered []callers
}{
	"no token":                {nil, nil},
	"no role":                 {user(), nil},
	"a partner who sends":     {partner("waybill_@b2bmessagein_#write"), sending},
	"a partner who fetches":   {partner("waybill_@b2bmessageout_#read"), fetching},
	"every role as a partner": {partner(everyRole...), slices.Concat(sending, fetching)},
	"an app that publishes":   {user("waybill_@b2bmessageout_#write"), having(mailbox.AppPublishes)},
	"an app that collects":    {user("waybill_@b2bmessagein_#read"), having(mailbox.AppCollects, mailbox.AppReadsFeed)},
	"a relay's caller":        {user("waybill_@relay"), append(having(mailbox.AppReadsFeed), callers{kind: relayCallers})},
	"an operator":             {user("waybill_@admin"), operating},
	"an auditor":              {user("waybill_@audit"), []callers{{kind: operatorsAndAuditors}}},
	"no subject":              {authtest.Claims{"userroles": everyRole, "sub": nil}, slices.Concat(sending, fetching, apps)},
	"every role":              {user(everyRole...), slices.Concat(sending, fetching, apps, operating, []callers{{kind: relayCallers}})},
}

func refusalOf(claims authtest.Claims) int {
	if claims == nil {
		return http.StatusUnauthorized
	}
	return http.StatusForbidden
}

func TestEveryEndpointAdmitsThoseThatItStatesAndNoOthers(t *testing.T) {
	d := newDoor(t)
	d.standIn()
	for _, e := range d.endpoints {
		if e.callers.kind == nobody {
			t.Errorf("%s %s does not state its callers", e.method, e.pattern)
		}
		for name, p := range principals {
			want := refusalOf(p.claims)
			if e.callers.kind == anyone || slices.Contains(p.covered, e.callers) {
				want = reached
			}
			if got := d.status(d.request(e.method, e.pattern, p.claims)); got != want {
				t.Errorf("%s %s, %s: got %d, want %d", e.method, e.pattern, name, got, want)
			}
		}
	}
}

// A row that states too many callers would agree with its own statement.
func TestEachPartOfTheAPIHasItsKindOfCaller(t *testing.T) {
	for _, e := range newDoor(t).endpoints {
		part, _, _ := strings.Cut(strings.TrimPrefix(e.pattern, "/api/"), "/")
		want := map[string][]callers{
			"partner": slices.Concat(sending, fetching), "internal": apps,
			"relay": {{kind: relayCallers}}, "admin": {{kind: operators}}, "": {{kind: anyone}},
		}[part]
		if part == "admin" && e.method == http.MethodGet && !strings.HasSuffix(e.pattern, "/body") {
			want = []callers{{kind: operatorsAndAuditors}}
		}
		if !slices.Contains(want, e.callers) {
			t.Errorf("%s %s states %v", e.method, e.pattern, e.callers)
		}
	}
}

func TestTheEndpointsOutsideTheTableStateTheirCallersToo(t *testing.T) {
	d := newDoor(t)
	for name, p := range principals {
		for path, want := range map[string]int{"/console/any": reached, "/": http.StatusFound} {
			if got := d.status(d.request(http.MethodGet, path, p.claims)); got != want {
				t.Errorf("%s, %s: got %d, want %d", path, name, got, want)
			}
		}
		if !slices.Contains(p.covered, callers{kind: relayCallers}) {
			if got := d.status(d.request(http.MethodPost, relayPattern, p.claims)); got != refusalOf(p.claims) {
				t.Errorf("the relay, %s: got %d", name, got)
			}
		}
	}
	if e, _ := d.match(newCall(httptest.NewRecorder(), d.request(http.MethodPost, relayPattern, nil)), Everyone); e.callers.kind != relayCallers {
		t.Errorf("the relay states %v", e.callers)
	}
}

func TestAnEndpointWithoutAStatementIsRefusedToAll(t *testing.T) {
	d := newDoor(t)
	silent := map[string]callers{"/healthy": {}, "/api/partner/v4/other": {}, "/api/admin/v1/other": {}, "/no/right": {kind: withRight}}
	for path, who := range silent {
		d.endpoints = append(d.endpoints, newEndpoint("GET "+path, who, handler(teapot)))
		for name, p := range principals {
			if got := d.status(d.request(http.MethodGet, path, p.claims)); got != refusalOf(p.claims) {
				t.Errorf("%s, %s: got %d", path, name, got)
			}
		}
	}
}

// Each step mends the mistake that the step before was refused for.
func TestTheOrderOfAnUploadsRefusals(t *testing.T) {
	const path = "/api/partner/v3/messages/{messageId}"
	for name, claims := range map[string]authtest.Claims{"no role": user(), "another's mailbox": partner("waybill")} {
		d := newDoor(t)
		d.stores.stop = &identity.Stop{Reason: identity.PayloadsMissing}
		r := d.request(http.MethodPut, path, claims)
		r.Header.Set("Bp-Id", "other")
		r.Header.Set("Content-Type", "text/plain")
		r.Header.Del("Message-Type")
		r.ProtoMinor = 0
		r.ContentLength = d.Config.Exchange.MaxBody.Bytes() + 1
		for _, step := range []struct {
			want int
			mend func()
		}{
			{503, func() { d.stores.stop = nil }},
			{413, func() { r.ContentLength = 0 }},
			{400, func() { r.ProtoMinor = 1 }},
			{415, func() { r.Header.Set("Content-Type", typeXML) }},
			{400, func() { r.Header.Set("Message-Type", "Order") }},
			{403, func() {}},
		} {
			if got := d.status(r); got != step.want {
				t.Errorf("%s: got %d, want %d", name, got, step.want)
			}
			step.mend()
		}
	}
}
