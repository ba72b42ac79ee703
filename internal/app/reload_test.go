package app

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// lasting are the times of a target that a busy machine neither makes late nor disconnects.
const lasting = "timeout: 1m, idle_timeout: 1h"

// counter answers every request with 200 and an access token, and counts those and its connections.
type counter struct {
	*httptest.Server
	requests, opened, closed atomic.Int64
}

// startCounter serves HTTPS if secure is set.
func startCounter(t *testing.T, secure *tls.Config) *counter {
	c := &counter{}
	c.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "token", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	c.Config.ErrorLog = log.New(io.Discard, "", 0)
	c.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			c.opened.Add(1)
		case http.StateClosed:
			c.closed.Add(1)
		}
	}
	if c.TLS = secure; secure != nil {
		c.StartTLS()
	} else {
		c.Start()
	}
	t.Cleanup(c.Close)
	return c
}

func oauth2At(issuer *counter) string {
	return "oauth2: {token_url: '" + issuer.URL + "', client_id: hub, client_secret: secret}"
}

func TestATargetKeepsItsConnectionAndTokenUntilItsFilesChange(t *testing.T) {
	t.Parallel()
	right, wrong := testenv.Certificates(t), testenv.Certificates(t)
	bank, trusted := startCounter(t, right.ServerTLS()), must(os.ReadFile(right.CAFile))
	issuer := startCounter(t, nil)
	yaml := "relay: {targets: {bank: {" + lasting + ", url: %q, tls: {ca_file: %q}, " + oauth2At(issuer) + "}, other: {url: 'http://127.0.0.1:9', max_attempts: %d}}}"
	n := newTestNode(t, yaml, bank.URL, right.CAFile, 1).serve()
	trust := func(pem []byte) error {
		return errors.Join(os.WriteFile(right.CAFile, pem, 0o600), n.Reload(n.ctx, n.loader(yaml, bank.URL, right.CAFile, 2)))
	}

	n.pay("first")
	if err := trust(trusted); err != nil {
		t.Fatal(err)
	}
	if err := trust([]byte("half a file")); err == nil || !strings.Contains(err.Error(), "target bank") {
		t.Errorf("with a broken ca_file: got %v", err)
	}
	if got := n.pay("second"); got.State != relay.Done || bank.opened.Load() != 1 || issuer.requests.Load() != 1 {
		t.Errorf("got %+v, with %d connections and %d tokens", got, bank.opened.Load(), issuer.requests.Load())
	}
	if err := trust(must(os.ReadFile(wrong.CAFile))); err != nil {
		t.Fatal(err)
	}
	if got := n.pay("third"); got.State != relay.Failed {
		t.Errorf("the backend is still trusted: %+v", got)
	}
}

// It is not parallel, since it counts the process's goroutines.
func TestManyReloadsLeaveNoGoroutineAndNoConnection(t *testing.T) {
	bank, hook, issuer := startCounter(t, nil), startCounter(t, nil), startCounter(t, nil)
	full := `
relay: {targets: {bank: {` + lasting + ", " + oauth2At(issuer) + `, url: %q, max_attempts: %d, reprocess_every: 1m}}}
routes: [{message_type: Transfer%[2]d, partners: [acme], target: bank}]
events: {webhooks: [{name: hook, url: "%s/%[2]d", secret: whsec_a2V5}]}`
	n := newTestNode(t, "").serve()
	const rounds = 10
	atStart := goleak.IgnoreCurrent()
	for round := 1; round <= rounds; round++ {
		var overlapping sync.WaitGroup
		for range 3 {
			overlapping.Go(func() { n.reload(full, bank.URL, round, hook.URL) })
		}
		overlapping.Wait()
		n.pay(fmt.Sprint(round))
		n.upload()
		testenv.Eventually(t, "the webhook is called", func() bool { return hook.requests.Load() >= int64(round) })
	}
	n.reload("")
	if bank.opened.Load() != rounds {
		t.Errorf("%d versions of a target made %d connections", rounds, bank.opened.Load())
	}
	testenv.Eventually(t, "every connection is closed", func() bool {
		return !slices.ContainsFunc([]*counter{bank, hook, issuer}, func(c *counter) bool { return c.closed.Load() < c.opened.Load() })
	})
	// Each chore has a goroutine, and the ledger's own have been replaced by as many.
	testenv.Eventually(t, "only the chores of the start are left", func() bool { return countChores() == len(n.running.hub.Chores) })
	n.stop()
	if err := n.served(); err != nil {
		t.Error(err)
	}
	goleak.VerifyNone(t, atStart)
}

func countChores() int {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
	return strings.Count(stacks.String(), "chore.Chore.run(")
}

func TestAReloadWaitsForTheStartAndDoesNothingAfterTheEnd(t *testing.T) {
	t.Parallel()
	const slow = "relay: {targets: {bank: {url: 'http://127.0.0.1:9', timeout: 1s, max_processing: %s}}}"
	n := newTestNode(t, "")
	var early sync.WaitGroup
	early.Go(func() { n.reload(slow, "1h") })
	n.serve()
	early.Wait()
	n.reload(slow, "1s")

	// This one is overtaken by the shutdown, whose times it must not outgrow.
	err := n.Reload(n.ctx, func() (config.Config, error) {
		if got := n.ShutdownTime(); got < time.Hour+time.Second || got > 2*time.Hour {
			t.Errorf("a call of an hour may be under way, and the shutdown may take %s", got)
		}
		return n.loader(slow, "5h")()
	})
	if policy := must(n.running.hub.Ledger.Policy("bank")); !errors.Is(err, errNotServing) || policy.Window.Processing != time.Second {
		t.Errorf("got %v, and %+v", err, policy.Window)
	}
	n.stop()
	if err := n.served(); err != nil {
		t.Error(err)
	}
	if err := n.Reload(t.Context(), n.loader("")); !errors.Is(err, errNotServing) {
		t.Errorf("after the end: got %v", err)
	}

	failed := newTestNode(t, "tls: {cert_file: absent.pem, key_file: absent.key}").serve()
	if err := failed.Reload(t.Context(), n.loader("")); failed.served() == nil || !errors.Is(err, errNotServing) {
		t.Errorf("after a start that failed: got %v", err)
	}
}

func TestTheLevelChangesAndTheResultIsLoggedAtAny(t *testing.T) {
	t.Parallel()
	const doubtful = "log: {level: %s}\nshutdown: {drain: 1s}\nrelay: {targets: {bank: {url: 'http://127.0.0.1:9'}}}"
	n := newTestNode(t, doubtful, "info").serve()
	for _, c := range []struct {
		level string
		warns bool
	}{{"error", false}, {"warn", true}} {
		n.takeLog()
		n.reload(doubtful, c.level)
		logged := n.takeLog()
		if !strings.Contains(logged, `"config reloaded" added=nothing changed=log.level removed=nothing`) || strings.Contains(logged, "looks like a mistake") != c.warns {
			t.Errorf("at the level %s:\n%s", c.level, logged)
		}
	}
}

func TestTheConsolesSecretChangesDuringASignIn(t *testing.T) {
	t.Parallel()
	const (
		yaml    = "auth: {issuers: [{issuer: %q, discover: true, default_context: USER}]}\nconsole: {oidc: {issuer: %[1]q, client_id: hub, client_secret: %s}}"
		wayBack = "http://127.0.0.1/console/oidc/callback"
	)
	issuer := authtest.NewIssuer(t)
	issuer.AddKey(jwt.SigningMethodES256)
	issuer.SetLogin(authtest.Login{Secret: "renewed"})
	n := newTestNode(t, yaml, issuer.URL, "expired").serve()
	provider, flow, answer := n.running.provider, auth.NewFlow(), httptest.NewRecorder()
	issuer.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, must(provider.Begin(n.ctx, flow, wayBack, false)), nil))

	n.reload(yaml, issuer.URL, "renewed")
	if _, err := provider.Finish(n.ctx, "127.0.0.1:1", flow, wayBack, must(url.Parse(answer.Header().Get("Location"))).Query()); err != nil {
		t.Error(err)
	}
	if logged := n.takeLog(); !strings.Contains(logged, "changed=console.oidc.client_secret") || strings.Contains(logged, "renewed") {
		t.Errorf("the log has:\n%s", logged)
	}
}
