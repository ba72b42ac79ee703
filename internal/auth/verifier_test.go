package auth

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/test/testenv"
)

func TestClaimsAreJudgedAsMESDoes(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	v := verifierFor(t, settings(t, issuer.Config("SYS", "B2B")))
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }

	for _, claims := range []authtest.Claims{
		{}, {"exp": nil, "iat": nil, "sub": nil},
		{"aud": "waybill"}, {"aud": []string{"other", "waybill"}}, {"aud": []string{}}, {"aud": "other", "ctx": "B2B"},
		{"nbf": in(20 * time.Second), "iat": in(20 * time.Second)},
		{"userroles": "waybill", "bproles": []int{1}},
	} {
		if p := accept(t, v, issuer.Mint(claims)); p.HasRole(InboundRead) {
			t.Errorf("%v holds a role", claims)
		}
	}
	for _, c := range []struct {
		claims authtest.Claims
		reason string
	}{
		{authtest.Claims{"iss": nil}, "issuer"},
		{authtest.Claims{"iss": issuer.URL + "/"}, "issuer"},
		{authtest.Claims{"iss": config.LocalIssuer, "aud": "waybill"}, "algorithm"},
		{authtest.Claims{"ctx": nil}, "ctx"},
		{authtest.Claims{"ctx": "sys"}, "ctx"},
		{authtest.Claims{"ctx": "USER"}, "SYS or B2B"},
		{authtest.Claims{"aud": "other"}, "aud"},
		{authtest.Claims{"aud": 1}, "aud"},
		{authtest.Claims{"aud": []int{1}}, "aud"},
		{authtest.Claims{"exp": in(-time.Minute)}, "expired"},
		{authtest.Claims{"exp": 0}, "expired"},
		{authtest.Claims{"exp": "never"}, "exp claim"},
		{authtest.Claims{"exp": 1e300}, "exp claim"},
		{authtest.Claims{"nbf": in(time.Hour)}, "not valid before"},
		{authtest.Claims{"iat": in(time.Hour)}, "future"},
		{authtest.Claims{"sub": 1}, "sub"},
		{authtest.Claims{"sub": "route:Transfer"}, "route:"},
		{authtest.Claims{"sub": "a\r\nb"}, "control"},
		{authtest.Claims{"padding": strings.Repeat("x", MaxTokenSize)}, "longer"},
	} {
		refuse(t, v, issuer.Mint(c.claims), c.reason)
	}
}

func TestPartnerRolesCountOnlyForTheirPartner(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	v := verifierFor(t, settings(t, issuer.Config()))

	p := accept(t, v, issuer.Mint(authtest.Claims{
		"bproles":   map[string]any{"acme": []any{"a:b", 7, "waybill", "waybill_@relay", "waybill_@admin"}, "*": []string{"waybill"}, "odd": 1},
		"UserRoles": []string{"waybill"},
	}))
	wildcard := accept(t, v, issuer.Mint(authtest.Claims{"userroles": []string{"waybill"}}))
	nameless := accept(t, v, issuer.Mint(authtest.Claims{"sub": nil, "userroles": []string{"waybill_@relay", "waybill_@admin"}}))
	for what, holds := range map[string]bool{
		"a partner acts as itself":              p.HasRole(InboundWrite) && p.CanPartner(InboundWrite, "acme"),
		"and as no other":                       !p.CanPartner(InboundWrite, "ACME") && !p.CanPartner(InboundWrite, "odd") && !p.CanPartner(InboundWrite, ""),
		"and never on internal endpoints":       !p.CanInternal(InboundRead) && !p.CanInternal(OutboundWrite),
		"nor as caller or operator":             !p.CanRelay() && !p.CanAdmin(),
		"a user role counts for every partner":  wildcard.CanInternal(InboundRead) && wildcard.CanPartner(OutboundRead, "acme"),
		"a wildcard is neither relay nor admin": !wildcard.CanRelay() && !wildcard.CanAdmin(),
		"relay and admin need a subject":        !nameless.CanRelay() && !nameless.CanAdmin(),
		"the zero permission is never held":     !wildcard.HasRole(0),
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestOnlyTheIssuersOwnSignatureCounts(t *testing.T) {
	t.Parallel()
	issuer, other := authtest.NewIssuer(t), authtest.NewIssuer(t)
	v := verifierFor(t, settings(t, issuer.Config(), other.Config()))
	good := strings.Split(issuer.Mint(nil), ".")
	changed := strings.Split(issuer.Mint(authtest.Claims{"userroles": []string{"waybill_@admin"}}), ".")
	sign := func(method jwt.SigningMethod, key any) string {
		token, err := jwt.NewWithClaims(method, jwt.MapClaims{"iss": issuer.URL, "ctx": "SYS"}).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}

	accept(t, v, issuer.MintWithHeader(authtest.Claims{"kid": nil}, nil))
	for token, reason := range map[string]string{
		"":                      "not a signed JWT",
		"a.b.c":                 "not a signed JWT",
		good[0] + "." + good[1]: "not a signed JWT",

		good[0] + "." + good[1] + ".":              "signature",
		good[0] + "." + changed[1] + "." + good[2]: "signature",

		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType): "algorithm",
		sign(jwt.SigningMethodHS256, []byte("shared")):                "algorithm",

		other.Mint(authtest.Claims{"iss": issuer.URL}):                                        "does not publish",
		other.MintWithHeader(authtest.Claims{"kid": nil}, authtest.Claims{"iss": issuer.URL}): "signature",
		issuer.MintWithHeader(authtest.Claims{"crit": []string{"b64"}}, nil):                  "crit",
	} {
		refuse(t, v, token, reason)
	}
}

func TestAlgorithmsArePinnedPerIssuer(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	var tokens []string
	for _, method := range []jwt.SigningMethod{jwt.SigningMethodRS512, jwt.SigningMethodPS256, jwt.SigningMethodES256, jwt.SigningMethodES512, jwt.SigningMethodEdDSA} {
		issuer.AddKey(method)
		tokens = append(tokens, issuer.Mint(nil))
	}
	pinned := issuer.Config()
	pinned.Algorithms = []string{"RS512"}
	open, strict := verifierFor(t, settings(t, issuer.Config())), verifierFor(t, settings(t, pinned))

	accept(t, strict, tokens[0])
	for i, token := range tokens {
		if accept(t, open, token); i > 0 {
			refuse(t, strict, token, "algorithm")
		}
	}
}

func TestAKnownTokenCostsNoAllocation(t *testing.T) {
	cfg := settings(t)
	v, token, ctx := verifierFor(t, cfg), mint(t, cfg, Grant{Kind: Partner, Name: "acme"}), t.Context()
	none := revocations{}
	allocations := testing.AllocsPerRun(100, func() {
		if p, err := v.Verify(ctx, token); err != nil || p.Revoked(none) || !p.CanPartner(InboundWrite, "acme") {
			t.Fatal("refused", err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTheCacheKeepsToItsBudget(t *testing.T) {
	const tokenSize, room = 8, 10
	c := newTokenCache(room * (tokenSize + entryCost))
	for i := range 100 {
		token := fmt.Sprintf("%0*d", tokenSize, i)
		c.put(token, verifiedToken{})
		c.put(token, verifiedToken{})
		if _, ok := c.get(token); !ok || len(c.entries) != min(i+1, room) {
			t.Fatalf("after %d tokens it holds %d; the last one: %v", i+1, len(c.entries), ok)
		}
	}
}

func TestTokensOfARealOpenIDProvider(t *testing.T) {
	t.Parallel()
	provider := testenv.StartOIDC(t,
		testenv.OIDCClient{ID: "gateway", Context: "B2B", Audience: []string{"other"}, PartnerRoles: map[string][]string{"acme": {"waybill_@b2bmessagein_#write"}}},
		testenv.OIDCClient{ID: "mobile", Context: "SYS", Audience: []string{"waybill"}, UserRoles: []string{"a:b", "waybill_@relay"}},
		testenv.OIDCClient{ID: "stranger", Context: "SYS", Audience: []string{"other"}, UserRoles: []string{"waybill"}},
	)
	issuer := config.NewIssuer(provider.Issuer)
	issuer.JWKSURL, issuer.Contexts = provider.JWKSURL, []string{"SYS", "B2B"}
	v := verifierFor(t, settings(t, issuer))
	check := func() {
		if err := v.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
	}

	check()
	if p := accept(t, v, provider.Token(t, "gateway")); !p.CanPartner(InboundWrite, "acme") || p.CanPartner(OutboundRead, "acme") {
		t.Errorf("gateway: %+v", p)
	}
	old := provider.Token(t, "mobile")
	if p := accept(t, v, old); p.Subject != "mobile" || !p.CanRelay() || p.IssuedAt.IsZero() || !p.ExpiresAt.After(p.IssuedAt) {
		t.Errorf("mobile: %+v", p)
	}
	refuse(t, v, provider.Token(t, "stranger"), "aud")

	provider.RotateKey()
	check()
	accept(t, v, provider.Token(t, "mobile"))
	refuse(t, v, old, "")
}
