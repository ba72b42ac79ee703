package testenv_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"github.com/waybill/waybill/test/testenv"
)

func TestOIDCSignsClaimsAndRotatesItsKey(t *testing.T) {
	t.Parallel()
	provider := testenv.StartOIDC(t, testenv.OIDCClient{
		ID: "acme", Audience: []string{"waybill"}, Context: "B2B",
		UserRoles: []string{"reader"}, PartnerRoles: map[string][]string{"42": {"writer"}},
	})
	verify := func(token string) (jwt.MapClaims, error) {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		response, err := client.Get(provider.JWKSURL)
		check(t, err)
		keys, err := keyfunc.NewJWKSetJSON(json.RawMessage(readAll(t, response.Body)))
		check(t, err)
		claims := jwt.MapClaims{}
		_, err = jwt.ParseWithClaims(token, claims, keys.Keyfunc, jwt.WithIssuer(provider.Issuer), jwt.WithAudience("waybill"))
		return claims, err
	}

	old := provider.Token(t, "acme")
	claims, err := verify(old)
	check(t, err)
	equal(t, fmt.Sprintf("%v %v %v %v", claims["sub"], claims["ctx"], claims["userroles"], claims["bproles"]),
		"acme B2B [reader] map[42:[writer]]")

	provider.RotateKey()
	if _, err := verify(old); err == nil {
		t.Error("the old key is still published")
	}
	_, err = verify(provider.Token(t, "acme"))
	check(t, err)
}
