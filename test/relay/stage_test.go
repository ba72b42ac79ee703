package relay_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// Keys of a target, as members of a YAML map. BANK stands for its bank's URL.
const (
	// patient never times out, however busy the machine is.
	patient = `timeout: 90s, `
	// hasty reaches resolve_after within two seconds.
	hasty        = `timeout: 1s, max_processing: 1s, `
	lookupKeys   = `url: "BANK/lookup/{guid}", absent: {status: 404, body_contains: NO_SUCH_TRANSACTION}`
	lookup       = `lookup: {every: 100ms, ` + lookupKeys + `}, `
	manualLookup = `lookup: {every: 1h, ` + lookupKeys + `}, `
	throttles    = `not_executed: {status: 429}, `
)

const transfer = `{"amount":100}`

// scene is a test that has a target and a bank to itself. The target also has a
// route, which takes acme's messages of the type that is the target's name.
type scene struct {
	name, keys string
	play       func(*stage)
}

// stage is what a scene works with.
type stage struct {
	*testing.T
	node       *hubtest.Node
	bank       *bank
	target     string
	app, admin *hubtest.Client
}

// onBoth plays the scenes at once, on one node of each stack.
func onBoth(t *testing.T, scenes ...scene) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) { play(t, site, "", scenes...) })
}

func play(t *testing.T, site *hubtest.Site, config string, scenes ...scene) {
	keys := make([]string, len(scenes))
	for i := range scenes {
		keys[i] = scenes[i].keys
	}
	done := make(chan struct{})
	for i, s := range setUp(t, site, config, keys...) {
		// Not t.Parallel, whose limit would make the scenes wait for each other's timers.
		go func() {
			defer func() { done <- struct{}{} }()
			t.Run(scenes[i].name, func(t *testing.T) {
				s.T, s.app, s.admin = t, s.app.In(t), s.admin.In(t)
				scenes[i].play(s)
			})
		}()
	}
	for range scenes {
		<-done
	}
}

// setUp starts a node with one target, bank and route for each set of keys.
func setUp(t *testing.T, site *hubtest.Site, config string, keys ...string) []*stage {
	stages := make([]*stage, len(keys))
	targets, routes := "relay:\n  targets:\n", "routes:\n"
	for i := range keys {
		s := &stage{T: t, bank: startBank(t), target: fmt.Sprint("bank", i)}
		targets += fmt.Sprintf("    %s: {%s url: %q}\n", s.target, strings.ReplaceAll(keys[i], "BANK/", s.bank.url+"/"), s.bank.url)
		routes += fmt.Sprintf("  - {message_type: %s, partners: [acme], target: %[1]s, path: /transfers, reply_type: Result}\n", s.target)
		stages[i] = s
	}
	node := site.Configure("%s\n%s%s", config, targets, routes).Start()
	for _, s := range stages {
		s.node, s.app, s.admin = node, node.App("mobile"), node.Admin()
	}
	return stages
}

// guid returns a new GUID whose calls the bank treats in these ways.
func (s *stage) guid(replies ...reply) string { return s.bank.script(hubtest.NewID(), replies...) }

func (s *stage) path() string { return "/relay/" + s.target + "/transfers" }

func (s *stage) send(guid string, headers ...string) hubtest.Answer {
	s.Helper()
	return s.sendBody(guid, transfer, headers...)
}

func (s *stage) sendBody(guid, body string, headers ...string) hubtest.Answer {
	s.Helper()
	return s.app.Do("POST", s.path(), body, append([]string{"Idempotency-Key", guid, "Content-Type", "application/json"}, headers...)...)
}

func (s *stage) sendAsync(guid string) hubtest.Answer {
	s.Helper()
	return s.send(guid, "Prefer", "respond-async")
}

// sendAside sends in the background. The answer is the zero value if the
// connection broke.
func (s *stage) sendAside(guid string) <-chan hubtest.Answer {
	answered := make(chan hubtest.Answer, 1)
	go func() {
		answer, _ := s.app.Try("POST", s.path(), transfer, "Idempotency-Key", guid)
		answered <- answer
	}()
	return answered
}

// deliver sends until the bank has seen one more call. On a busy machine a
// hasty target's time can run out before anything is sent.
func (s *stage) deliver(guid string) (answer hubtest.Answer) {
	s.Helper()
	before := len(s.bank.callsOf(guid))
	s.until("the bank is called", func() bool {
		answer = s.send(guid)
		return len(s.bank.callsOf(guid)) > before
	})
	return answer
}

// unknown returns a GUID whose first attempt has ended in this way, and is UNKNOWN.
func (s *stage) unknown(first reply, later ...reply) string {
	s.Helper()
	guid := s.guid(append([]reply{first}, later...)...)
	s.want(s.deliver(guid), "504 UNKNOWN E901")
	return guid
}

// failed returns a GUID that is FAILED after one attempt, at a target that throttles.
func (s *stage) failed(later ...reply) string {
	s.Helper()
	guid := s.guid(append([]reply{throttled}, later...)...)
	s.want(s.send(guid), "503 FAILED E902")
	return guid
}

// insist sends as a good caller does, until the GUID is DONE.
func (s *stage) insist(guid string) (answer hubtest.Answer) {
	s.Helper()
	s.until("a resend is answered DONE", func() bool {
		answer = s.send(guid)
		return answer.Header.Get("Waybill-State") == "DONE"
	})
	return answer
}

// until is testenv.Eventually at a pace that leaves the hub some CPU.
func (s *stage) until(what string, done func() bool) {
	s.Helper()
	testenv.Eventually(s, what, func() bool {
		if done() {
			return true
		}
		time.Sleep(100 * time.Millisecond)
		return false
	})
}

func standing(a hubtest.Answer) string {
	return strings.Join(strings.Fields(fmt.Sprint(a.Status, " ", a.Header.Get("Waybill-State"), " ", a.Header.Get("Waybill-Code"))), " ")
}

// want checks an answer's status, state and code, as in "503 FAILED E902".
func (s *stage) want(a hubtest.Answer, want string) hubtest.Answer {
	s.Helper()
	if got := standing(a); got != want {
		s.Fatalf("got %s, want %s: %.600s", got, want, a.Body)
	}
	return a
}

func (s *stage) wantHeader(a hubtest.Answer, name, want string) {
	s.Helper()
	if got := strings.Join(a.Header.Values(name), "|"); got != want {
		s.Errorf("%s is %q, want %q", name, got, want)
	}
}

func (s *stage) wantText(got, part string) {
	s.Helper()
	if !strings.Contains(got, part) {
		s.Errorf("%q is missing from %.2000s", part, got)
	}
}

func (s *stage) wantBank(guid string, calls, executions int) {
	s.Helper()
	if gotCalls, got := len(s.bank.callsOf(guid)), s.bank.executions(guid); gotCalls != calls || got != executions {
		s.Fatalf("the bank saw %d calls and executed %d, want %d and %d", gotCalls, got, calls, executions)
	}
}

func (s *stage) awaitCall(guid string) {
	s.Helper()
	s.until("the bank is called", func() bool { return len(s.bank.callsOf(guid)) > 0 })
}

type transaction struct {
	GUID, State, Code, Reason, SettledBy, Caller, Reply string
	Attempts                                            int
	WillRetry                                           bool
	CreatedAt, UpdatedAt, SentAt, ResolveAfter          time.Time
	Request                                             struct{ Body string }
}

func transactionPath(guid string) string { return "/api/admin/v1/transactions/" + url.PathEscape(guid) }

// row returns what operators see of a GUID: the zero value if there is nothing.
func (s *stage) row(guid string) transaction {
	s.Helper()
	answer := s.admin.Get(transactionPath(guid))
	if answer.Status == 404 {
		return transaction{}
	}
	return hubtest.JSON[transaction](answer.Want(200))
}

func (s *stage) await(guid, state string) (row transaction) {
	s.Helper()
	s.until(guid+" is "+state, func() bool {
		row = s.row(guid)
		return row.State == state
	})
	return row
}

func (s *stage) wantState(guid, want string) transaction {
	s.Helper()
	row := s.row(guid)
	if row.State != want {
		s.Fatalf("want %s, got %+v", want, row)
	}
	return row
}

func (s *stage) awaitResolveAfter(guid string) {
	s.Helper()
	time.Sleep(time.Until(s.row(guid).ResolveAfter) + 10*time.Millisecond)
}

func (s *stage) pause() {
	s.Helper()
	s.admin.Do("POST", "/api/admin/v1/targets/"+s.target+"/pause", "").Want(200)
}

func (s *stage) resume() {
	s.Helper()
	s.admin.Do("POST", "/api/admin/v1/targets/"+s.target+"/resume", "").Want(200)
}

// operate runs an operator's command that must succeed, and returns its output.
func (s *stage) operate(args ...string) string {
	s.Helper()
	result := s.node.Operate(args...)
	if result.ExitCode != 0 {
		s.Fatalf("waybill %s: %s", strings.Join(args, " "), result)
	}
	return result.Stdout
}

// refused runs an operator's command that must fail and name the cause.
func (s *stage) refused(cause string, args ...string) {
	s.Helper()
	if result := s.node.Operate(args...); result.ExitCode == 0 || !strings.Contains(result.String(), cause) {
		s.Fatalf("waybill %s: want a refusal with %q, got %s", strings.Join(args, " "), cause, result)
	}
}

type auditEntry struct{ Actor, Action, Subject, Reason string }

// wantAudit checks the latest line of the trail about a subject.
func (s *stage) wantAudit(subject, action, reason string) {
	s.Helper()
	trail := hubtest.JSON[struct{ Entries []auditEntry }](s.admin.Get("/api/admin/v1/audit?subject=" + url.QueryEscape(subject)).Want(200))
	if want := (auditEntry{hubtest.Operator, action, subject, reason}); len(trail.Entries) == 0 || trail.Entries[0] != want {
		s.Errorf("the trail holds %+v, want %+v", trail.Entries, want)
	}
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.600s", err, text)
	}
	return value
}
