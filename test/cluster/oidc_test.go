package cluster_test

import (
	"testing"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestARealIssuer(t *testing.T) {
	t.Parallel()
	roles, ours, other := []string{"wvs_@b2bmessageout_#read"}, []string{"exchange"}, []string{"billing"}
	clients := []struct {
		testenv.OIDCClient
		want int
	}{
		{testenv.OIDCClient{ID: "erp", Context: "SYS", Audience: ours, UserRoles: roles}, 200},
		{testenv.OIDCClient{ID: "partner", Context: "B2B", Audience: other, PartnerRoles: map[string][]string{"acme": roles}}, 200},
		{testenv.OIDCClient{ID: "other-audience", Context: "SYS", Audience: other, UserRoles: roles}, 401},
		{testenv.OIDCClient{ID: "other-context", Context: "USER", Audience: ours, UserRoles: roles}, 401},
		{testenv.OIDCClient{ID: "no-context", Audience: ours, UserRoles: roles}, 401},
		{testenv.OIDCClient{ID: "other-system", Context: "SYS", Audience: ours, UserRoles: []string{"waybill"}}, 403},
		{testenv.OIDCClient{ID: "other-partner", Context: "B2B", Audience: ours, PartnerRoles: map[string][]string{"globex": roles}}, 403},
	}
	var known []testenv.OIDCClient
	for _, client := range clients {
		known = append(known, client.OIDCClient)
	}
	issuer := testenv.StartOIDC(t, known...)
	keys := testenv.StartProxy(t, issuer.Issuer[len("http://"):])
	keys.Refuse()
	n := hubtest.NewSite(t, hubtest.Embedded).Configure(
		`auth: {system: wvs, audience: exchange, issuers: [{issuer: %q, jwks_url: %q, contexts: [SYS, B2B]}]}`,
		issuer.Issuer, testenv.WithAddress(issuer.JWKSURL, keys.Addr)).Start()
	list := func(token string) hubtest.Answer { return n.With(token).Get(partnerV4, "bp-id", "acme") }

	old := issuer.Token(t, "erp")
	wantUnavailable(t, list(old))
	keys.Heal()
	testenv.Eventually(t, "the node has the keys", func() bool { return list(old).Status == 200 })
	for _, client := range clients {
		equal(t, client.ID, list(issuer.Token(t, client.ID)).Status, client.want)
	}

	issuer.RotateKey()
	fresh, unseen := issuer.Token(t, "erp"), issuer.Token(t, "partner")
	testenv.Eventually(t, "the new key works", func() bool { return list(fresh).Status == 200 })
	list(old).Want(401)
	issuer.Kill()
	list(unseen).Want(200)
}

func TestOldTokensAfterARotationCauseFewFetches(t *testing.T) {
	t.Parallel()
	const clients, each = 16, 10
	issuer := authtest.NewIssuer(t)
	n := hubtest.NewSite(t, hubtest.Embedded).Configure(`auth: {issuers: [{issuer: %q}]}`, issuer.URL).Start()
	mint := func() *hubtest.Client { return n.With(issuer.Mint(authtest.Claims{"userroles": []string{"waybill"}})) }
	old := mint()
	old.Get(feed).Want(200)
	issuer.Rotate()
	fresh := mint()
	testenv.Eventually(t, "the new key works", func() bool { return fresh.Get(feed).Status == 200 })

	for _, state := range []authtest.State{authtest.Up, authtest.Hanging} {
		issuer.SetState(state)
		before := issuer.Fetches()
		together(clients, func(int) {
			for range each {
				equal(t, "an old token", try(t, old, "GET", feed, "").Status, 401)
			}
		})
		if fetches := issuer.Fetches() - before; fetches > clients {
			t.Errorf("%d requests caused %d fetches", clients*each, fetches)
		}
		fresh.Get(feed).Want(200)
	}
}
