package portal_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/auth/websession"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/api"
	"github.com/waybill/waybill/internal/server/console"
	"github.com/waybill/waybill/internal/server/portal"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/telemetry"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	base = "/hub"
	root = base + "/portal"

	transfer = `{"account":"a","amount":10}`
)

const settings = `
base_path: ` + base + `
log: {requests: true}
scan: {enabled: true, clamd: {address: "127.0.0.1:1"}}
relay: {targets: {bank: {url: %s, timeout: 1m}}}
routes: [{name: transfers, message_type: Transfer, partners: ["*"], target: bank, path: /transfers, reply_type: Result, reply_topic: results}]
%s
`

var intent = audit.Intent{Actor: "on-call", Reason: "a test"}

// hub is a node in this process, on real stores and a real port. Its scanner goes by words in a file.
type hub struct {
	*app.Hub
	t      *testing.T
	config config.Config
	bank   *samplebank.Bank
	door   *api.Server
	url    string
	log    lockedBuffer
	// faulty makes the store fail to list the files that wait, and to end a session.
	faulty atomic.Bool
}

type faultyStore struct {
	store.Store
	faulty *atomic.Bool
}

var errAway = errors.New("the database is away")

func (s faultyStore) MessagesUnconfirmed(ctx context.Context, partner exchange.PartnerID, name string, afterSeq int64, limit int) ([]exchange.Record, error) {
	if s.faulty.Load() {
		return nil, errAway
	}
	return s.Store.MessagesUnconfirmed(ctx, partner, name, afterSeq, limit)
}

func (s faultyStore) WebSessionDelete(ctx context.Context, id websession.ID) error {
	if s.faulty.Load() {
		return errAway
	}
	return s.Store.WebSessionDelete(ctx, id)
}

func newHub(t *testing.T, moreSettings ...string) *hub {
	t.Helper()
	t.Parallel()
	h := &hub{t: t, bank: samplebank.New(samplebank.Options{})}
	backend, dir, log := httptest.NewServer(h.bank), t.TempDir(), slog.New(slog.NewTextHandler(&h.log, nil))
	t.Cleanup(backend.Close)
	file := filepath.Join(dir, "waybill.yaml")
	h.ok(os.WriteFile(file, fmt.Appendf(nil, settings, backend.URL, strings.Join(moreSettings, "\n")), 0o600))
	h.config = must(config.Load(config.Sources{File: file, Data: filepath.Join(dir, "data")}))
	parts := must(app.OpenParts(t.Context(), h.config, log))
	t.Cleanup(func() { parts.Close() })
	parts.Scanner, parts.Store = h, faultyStore{parts.Store, &h.faulty}
	instruments := must(telemetry.New(t.Context(), h.config, log))
	t.Cleanup(func() { instruments.Close() })
	h.Hub = must(app.Assemble(t.Context(), h.config, parts, instruments, log))
	t.Cleanup(func() { h.Ledger.Close(context.Background()) })
	bodies := must(spool.New(filepath.Join(dir, "spool"), h.config.Exchange.SpoolQuota.Bytes()))
	t.Cleanup(func() { bodies.Close() })

	signIn := signin.Service{
		Verifier: must(auth.NewVerifier(h.config, log)), Control: h.Control, Accounts: h.Accounts, Brake: signin.NewBrake(), Watches: new(signin.Watches),
	}
	mailboxes := mailbox.New(mailbox.Options{
		Config: h.config.Exchange, Exchange: h.Exchange, Store: parts.Store, Routes: h.Routes, Watcher: h.Watcher, Spool: bodies, Guard: parts.Guard, Accounts: h.Accounts,
	})
	h.door = api.New(api.Options{
		Config: h.config, Mailboxes: mailboxes, Hub: h.Service, SignIn: signIn, Telemetry: instruments, Metrics: instruments.Handler(), Log: log, RefusalLog: log, RequestLog: log,
		Portal: portal.New(portal.Options{
			Mailboxes: mailboxes, SignIn: signIn, Sessions: websession.New(parts.Store, websession.DefaultLimits),
			BasePath: base, MediaTypes: h.config.Exchange.MediaTypes, Retention: h.config.Exchange.Retention.Std(), Log: log,
		}),
	})
	h.door.Console = console.New(console.Options{Hub: h.Service, Authenticate: h.door.Authenticate, BasePath: base, Log: log})

	var running sync.WaitGroup
	running.Go(func() { chore.Run(t.Context(), log, append(h.Chores, signIn.Chore())...) })
	t.Cleanup(running.Wait)
	h.url = h.listen(api.Everyone)
	return h
}

func (h *hub) listen(audience api.Audience) string {
	server := httptest.NewUnstartedServer(nil)
	server.Config = h.door.HTTPServer(audience)
	server.Start()
	h.t.Cleanup(server.Close)
	return server.URL
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (h *hub) ok(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *hub) Scan(ctx context.Context, payload io.Reader) (exchange.Verdict, error) {
	body, err := io.ReadAll(payload)
	switch {
	case bytes.Contains(body, []byte("virus")):
		return exchange.Verdict{Status: exchange.ThreatsFound, Reason: "Test.Virus"}, err
	case bytes.Contains(body, []byte("endless")):
		<-ctx.Done()
		return exchange.Verdict{}, ctx.Err()
	}
	return exchange.Verdict{Status: exchange.NoThreatsFound}, err
}

// addAccount returns the API key of a new account.
func (h *hub) addAccount(kind auth.Kind, name string, limits account.Limits) string {
	owner := account.Key{Kind: kind, Name: name}
	must(h.Accounts.Add(h.t.Context(), account.Addition{Key: owner, Limits: limits}, intent))
	key, digest := account.NewAPIKey()
	must(h.Accounts.AddCredential(h.t.Context(), owner, account.Credential{Kind: account.APIKey, Digest: digest}, intent))
	return key
}

// clerk signs in to the mailbox of a new partner.
func (h *hub) clerk(partner string, limits account.Limits) *visitor {
	h.t.Helper()
	return h.signIn(h.addAccount(auth.Partner, partner, limits), "")
}

func (h *hub) disable(partner string) {
	must(h.Accounts.Disable(h.t.Context(), account.Key{Kind: auth.Partner, Name: partner}, intent))
}

func (h *hub) token(kind auth.Kind, name string) string {
	return must(auth.Mint(h.config, auth.Grant{Kind: kind, Name: name}))
}

const (
	roleSend    = "waybill_@b2bmessagein_#write"
	roleReceive = "waybill_@b2bmessageout_#read"
)

// tokenFor returns a token with these roles for each partner.
func (h *hub) tokenFor(partners map[string][]string, userRoles ...string) string {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"iss": config.LocalIssuer, "aud": h.config.Auth.Audience, "ctx": "SYS", "sub": "bureau", "exp": time.Now().Add(time.Hour).Unix(),
		"bproles": partners, "userroles": append([]string{}, userRoles...),
	})
	return must(token.SignedString(must(auth.LoadOrCreateKey(h.config.TokenKeyFile()))))
}

// publish returns the id of a new message for a partner.
func (h *hub) publish(partner exchange.PartnerID, name, body string) exchange.MessageID {
	h.t.Helper()
	id := exchange.MessageID(uuid.NewString())
	h.ok(h.Exchange.Put(h.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte(body)), Message: exchange.Message{
		Direction: exchange.Outbound, ID: id, Partner: partner, Type: "Invoice", Topic: "invoices", ContentType: "text/html", FileName: name,
	}}))
	return id
}

// uploads returns what a partner has sent, the latest first.
func (h *hub) uploads(partner exchange.PartnerID) []exchange.Message {
	return must(h.Exchange.Uploads(h.t.Context(), partner, 0, 100))
}

func (h *hub) wantUploads(partner exchange.PartnerID, want int) {
	h.t.Helper()
	if got := h.uploads(partner); len(got) != want {
		h.t.Fatalf("%s has %d messages, want %d: %+v", partner, len(got), want, got)
	}
}

// database opens the hub's database behind its back.
func (h *hub) database() *sql.DB {
	db := must(sql.Open("sqlite", app.Folder(h.config.Data).Database()+"?_pragma=busy_timeout(60000)"))
	h.t.Cleanup(func() { db.Close() })
	return db
}

// awaitLog waits for a line that has all the parts.
func (h *hub) awaitLog(parts ...string) {
	h.t.Helper()
	testenv.Eventually(h.t, fmt.Sprintf("the log has %q", parts), func() bool {
		for line := range strings.Lines(h.log.String()) {
			found := 0
			for _, part := range parts {
				found += min(strings.Count(line, part), 1)
			}
			if found == len(parts) {
				return true
			}
		}
		return false
	})
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
