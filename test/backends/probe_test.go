package backends_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestTheProbeSaysHowAnUnusedGUIDIsRead(t *testing.T) {
	t.Parallel()
	bank := start(t, func(w http.ResponseWriter, r *http.Request) {
		switch kind := path.Base(r.URL.Path); {
		case kind == "guarded" && r.Header.Get("Authorization") == "":
			reply(w, http.StatusUnauthorized, "NO_SUCH")
		case kind == "guarded", kind == "acme":
			reply(w, http.StatusNotFound, "NO_SUCH")
		case kind == "found":
			reply(w, http.StatusOK, "{}")
		case kind == "pending":
			reply(w, http.StatusAccepted, "{}")
		default:
			reply(w, http.StatusNotFound, secret)
		}
	})
	tokens, noTokens := startIssuer(t), startIssuer(t)
	noTokens.mode.Store("down")
	lookup := func(kind string) string {
		return fmt.Sprintf(`lookup: {url: "%s/a/%s?ref={guid}", absent: {body_contains: NO_SUCH}, pending: {status: 202}, found: {status: 200}}`, bank.url, kind)
	}
	oauth2 := func(from *issuer) string {
		return fmt.Sprintf("oauth2: {token_url: %s, client_id: hub, client_secret: %s}, ", from.url, secret)
	}
	one, two := "url: "+bank.url+"/a, ", "url: ["+bank.url+"/a, %s/b], "
	config := "relay:\n  targets:\n"
	for name, settings := range map[string]string{
		"good":      fmt.Sprintf(two, bank.url) + oauth2(tokens) + lookup("guarded") + `, reversal: {url: "` + bank.url + `/undo/{guid}", confirmed: {status: 200}}`,
		"half":      fmt.Sprintf(two, nowhere(t)) + lookup("acme"),
		"refused":   one + lookup("guarded"),
		"tokenless": one + oauth2(noTokens) + lookup("guarded"),
		"found":     one + lookup("found"),
		"pending":   one + lookup("pending"),
		"tenant":    one + lookup("{header.X-Tenant}"),
		"bare":      one,
	} {
		config += fmt.Sprintf("    %s: {%s}\n", name, settings)
	}
	site := hubtest.NewSite(t, hubtest.Embedded).Configure("%s", config)

	for _, c := range []struct {
		args string
		exit int
		said string
	}{
		{"good", 0, `ok .*url\[1\]: .*ok .*reversal.url: .*ok .*oauth2: .*read as absent.*at url\[1\], the answer was read as absent.*0 failures`},
		{"good --json", 0, `"part": ?"relay.targets.good.lookup",\s*"status": ?"ok"`},
		{"half", 1, `ok .*url\[0\]: .*failed .*url\[1\]: .*read as absent.*at url\[1\], there was no answer.*-> check url\[1\]`},
		{"refused", 1, `failed .*refused the hub's credentials`},
		{"tokenless", 1, `failed .*oauth2: there is no token.*503`},
		{"found", 1, `failed .*read as found.*-> make lookup.absent`},
		{"pending", 1, `failed .*read as pending`},
		{"tenant", 1, `failed .*left open.*404.*made-up number stood for {header.X-Tenant}.*--value header.X-Tenant=`},
		{"tenant --value header.x-tenant=acme", 0, `read as absent`},
		{"tenant --value guid=g-1", 2, `cannot set guid`},
		{"bare", 0, `ok .*url: .*warning .*was sent nothing`},
		{"other", 1, `no target "other".*bare, found`},
	} {
		result := site.Run(append([]string{"doctor", "--probe"}, strings.Fields(c.args)...)...)
		if said := result.Stdout + result.Stderr; result.ExitCode != c.exit || !regexp.MustCompile("(?s)"+c.said).MatchString(said) || strings.Contains(said, secret) {
			t.Errorf("%s: want exit code %d and %s, got %v", c.args, c.exit, c.said, result)
		}
	}
	asked := map[string]bool{}
	for _, request := range bank.got("GET /a/") {
		asked[request.URL.Query().Get("ref")] = true
	}
	if len(bank.got("GET ")) != len(bank.got("")) || len(asked) != len(bank.got("GET /a/")) {
		t.Errorf("the backend got %d requests, of which %d were lookups, for %d GUIDs", len(bank.got("")), len(bank.got("GET ")), len(asked))
	}
}

func TestAnIssuerMayHaveAPublicCertificateWhereItsBackendMayNot(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE does not name the system's roots here")
	}
	public, private := testenv.Certificates(t), testenv.Certificates(t)
	secured := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, `{"access_token":"t"}`)
	}))
	secured.TLS, secured.Config.ErrorLog = public.ServerTLS(), log.New(io.Discard, "", 0)
	secured.StartTLS()
	defer secured.Close()
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(
		"relay: {targets: {bank: {url: %q, tls: {ca_file: %q}, oauth2: {token_url: %[1]q, client_id: hub, client_secret: s}}}}", secured.URL, private.CAFile)
	site.Env = append(site.Env, "SSL_CERT_FILE="+public.CAFile)

	result := site.Run("doctor", "--probe", "bank")
	if !regexp.MustCompile(`(?s)failed +\S+bank.url: [^\n]*unknown authority.*ok +\S+token_url: .*the issuer gave a token`).MatchString(result.Stdout) {
		t.Errorf("got %v", result)
	}
}
