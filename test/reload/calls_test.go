package reload_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestACallEndsUnderTheRuleThatItBeganWith(t *testing.T) {
	t.Parallel()
	bank := hubtest.StartBackend(t)
	node := hubtest.NewSite(t, hubtest.Embedded).
		Configure("relay: {targets: {removed: {%s, url: %q, keep_request: false}, hurried: {%[1]s, url: %[2]q}}}", patient, bank.URL).Start()
	app := node.App("mobile")
	bank.Held.Lock()
	release := sync.OnceFunc(bank.Held.Unlock)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer release()
	for _, target := range []string{"removed", "hurried"} {
		calls.Go(func() {
			answer, err := pay(app, target, target, `{"amount":1}`)
			if err := unless(http.StatusOK, answer, err); err != nil {
				t.Error(err)
			}
		})
		testenv.Eventually(t, "the call is under way", func() bool { return bank.Attempts(target) == 1 })
	}

	node.Site.Configure("shutdown: {drain: 1ms}\nrelay: {targets: {hurried: {url: %q, timeout: 1ms, max_processing: 1ms, not_executed: {status: 200, body_contains: amount}}}}", bank.URL)
	node.Reload()
	must(pay(app, "removed", "late", "{}")).Want(http.StatusNotFound)
	node.Signal(syscall.SIGTERM)
	node.AwaitLog(t, 1, "draining", "atMost="+(2*time.Minute+2*time.Second).String())
	release()
	calls.Wait()
	if code := node.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}

	db := node.Site.Database()
	defer db.Close()
	for target, wantBody := range map[string]bool{"removed": false, "hurried": true} {
		var state string
		var hasBody bool
		err := db.QueryRow(`SELECT state, coalesce(length(body), 0) > 0 FROM entry LEFT JOIN entry_request USING (seq) WHERE guid = ?`, target).Scan(&state, &hasBody)
		if err != nil || state != "DONE" || hasBody != wantBody || bank.Attempts(target) != 1 {
			t.Errorf("%s is %s after %d attempts; its body is kept: %t; %v", target, state, bank.Attempts(target), hasBody, err)
		}
	}
}

func TestAResendAfterAReloadIsReplayedOrWarnedOf(t *testing.T) {
	t.Parallel()
	bank, site := hubtest.StartBackend(t), hubtest.NewSite(t, hubtest.Embedded)
	const yaml = "relay: {targets: {bank: {" + patient + ", url: %q, %s}}}"
	node := site.Configure(yaml, bank.URL, "ignore_fields: [sent]").Start()
	app := node.App("mobile")
	first := must(pay(app, "bank", "old", `{"amount":1,"sent":1}`)).Want(http.StatusOK)

	// A 400 would tell the caller that nothing was sent.
	site.Configure(yaml, bank.URL, `ignore_fields: [sent], headers: {X-Branch: "{request.branch}"}`)
	node.Reload()
	must(pay(app, "bank", "new", `{"amount":1}`)).Want(http.StatusBadRequest)
	if again := must(pay(app, "bank", "old", `{"amount":1,"sent":2}`)).Want(http.StatusOK); again.Body != first.Body {
		t.Errorf("the resend got %s", again)
	}
	if strings.Contains(node.Log(), "E904") {
		t.Error("the fingerprints are the same, but the log warns of them")
	}

	site.Configure(yaml, bank.URL, "")
	node.Reload()
	node.AwaitLog(t, 1, "WARN", "may get E904", "target=bank")
	if again := must(pay(app, "bank", "old", `{"amount":1,"sent":3}`)); again.Header.Get("Waybill-Code") != "E904" || bank.Attempts("old") != 1 {
		t.Errorf("after %d attempts, the resend got %s", bank.Attempts("old"), again)
	}

	if strings.Contains(node.Log(), "guid_field") {
		t.Error("the GUIDs are the same, but the log warns of them")
	}
	site.Configure(yaml, bank.URL, "guid_field: reference")
	node.Reload()
	wantText(t, node.Log(), "guid_field has changed")
}

func TestARequestWhoseBodyIsOnItsWayKeepsItsTarget(t *testing.T) {
	t.Parallel()
	bank := hubtest.StartBackend(t)
	node := hubtest.NewSite(t, hubtest.Embedded).Configure("relay: {targets: {bank: {%s, url: %q}}}", patient, bank.URL).Start()
	app := node.App("mobile")
	must(pay(app, "bank", "used", `{"amount":1}`)).Want(http.StatusOK)

	// The hub asks for a body once it has let the request in.
	begin := func(guid string) (finish func() hubtest.Answer) {
		conn := must(net.Dial("tcp", node.Address))
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintf(conn, "POST /relay/bank/payments HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer %s\r\nIdempotency-Key: %s\r\n"+
			"Content-Type: application/json\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n", app.Token, guid)
		answers := bufio.NewReader(conn)
		next := func() hubtest.Answer {
			answer := must(http.ReadResponse(answers, nil))
			defer answer.Body.Close()
			return hubtest.Answer{Status: answer.StatusCode, Header: answer.Header}
		}
		if status := next().Status; status != http.StatusContinue {
			t.Fatalf("got %d", status)
		}
		return func() hubtest.Answer {
			fmt.Fprint(conn, "{}")
			return next()
		}
	}
	fresh, conflicting := begin("fresh"), begin("used")
	node.Site.Configure("")
	node.Reload()
	if status := fresh().Status; status != http.StatusOK || bank.Attempts("fresh") != 1 {
		t.Errorf("got %d after %d attempts", status, bank.Attempts("fresh"))
	}
	if code := conflicting().Header.Get("Waybill-Code"); code != "E904" {
		t.Errorf("another request under a used GUID got %q", code)
	}
}
