package backends_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// Every secret of these tests holds this word.
const secret = "hushhush"

// issuer gives numbered tokens, unless its mode is "down" or "slow".
type issuer struct {
	*server
	mode atomic.Value
}

func startIssuer(t *testing.T) *issuer {
	i := new(issuer)
	var issued atomic.Int32
	i.server = start(t, func(w http.ResponseWriter, r *http.Request) {
		switch i.mode.Load() {
		case "down":
			reply(w, http.StatusServiceUnavailable, `{"error":"`+secret+`","error_description":"`+secret+`"}`)
		case "slow":
			<-r.Context().Done()
		default:
			reply(w, http.StatusOK, fmt.Sprintf(`{"access_token":"%s-%d","expires_in":3600}`, secret, issued.Add(1)))
		}
	})
	return i
}

func serveBank(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/hangs":
		<-r.Context().Done()
	case path == "/refuses" && r.Header.Get("Authorization") == "Bearer "+secret+"-1":
		reply(w, http.StatusUnauthorized, "{}")
	case path == "/later":
		reply(w, http.StatusAccepted, `{"id":"p7"}`)
	case path == "/later/nameless":
		reply(w, http.StatusAccepted, "{}")
	case path == "/by-id/p7":
		reply(w, http.StatusOK, `{"status":"booked"}`)
	case strings.HasPrefix(path, "/by-guid/"):
		reply(w, http.StatusOK, `{"status":"rejected"}`)
	default:
		reply(w, http.StatusOK, "{}")
	}
}

func send(t *testing.T, caller *hubtest.Client, path, guid string) hubtest.Answer {
	return caller.In(t).Do(http.MethodPost, "/relay/"+path, "{}", "Idempotency-Key", guid)
}

func wantTold(t *testing.T, answer hubtest.Answer, stateAndCode string) {
	t.Helper()
	if answer.Header.Get("Waybill-State")+" "+answer.Header.Get("Waybill-Code") != stateAndCode || strings.Contains(answer.Body, secret) {
		t.Fatalf("want %s, got %v", stateAndCode, answer)
	}
}

func TestAHubReachesItsBackends(t *testing.T) {
	t.Parallel()
	bank, second, tokens, slowTokens := start(t, serveBank), start(t, serveBank), startIssuer(t), startIssuer(t)
	tokens.mode.Store("down")
	slowTokens.mode.Store("slow")
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(`
log: {level: debug, requests: true}
relay:
  targets:
    twice: {url: [%[1]s, %[2]s], timeout: 2s}
    moved: {url: [%[3]s, %[2]s], timeout: 1m}
    signed:
      url: %[1]s
      timeout: 1m
      oauth2: {token_url: %[4]s, client_id: hub, client_secret: %[6]s-client}
      sign: {secret: %[6]s-key, text: "{method}{path}{body}", header: X-Signature}
      headers: {X-Ref: "{guid}", X-Channel: "{caller}"}
      not_executed: {status: 401}
      pass_reads: true
    waiting:
      url: %[1]s/waiting
      timeout: 2s
      oauth2: {token_url: %[5]s, client_id: hub, client_secret: %[6]s-client}
    later:
      url: %[1]s
      timeout: 1m
      code_field: status
      approved: {codes: [booked]}
      pending: {status: 202}
      lookup:
        url: %[1]s/by-guid/{guid}
        pending_url: %[1]s/by-id/{answer.id}
        found: {codes: [booked, rejected]}
        absent: {codes: [none]}
        every: 1s
`, bank.url, second.url, nowhere(t), tokens.url, slowTokens.url, secret)
	node := site.Start()
	caller := node.App("mobile")
	// It runs when the subtests have ended.
	t.Cleanup(func() { node.Kill(); wantNoSecret(t, node) })

	t.Run("a first address that takes the request and hangs", func(t *testing.T) {
		t.Parallel()
		for range 2 {
			wantTold(t, send(t, caller, "twice/hangs", "hung"), "UNKNOWN E901")
		}
		if first, other := bank.got("POST /hangs"), second.got("POST /hangs"); len(first) != 1 || len(other) > 0 {
			t.Errorf("the addresses got %d and %d requests", len(first), len(other))
		}
	})
	t.Run("a first address that is down", func(t *testing.T) {
		t.Parallel()
		if wantTold(t, send(t, caller, "moved/moves", "moved"), "DONE 0000"); len(second.got("POST /moves")) != 1 {
			t.Error("the second address did not get it once")
		}
	})
	t.Run("an issuer that is down, and a token that is refused", func(t *testing.T) {
		t.Parallel()
		for i, step := range []struct{ issuer, told string }{{"down", "FAILED E902"}, {"up", "FAILED E902"}, {"up", "DONE 0000"}} {
			tokens.mode.Store(step.issuer)
			if wantTold(t, send(t, caller, "signed/refuses", "refused"), step.told); len(bank.got("POST /refuses")) != i {
				t.Fatalf("after send %d the backend has %d requests", i+1, len(bank.got("POST /refuses")))
			}
		}
		caller.In(t).Get("/relay/signed/rates", "X-Ref", "forged").Want(http.StatusOK)
		if read := bank.got("GET /rates")[0].Header; read["X-Ref"] != nil || read.Get("X-Channel") != "mobile" ||
			read.Get("X-Signature") == "" || read.Get("Authorization") != "Bearer "+secret+"-2" {
			t.Errorf("a read came with %v", read)
		}
	})
	t.Run("an issuer that hangs", func(t *testing.T) {
		t.Parallel()
		// A busy hub may miss the moment to say so at once.
		send(t, caller, "waiting/", "waited")
		testenv.Eventually(t, "it has failed", func() bool {
			return strings.Contains(caller.In(t).Get("/api/relay/v1/transactions/waited").Body, `"E902"`)
		})
		if len(bank.got("POST /waiting")) > 0 {
			t.Error("it was sent without a token")
		}
	})
	t.Run("a pending answer with and without its id", func(t *testing.T) {
		t.Parallel()
		wantTold(t, send(t, caller, "later/later", "named").Want(http.StatusAccepted), "PENDING E903")
		wantTold(t, send(t, caller, "later/later/nameless", "nameless"), "PENDING E903")
		node.AwaitLog(t, 1, "guid=named", "outcome=approved")
		node.AwaitLog(t, 1, "guid=nameless", "outcome=declined")
		wantTold(t, send(t, caller, "later/later", "named").Want(http.StatusOK), "DONE booked")
	})
}

func wantNoSecret(t *testing.T, node *hubtest.Node) {
	if strings.Contains(node.Log(), secret) {
		t.Errorf("the log has a secret:\n%s", node.Log())
	}
	sawLedger := false
	err := filepath.WalkDir(node.Site.Data, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(secret)) {
			t.Errorf("%s has a secret", path)
		}
		sawLedger = sawLedger || bytes.Contains(content, []byte("mobile"))
		return err
	})
	if err != nil || !sawLedger {
		t.Errorf("the search did not even find the caller in the ledger: %v", err)
	}
}
