package encryption_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

// bank books every request that it gets, and answers with the markers of the request's round.
// A GUID that begins with "open" is answered with a 504. So is one that begins with
// "found", but only the lookup finds that. One that begins with "taken" is answered with a 202.
type bank struct {
	url    string
	mu     sync.Mutex
	booked map[string][]string // each GUID's bodies
	round  markers
}

func newBank(t *testing.T) *bank {
	b := &bank{booked: map[string][]string{}, round: "first"}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a hub that was killed has sent less
	guid := r.Header.Get("Idempotency-Key")
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.Method == http.MethodPost {
		b.booked[guid] = append(b.booked[guid], string(body))
	}
	w.Header().Set("Content-Type", "application/json")
	switch asked := r.URL.Query().Get("guid"); {
	case strings.HasPrefix(guid, "open"), strings.HasPrefix(guid, "found"):
		w.WriteHeader(http.StatusGatewayTimeout)
		fmt.Fprintf(w, `{"code":%q}`, b.round.of("reason"))
	case strings.HasPrefix(guid, "taken"):
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, `{"code":"09","account":%q}`, b.round.of("pending answer"))
	case r.URL.Path == "/reversals":
		w.WriteHeader(http.StatusConflict)
		fmt.Fprintf(w, `{"code":%q}`, b.round.of("reversal's reason"))
	case strings.HasPrefix(asked, "open"), strings.HasPrefix(asked, "taken"):
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, `{"code":%q}`, b.round.of("lookup's reason"))
	case strings.HasPrefix(asked, "found"):
		fmt.Fprintf(w, `{"code":"00","account":%q}`, b.round.of("lookup's answer"))
	case asked != "" && b.booked[asked] == nil:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"code":"NONE"}`)
	default:
		w.Header().Set("Account", b.round.of("answer's header"))
		fmt.Fprintf(w, `{"code":"00","guid":%q,"account":%q}`, guid+asked, b.round.of("answer"))
	}
}

func (b *bank) begin(round markers) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.round = round
}

func (b *bank) bodies(guid string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.booked[guid]
}

// settings are a hub's for the bank, and suit every release.
func (b *bank) settings() string {
	return fmt.Sprintf(`
scan: {enabled: false}
relay:
  targets:
    bank:
      url: %[1]s
      code_field: code
      lookup: {url: "%[1]s/lookup?guid={guid}", absent: {status: 404, body_contains: NONE}, found: {status: 200}}
      timeout: 20s
    hasty:
      url: %[1]s
      code_field: code
      lookup: {url: "%[1]s/lookup?guid={guid}", absent: {status: 404, body_contains: NONE}, found: {status: 200}}
      timeout: 2s
      max_processing: 1ms
routes:
  - {message_type: Transfer, partners: [acme], target: bank, path: /transfers, reply_type: Result, reply_topic: results}
`, b.url)
}

// settingsOfThisRelease add a target that indexes a field, decides later and reverses.
func (b *bank) settingsOfThisRelease() string {
	return strings.Replace(b.settings(), "  targets:\n", fmt.Sprintf(`  targets:
    cards:
      url: %[1]s
      code_field: code
      keep_request: false
      index_fields: {account: account}
      pending: {status: 202}
      lookup: {url: "%[1]s/lookup?guid={guid}", absent: {status: 404, body_contains: NONE}, found: {status: 200}}
      reversal: {url: "%[1]s/reversals", body: '{"original":"{guid}"}', confirmed: {codes: ["00"]}, after: 1ms}
      timeout: 2s
      max_processing: 1ms
`, b.url), 1)
}

// keyed configures a site for the bank, with these key files. It makes those that it lacks.
func keyed(site *hubtest.Site, b *bank, files ...string) *hubtest.Site {
	return listKeys(site, b.settings(), files...)
}

// payment is the body that pay sends.
func payment(guid string) string { return fmt.Sprintf(`{"pay":%q}`, guid) }

func pay(node *hubtest.Node, guid string, headers ...string) hubtest.Answer {
	return node.App("shop").Do("POST", "/relay/bank/transfers", payment(guid), append(headers, "Idempotency-Key", guid)...)
}

// wantReplay fails unless a resend gets the bank's answer, and the bank has run the GUID once.
func (b *bank) wantReplay(t *testing.T, node *hubtest.Node, guid string) {
	t.Helper()
	got := pay(node, guid)
	if bodies := b.bodies(guid); got.Status != http.StatusOK || !strings.Contains(got.Body, `"guid":"`+guid+`"`) || len(bodies) != 1 || bodies[0] != payment(guid) {
		t.Fatalf("the bank got %q for %s, and its resend got %s", bodies, guid, got)
	}
}

// wantNoLedger fails unless the hub has said that it cannot tell.
func wantNoLedger(t *testing.T, got hubtest.Answer) {
	t.Helper()
	if got.Status != http.StatusServiceUnavailable || got.Header.Get("Waybill-Code") != "E905" {
		t.Fatalf("want 503 and E905, got %s", got)
	}
}

// rotated is what `waybill encryption rotate --json` prints.
type rotated struct {
	Key, File                string
	Finished                 bool
	DataKeys, Rows, Payloads int
}

func rotate(t *testing.T, node *hubtest.Node) rotated {
	t.Helper()
	done := printed[rotated](t, node.Operate("encryption", "rotate", "--json"))
	if !done.Finished {
		t.Fatalf("the rotation has returned unfinished: %+v", done)
	}
	return done
}

func printed[T any](t *testing.T, result hubtest.Result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil || result.ExitCode != 0 {
		t.Fatalf("%v in %s", err, result)
	}
	return value
}

// inDatabase runs the statements for the site's database behind the hub's back.
func inDatabase(t *testing.T, site *hubtest.Site, onSQLite, onPostgres string) {
	t.Helper()
	db := site.Database()
	defer db.Close()
	if site.DatabaseURL != "" {
		onSQLite = onPostgres
	}
	_, err := db.ExecContext(t.Context(), onSQLite)
	check(t, err)
}
