package access_test

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The table's columns.
const (
	stranger = iota
	noRole   // has a valid token
	partner  // the one whose mailbox is asked for
	otherPartner
	app
	relayApp
	exchangeApp
	disabled
	auditor
	operator
	kinds
)

// principal is one way of signing in as one kind. All of a kind must fare alike.
type principal struct {
	kind   int
	name   string
	client *hubtest.Client
	header []string
}

// pasted returns the token or key that the principal could paste into a form. A certificate is none.
func (p principal) pasted() string {
	header := http.Header{}
	for pair := range slices.Chunk(p.header, 2) {
		header.Set(pair[0], pair[1])
	}
	_, password, _ := (&http.Request{Header: header}).BasicAuth()
	return cmp.Or(p.client.Token, header.Get("X-Api-Key"), password)
}

const settings = `
tls: {cert_file: %q, key_file: %q, client_certs: true}
auth:
  local: {enabled: true}
  issuers: [{issuer: %[3]q, jwks_url: %[4]q}]
portal: true
operators: {approve: resume}
console:
  oidc: {issuer: %[3]q, client_id: console}
relay:
  targets:
    bank: {url: "http://%[5]s"}
`

// startHub returns every kind of principal, in each way that it can sign in, and the id of an approval.
func startHub(t *testing.T) (all []principal, approval string) {
	pki, issuer := testenv.Certificates(t), authtest.NewIssuer(t)
	trusted := issuer.Config()
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(settings, pki.ServerCertFile, pki.ServerKeyFile, trusted.Issuer, trusted.JWKSURL, testenv.FreeAddress(t))
	site.Env = append(site.Env, "WAYBILL_CA_FILE="+pki.CAFile)
	node := site.Start()
	operate := func(args ...string) string {
		result := node.Operate(args...)
		if result.ExitCode != 0 {
			t.Fatal(result)
		}
		return strings.TrimSpace(result.Stdout)
	}
	add := func(kind int, name, token string, certificate *testenv.PKI, header ...string) {
		client, secure := node.With(token), pki.ClientTLS()
		if secure.Certificates = nil; certificate != nil {
			secure.Certificates = certificate.ClientTLS().Certificates
		}
		client.HTTP.Transport = &http.Transport{TLSClientConfig: secure}
		t.Cleanup(client.HTTP.CloseIdleConnections)
		all = append(all, principal{kind, name, client, header})
	}
	addAccount := func(kind int, of, name string, limits ...string) {
		operate(append([]string{of + "s", "add", name}, limits...)...)
		credential := func(flags ...string) string {
			return operate(append([]string{"credentials", "add", "--" + of, name}, flags...)...)
		}
		key, certificate := credential("--api-key"), testenv.Certificates(t)
		credential("--cert", certificate.ClientCertFile)
		credential("--issuer", trusted.Issuer, "--subject", "client-of-"+name)

		add(kind, name+" with a token", site.Token("--"+of, name), nil)
		add(kind, name+" with a key", key, nil)
		add(kind, name+" with X-Api-Key", "", nil, "X-Api-Key", key)
		add(kind, name+" with Basic", "", nil, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(name+":"+key)))
		add(kind, name+" with a certificate", "", certificate)
		add(kind, name+" with a subject", issuer.Mint(authtest.Claims{"sub": "client-of-" + name}), nil)
	}

	add(stranger, "nothing", "", nil)
	add(stranger, "a wrong token", "wrong", nil)
	add(stranger, "a wrong key", "", nil, "X-Api-Key", "wrong")
	add(stranger, "an unknown certificate", "", testenv.Certificates(t))
	add(noRole, "a token without roles", issuer.Mint(nil), nil)
	addAccount(partner, "partner", mailbox)
	addAccount(otherPartner, "partner", "globex")
	add(otherPartner, "a partner without an account", site.Token("--partner", "initech"), nil)
	addAccount(app, "app", "erp")
	add(app, "an application without an account", site.Token("--app", "shop"), nil)
	addAccount(relayApp, "app", "mobile", "--only", "relay")
	add(relayApp, "a token for the relay", site.Token("--app", "atm", "--only", "relay"), nil)
	addAccount(exchangeApp, "app", "archive", "--only", "exchange")
	add(exchangeApp, "a token for the exchange", site.Token("--app", "billing", "--only", "exchange"), nil)
	addAccount(disabled, "partner", "former-partner")
	operate("partners", "disable", "former-partner")
	addAccount(disabled, "app", "former-app")
	operate("apps", "disable", "former-app")
	add(auditor, "an auditor", site.Token("--auditor", "review"), nil)
	add(operator, "an operator", site.Token("--operator", "on-call"), nil)

	operate("ledger", "pause", "bank")
	asked := node.RunAs(site.Token("--operator", "second"), "ledger", "resume", "bank")
	if asked.ExitCode != 7 {
		t.Fatal(asked)
	}
	return all, strings.TrimSpace(asked.Stdout)
}
