package console_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/api"
	"github.com/waybill/waybill/internal/server/console"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	root   = "/hub/console"
	markup = `<script>alert("x")</script>`
)

const settings = `
scan: {enabled: true, clamd: {address: "127.0.0.1:1"}}
relay:
  targets:
    bank:
      url: %[1]s
      timeout: 1m
      lookup: {url: "%[1]s/transactions/{guid}", absent: {status: 404, body_contains: NO_SUCH_TRANSACTION}}
    cards: {url: %[1]s, timeout: 1m}
    coded: {url: %[1]s, code_field: code, approved: {codes: ["0000"]}}
    nightly: {url: %[1]s, reprocess_every: 1h, max_attempts: 2}
    %[2]s
routes:
  - {name: transfers, message_type: Transfer, partners: ["*"], target: cards, path: /transfers, reply_type: Result, reply_topic: results}
`

// hub is a console on real stores. Its background work runs only after work().
type hub struct {
	*app.Hub
	t       *testing.T
	config  config.Config
	bank    *samplebank.Bank
	options console.Options
	handler http.Handler
	standby *auth.Principal
	reader  *admin.Reader
	// mended makes the scanner pass, and the sink take, what they refused before.
	mended atomic.Bool
}

func newHub(t *testing.T, moreTargets ...string) *hub {
	t.Helper()
	t.Parallel()
	h := &hub{t: t, bank: samplebank.New(samplebank.Options{})}
	backend, dir, log := httptest.NewServer(h.bank), t.TempDir(), slog.New(slog.DiscardHandler)
	t.Cleanup(backend.Close)
	file := filepath.Join(dir, "waybill.yaml")
	h.must(os.WriteFile(file, fmt.Appendf(nil, settings, backend.URL, strings.Join(moreTargets, "\n    ")), 0o600))
	var err error
	h.config, err = config.Load(config.Sources{File: file, Data: filepath.Join(dir, "data")})
	h.must(err)
	parts, err := app.OpenParts(t.Context(), h.config, log)
	h.must(err)
	t.Cleanup(func() { parts.Close() })
	parts.Scanner, parts.Sinks["orders"] = h, h
	h.Hub, err = app.Assemble(t.Context(), h.config, parts, h, log)
	h.must(err)
	t.Cleanup(func() {
		defer h.StopJobs(t.Context())()
		h.Ledger.Close(context.Background())
	})
	verifier, err := auth.NewVerifier(h.config, log)
	h.must(err)
	server := api.Server{Options: api.Options{SignIn: signin.Service{Verifier: verifier, Control: h.Control}}}
	h.options = console.Options{Hub: h.Service, Authenticate: server.Authenticate, BasePath: "/hub", Log: log}
	h.handler = console.New(h.options)
	h.standby, err = verifier.Verify(t.Context(), h.token(auth.Operator, "standby"))
	h.must(err)
	h.reader, err = h.Reader(h.standby)
	h.must(err)
	return h
}

func (h *hub) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *hub) work() {
	var running sync.WaitGroup
	running.Go(func() { chore.Run(h.t.Context(), h.options.Log, h.Chores...) })
	h.t.Cleanup(running.Wait)
}

func (*hub) Duplicate(exchange.PartnerID)             {}
func (*hub) Stored(exchange.Direction, exchange.Door) {}
func (*hub) Judged(string, time.Duration)             {}

func (h *hub) Scan(_ context.Context, payload io.Reader) (exchange.Verdict, error) {
	body, err := io.ReadAll(payload)
	switch {
	case bytes.Contains(body, []byte("virus")):
		return exchange.Verdict{Status: exchange.ThreatsFound, Reason: "Test.Virus"}, err
	case bytes.Contains(body, []byte("encrypted")) && !h.mended.Load():
		return exchange.Verdict{Status: exchange.ScanFailed, Reason: "it is encrypted"}, err
	}
	return exchange.Verdict{Status: exchange.NoThreatsFound}, err
}

func (h *hub) Deliver(_ context.Context, events []wire.Event) (int, error) {
	for i, e := range events {
		if e.MessageType == "Fatal" {
			return i, errors.New("it answered 500")
		}
		if (e.MessageType == "Odd" || e.GUID == "odd") && !h.mended.Load() {
			return i, &outbox.Refusal{Reason: "no use for " + markup}
		}
	}
	return len(events), nil
}

// entry writes a ledger row whose wait for the backend has passed, unless a change extends it.
func (h *hub) entry(guid string, target relay.TargetName, state relay.State, changes ...func(*relay.Entry, *relay.Window)) {
	h.t.Helper()
	window := relay.Window{Timeout: time.Microsecond}
	entry := relay.Entry{
		GUID: relay.GUID(guid), Target: target, Caller: "mobile", State: state, Code: relay.CodeUnknown, Reason: "the connection broke", Attempts: 1,
		Request: relay.Request{Method: "POST", Path: "/transfers", Body: []byte(`{"account":"a","amount":10}`)},
	}
	for _, change := range changes {
		change(&entry, &window)
	}
	_, _, err := h.Store.EntryInsert(h.t.Context(), entry, window)
	h.must(err)
}

// upload returns the id of a partner's message, once that has its verdict.
func (h *hub) upload(partner, messageType, body string) string {
	h.t.Helper()
	id := uuid.NewString()
	h.must(h.Exchange.Put(h.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte(body)), Message: exchange.Message{
		Direction: exchange.Inbound, ID: exchange.MessageID(id), Partner: exchange.PartnerID(partner), Type: messageType, ContentType: "text/plain",
	}}))
	testenv.Eventually(h.t, "the message is scanned", func() bool { return h.detail(id).Inbound.ScanStatus != exchange.ScanPending })
	return id
}

func (h *hub) detail(id string) admin.ItemDetail {
	h.t.Helper()
	detail, err := h.reader.Item(h.t.Context(), id)
	h.must(err)
	return detail
}

func (h *hub) overview() admin.Overview {
	h.t.Helper()
	overview, err := h.reader.Overview(h.t.Context())
	h.must(err)
	return overview
}

func (h *hub) trail(subject string) []audit.Entry {
	h.t.Helper()
	trail, err := h.reader.Audit(h.t.Context(), admin.AuditQuery{Subject: subject})
	h.must(err)
	return trail.Entries
}

func (h *hub) token(kind auth.Kind, name string) string {
	h.t.Helper()
	token, err := auth.Mint(h.config, auth.Grant{Kind: kind, Name: name})
	h.must(err)
	return token
}

// visitor keeps cookies as a browser does, and follows no redirect by itself.
type visitor struct {
	*hub
	cookies   map[string]*http.Cookie
	formToken string
}

func (h *hub) stranger() *visitor { return &visitor{hub: h, cookies: map[string]*http.Cookie{}} }

func (h *hub) signIn(name string) *visitor {
	h.t.Helper()
	v := h.stranger()
	v.post("/signin", url.Values{"token": {h.token(auth.Operator, name)}}).want(303)
	v.formToken = v.get("/search").want(200).find(`name="form_token" value="([^"]+)"`)
	return v
}

type answer struct {
	*visitor
	status int
	header http.Header
	body   string
}

func (v *visitor) do(method, path string, form url.Values, headers ...string) answer {
	r := httptest.NewRequest(method, root+strings.TrimPrefix(path, root), strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	for _, cookie := range v.cookies {
		r.AddCookie(cookie)
	}
	w := httptest.NewRecorder()
	v.handler.ServeHTTP(w, r)
	for _, cookie := range w.Result().Cookies() {
		if v.cookies[cookie.Name] = cookie; cookie.MaxAge < 0 {
			delete(v.cookies, cookie.Name)
		}
	}
	return answer{v, w.Code, w.Header(), w.Body.String()}
}

func (v *visitor) get(path string) answer { return v.do("GET", path, nil) }

func (v *visitor) item(id string) answer { return v.get("/item?id=" + url.QueryEscape(id)) }

func (v *visitor) post(path string, form url.Values, headers ...string) answer {
	return v.do("POST", path, form, headers...)
}

// submit posts a form of this session. Fields are names and values in turn.
func (v *visitor) submit(path string, fields ...string) answer {
	form := url.Values{"form_token": {v.formToken}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.post(path, form)
}

func (a answer) want(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("status %d, want %d: %s %s", a.status, status, a.header.Get("Location"), a.text())
	}
	return a
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(a.body, " "))), " ")
}

// says wants these words as text, in this order.
func (a answer) says(phrases ...string) answer {
	a.t.Helper()
	rest, found := a.text(), false
	for _, phrase := range phrases {
		if _, rest, found = strings.Cut(rest, phrase); !found {
			a.t.Fatalf("%q is missing, or out of order, in: %s", phrase, a.text())
		}
	}
	return a
}

func (a answer) lacks(phrase string) answer {
	a.t.Helper()
	if strings.Contains(a.text(), phrase) {
		a.t.Fatalf("%q is in: %s", phrase, a.text())
	}
	return a
}

func (a answer) find(pattern string) string {
	a.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		a.t.Fatalf("nothing matches %s in: %s", pattern, a.body)
	}
	return html.UnescapeString(match[1])
}

func (a answer) click(label string) answer {
	a.t.Helper()
	return a.get(a.find(`href="([^"#]+)[^"]*"[^>]*>` + regexp.QuoteMeta(label) + `</a>`)).want(200)
}

// confirm sends the form of an action's page.
func (a answer) confirm(fields ...string) answer {
	a.t.Helper()
	if strings.Contains(a.body, `name="rows"`) {
		fields = append(fields, "rows", a.find(`name="rows" value="([^"]*)"`))
	}
	if strings.Contains(a.body, `name="paused_at"`) {
		fields = append(fields, "paused_at", a.find(`name="paused_at" value="([^"]*)"`))
	}
	return a.submit(a.find(`class="card dialog" method="post" action="([^"]+)"`), fields...)
}

func (a answer) follow() answer {
	a.t.Helper()
	return a.get(a.location()).want(200)
}

// location is where a redirect leads, as the server is then asked for it.
func (a answer) location() string {
	a.t.Helper()
	to, _, _ := strings.Cut(a.want(303).header.Get("Location"), "#")
	return to
}
