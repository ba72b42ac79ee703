package admin_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/test/testenv"
)

const settings = `
scan: {enabled: true, clamd: {address: "127.0.0.1:1"}}
relay:
  targets:
    bank: {url: %[1]s, lookup: {url: "%[1]s/transactions/{guid}", absent: {status: 404, body_contains: NO_SUCH_TRANSACTION}}}
`

// samples set a hub up so that an action has work, and return the request for it.
// The test file of a subject may add its own.
var samples = map[job.Action]func(*hub, admin.WithReason) admin.RequestedAction{
	"resolve": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Resolve.With("", &admin.LedgerRequest{Target: "bank", GUID: h.entry(relay.Unknown), MinAge: "0s", WithReason: r})
	},
	"reprocess": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Reprocess.With("", &admin.LedgerRequest{GUID: h.entry(relay.Failed), WithReason: r})
	},
	"purge": func(_ *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Purge.With("", &admin.LedgerRequest{Target: "bank", WithReason: r})
	},
	"settle": func(h *hub, r admin.WithReason) admin.RequestedAction {
		finding := admin.Finding{GUID: h.entry(relay.Unknown), Outcome: "done", Attempt: new(1), Status: 200, Content: admin.ContentOf([]byte("Z\xfc"))}
		return admin.Settle.With("", &admin.SettleRequest{Findings: []admin.Finding{finding}, WithReason: r})
	},
	"cancel": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Cancel.With(h.entry(relay.Failed), &r)
	},
	"pause": func(_ *hub, r admin.WithReason) admin.RequestedAction { return admin.Pause.With("bank", &r) },
	"resume": func(h *hub, r admin.WithReason) admin.RequestedAction {
		h.must(h.Control.Pause(h.t.Context(), "bank", audit.Intent{Actor: "standby"}))
		return admin.Resume.With("bank", &r)
	},
	"rescan":  func(h *hub, r admin.WithReason) admin.RequestedAction { return admin.Rescan.With(h.failedScan(), &r) },
	"release": func(h *hub, r admin.WithReason) admin.RequestedAction { return admin.Release.With(h.failedScan(), &r) },
	"seen":    func(h *hub, r admin.WithReason) admin.RequestedAction { return admin.MarkSeen.With(h.failedScan(), &r) },
	"erase": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Erase.With(h.failedScan(), &admin.EraseRequest{Direction: "inbound", WithReason: r})
	},
	"rescan-span": func(h *hub, r admin.WithReason) admin.RequestedAction {
		h.failedScan()
		return admin.RescanSpan.With("", &admin.RescanRequest{Since: "1h", WithReason: r})
	},
	"retry-sink": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.RetrySink.With("", &admin.SinkRequest{Sink: string(h.parked()[0].Sink), WithReason: r})
	},
	"drop-sink": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.DropSink.With("", &admin.SinkRequest{Sink: string(h.parked()[0].Sink), WithReason: r})
	},
	"park": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.ParkEvent.With("", &admin.ParkRequest{Sink: "orders", Cursor: h.heldUp(), WithReason: r})
	},
	"retry-event": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.RetryParked.With("", &admin.ParkedRequest{Events: h.parked(), WithReason: r})
	},
	"drop-event": func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.DropParked.With("", &admin.ParkedRequest{Events: h.parked(), WithReason: r})
	},
	"revoke": func(_ *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Revoke.With("", &admin.RevokeRequest{Kind: auth.Partner, Name: "acme", WithReason: r})
	},
	"job": func(h *hub, r admin.WithReason) admin.RequestedAction {
		rows := []job.Row{{Subject: h.entry(relay.Failed), Attempt: new(1)}}
		return admin.RunJob.With("", &admin.JobRequest{ID: "a-stored-job", Request: job.Request{Action: "cancel", Rows: rows, Reason: r.Reason}})
	},
}

// sampleSettings has what an action needs in the config of its hub, beside settings.
var sampleSettings = map[job.Action]func(*testing.T) string{}

func forEveryAction(t *testing.T, test func(h *hub, action *admin.Action, sample func(reason string) admin.RequestedAction)) {
	for _, action := range admin.Actions {
		t.Run(string(action.Name), func(t *testing.T) {
			t.Parallel()
			if samples[action.Name] == nil {
				t.Fatal("it has no sample")
			}
			var more string
			if settings := sampleSettings[action.Name]; settings != nil {
				more = settings(t)
			}
			h := newHub(t, more)
			test(h, action, func(reason string) admin.RequestedAction {
				return samples[action.Name](h, admin.WithReason{Reason: reason})
			})
		})
	}
}

func TestAnActionCanBeStoredAndRunLater(t *testing.T) {
	forEveryAction(t, func(h *hub, action *admin.Action, sample func(string) admin.RequestedAction) {
		requested := sample(" ticket 815 ")
		stored, err := json.Marshal(requested)
		h.must(err)
		var later admin.RequestedAction
		h.must(json.Unmarshal(stored, &later))
		if !reflect.DeepEqual(later, requested) {
			h.t.Fatalf("%s came back as %+v", stored, later.Request)
		}
		_, err = h.Do(h.t.Context(), h.principal(auth.Operator), later, problem.Explain)
		h.must(err)
		want := action.Audit
		if action == admin.RunJob.Action {
			want = admin.Cancel.Audit
		}
		if trail := h.trail(); len(trail) != 1 || trail[0].Action != want || trail[0].Reason != "ticket 815" {
			h.t.Errorf("want one entry %s with the reason, got %+v", want, trail)
		}
	})
}

func TestNoActionRunsWithoutTheRoleOrWithABadReason(t *testing.T) {
	needReason := " cancel settle reverse release erase job "
	forEveryAction(t, func(h *hub, action *admin.Action, sample func(string) admin.RequestedAction) {
		for _, kind := range []auth.Kind{auth.Partner, auth.App, auth.Auditor} {
			if _, err := h.Do(h.t.Context(), h.principal(kind), sample("why"), problem.Explain); !errors.Is(err, admin.ErrNotOperator) {
				h.t.Errorf("for a %s: %v", kind, err)
			}
		}
		bad := []string{"a\x00", "Z\xfc", strings.Repeat("x", admin.MaxText+1)}
		if action.NeedsReason || strings.Contains(needReason, " "+string(action.Name)+" ") {
			bad = append(bad, "", " \r\n")
		}
		for _, reason := range bad {
			_, err := h.Do(h.t.Context(), h.principal(auth.Operator), sample(reason), problem.Explain)
			if refusal, ok := errors.AsType[*admin.InvalidError](err); !ok || !strings.HasPrefix(refusal.Cause, "reason") {
				h.t.Errorf("for the reason %.20q: %v", reason, err)
			}
		}
		if trail := h.trail(); len(trail) > 0 {
			h.t.Errorf("it ran: %+v", trail)
		}
	})
}

func TestOnlyAnOperatorOrAnAuditorReads(t *testing.T) {
	h := newHub(t)
	for _, kind := range []auth.Kind{auth.Partner, auth.App} {
		if reader, err := h.Reader(h.principal(kind)); reader != nil || !errors.Is(err, admin.ErrNotOperator) {
			t.Errorf("for a %s: %v", kind, err)
		}
	}
}

func TestAStoredActionThatIsNotUnderstoodDoesNotRun(t *testing.T) {
	h := newHub(t)
	for stored, want := range map[string]string{
		`{"action":"launch","request":{}}`:                                          "no action",
		`{"action":"purge","request":{"caller":"atm"}}`:                             "unknown field",
		`{"action":"job","request":{"id":"12345678","reason":"r","sealed":"AA=="}}`: "no member sealed",
		`{"action":"purge","request":null}`:                                         "request is missing",
		`{"action":"purge","subject":"bank","request":{}}`:                          "no subject",
		`{"action":"seen","subject":"4711","request":{}}`:                           "message id",
		`{"action":"reprocess","request":{"minAge":"10m"}}`:                         "resolve only",
		`{"action":"job","request":{"id":"12345678","rows":[{}]}}`:                  "action must be",
	} {
		var requested admin.RequestedAction
		err := json.Unmarshal([]byte(stored), &requested)
		if err == nil {
			_, err = h.Do(t.Context(), h.principal(auth.Operator), requested, problem.Explain)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", stored, want, err)
		}
	}
	mixed := admin.RequestedAction{Action: "purge", Request: &admin.SinkRequest{Sink: "orders"}}
	if _, err := h.Do(t.Context(), h.principal(auth.Operator), mixed, problem.Explain); err == nil || len(h.trail()) > 0 {
		t.Errorf("with another action's request: %v", err)
	}
}

// countingStore counts the readings of single messages.
type countingStore struct {
	store.Store
	reads atomic.Int32
}

func (s *countingStore) MessageGet(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	s.reads.Add(1)
	return s.Store.MessageGet(ctx, key)
}

func TestAJobReadsEachMessageOnce(t *testing.T) {
	h := newHub(t)
	order := job.Request{Action: admin.MarkSeen.Name, Rows: []job.Row{{Subject: h.failedScan(), ScanStatus: exchange.ScanFailed}}, Reason: "told the partner"}
	counting := &countingStore{Store: h.Store}
	service := &admin.Service{Store: counting, Ledger: h.Ledger, Control: h.Control}
	_, err := service.Do(t.Context(), h.principal(auth.Operator), admin.RunJob.With("", &admin.JobRequest{ID: "mark-as-seen", Request: order}), problem.Explain)
	h.must(err)
	if reads, trail := counting.reads.Load(), h.trail(); reads != 1 || len(trail) != 1 {
		t.Errorf("after %d reads the trail has %+v", reads, trail)
	}
}

// hub has real stores, a scanner that fails on "encrypted", and a sink that
// refuses the type Odd and is held up by the type Fatal.
type hub struct {
	*app.Hub
	t      *testing.T
	config config.Config
	work   func()
	// scan, if set, takes the scanner's place.
	scan atomic.Pointer[func(body string) (exchange.Verdict, error)]
}

func newHub(t *testing.T, moreSettings ...string) *hub {
	h := &hub{t: t}
	bank, dir, log := httptest.NewServer(samplebank.New(samplebank.Options{})), t.TempDir(), slog.New(slog.DiscardHandler)
	t.Cleanup(bank.Close)
	file := filepath.Join(dir, "waybill.yaml")
	h.must(os.WriteFile(file, []byte(fmt.Sprintf(settings, bank.URL)+strings.Join(moreSettings, "\n")), 0o600))
	var err error
	h.config, err = config.Load(config.Sources{File: file, Data: filepath.Join(dir, "data")})
	h.must(err)
	parts, err := app.OpenParts(t.Context(), h.config, log)
	h.must(err)
	t.Cleanup(func() { parts.Close() })
	parts.Scanner, parts.Sinks["orders"] = h, h
	h.Hub, err = app.Assemble(t.Context(), h.config, parts, h, log)
	h.must(err)
	var running sync.WaitGroup
	h.work = sync.OnceFunc(func() { running.Go(func() { chore.Run(t.Context(), log, h.Chores...) }) })
	t.Cleanup(func() {
		running.Wait()
		defer h.StopJobs(t.Context())()
		h.Ledger.Close(context.Background())
	})
	return h
}

func (h *hub) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (*hub) Duplicate(exchange.PartnerID)             {}
func (*hub) Stored(exchange.Direction, exchange.Door) {}
func (*hub) Judged(string, time.Duration)             {}

func (h *hub) Scan(_ context.Context, payload io.Reader) (exchange.Verdict, error) {
	body, err := io.ReadAll(payload)
	if scan := h.scan.Load(); scan != nil && err == nil {
		return (*scan)(string(body))
	}
	if bytes.Contains(body, []byte("encrypted")) {
		return exchange.Verdict{Status: exchange.ScanFailed}, err
	}
	return exchange.Verdict{Status: exchange.NoThreatsFound}, err
}

func (*hub) Deliver(_ context.Context, events []wire.Event) (int, error) {
	for i, e := range events {
		switch e.MessageType {
		case "Fatal":
			return i, errors.New("it answered 500")
		case "Odd":
			return i, &outbox.Refusal{Reason: "no use for it"}
		}
	}
	return len(events), nil
}

func (h *hub) principal(kind auth.Kind) *auth.Principal { return h.principalNamed(kind, "on-call") }

func (h *hub) principalNamed(kind auth.Kind, name string) *auth.Principal {
	token, err := auth.Mint(h.config, auth.Grant{Kind: kind, Name: name})
	h.must(err)
	verifier, err := auth.NewVerifier(h.config, slog.New(slog.DiscardHandler))
	h.must(err)
	principal, err := verifier.Verify(h.t.Context(), token)
	h.must(err)
	return principal
}

// await returns when the hub's background work has brought about what is named.
func (h *hub) await(what string, reached func(admin.Overview) bool) (overview admin.Overview) {
	h.work()
	reader, err := h.Reader(h.principal(auth.Operator))
	h.must(err)
	testenv.Eventually(h.t, what, func() bool {
		overview, err = reader.Overview(h.t.Context())
		return err == nil && reached(overview)
	})
	return overview
}

// trail returns what the principals of these tests have done.
func (h *hub) trail() (own []audit.Entry) {
	trail, err := h.Store.AuditList(h.t.Context(), audit.Filter{Limit: 100})
	h.must(err)
	for _, entry := range trail {
		if entry.Actor == "on-call" {
			own = append(own, entry)
		}
	}
	return own
}

func (h *hub) entry(state relay.State, changes ...func(*relay.Entry)) string {
	entry := relay.Entry{
		GUID: relay.GUID(uuid.NewString()), Target: "bank", Caller: "mobile", State: state, Code: relay.CodeUnknown, Attempts: 1,
		Request: relay.Request{Method: "POST", Path: "/transfers", Body: []byte(`{"account":"a","amount":10}`)},
	}
	for _, change := range changes {
		change(&entry)
	}
	_, _, err := h.Store.EntryInsert(h.t.Context(), entry, relay.Window{Timeout: time.Microsecond})
	h.must(err)
	return string(entry.GUID)
}

func (h *hub) upload(messageType, body string) string {
	id := uuid.NewString()
	h.must(h.Exchange.Put(h.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte(body)), Message: exchange.Message{
		Direction: exchange.Inbound, ID: exchange.MessageID(id), Partner: "acme", Type: messageType, ContentType: "text/plain",
	}}))
	return id
}

func (h *hub) failedScan() string {
	id := h.upload("Order", "encrypted")
	h.await("the scan has failed", func(o admin.Overview) bool {
		return len(o.FailedScans.Items) > 0 && string(o.FailedScans.Items[0].ID) == id
	})
	return id
}

func (h *hub) parked() []outbox.ParkedRef {
	h.upload("Odd", "text")
	first := h.await("an event is parked", func(o admin.Overview) bool { return len(o.Parked.Items) > 0 }).Parked.Items[0]
	return []outbox.ParkedRef{{Sink: first.Sink, Cursor: first.Event.Cursor}}
}

func (h *hub) heldUp() wire.Cursor {
	h.upload("Fatal", "text")
	return h.await("the sink is held up", func(o admin.Overview) bool { return len(o.Sinks) > 0 && o.Sinks[0].HeldBy != nil }).Sinks[0].HeldBy.Cursor
}
