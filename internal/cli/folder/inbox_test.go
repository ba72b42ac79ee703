package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/testenv"
)

// mailroom is a receiving folder, and a hub that has each message both in its feed and in a partner's list.
type mailroom struct {
	t             *testing.T
	dir, stateDir string
	hub           *client.Client

	mu sync.Mutex
	journal
	events   []wire.Event
	messages map[wire.MessageID]*mail
	// down refuses everything.
	down bool
}

type mail struct {
	id            wire.MessageID
	name, content string
	confirmed     bool
	// status and code, if set, refuse its download.
	status int
	code   wire.ProblemCode
}

func newMailroom(t *testing.T) *mailroom {
	m := &mailroom{t: t, dir: filepath.Join(t.TempDir(), "in"), messages: map[wire.MessageID]*mail{}}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	var err error
	m.hub, err = client.New(client.Options{URL: server.URL, Token: "t", Retries: -1})
	must(t, err)
	return m
}

func (m *mailroom) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *mailroom) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch last := path.Base(r.URL.Path); {
	case m.down:
		refuse(w, http.StatusServiceUnavailable, wire.ProblemUnavailable)
	case last == "events":
		after, _ := wire.ParseCursor(r.FormValue("after"))
		if int(after) > len(m.events) {
			refuse(w, http.StatusNotFound, wire.ProblemUnknownCursor)
			return
		}
		_ = json.NewEncoder(w).Encode(wire.Feed{Events: m.events[after:], Next: new(wire.Cursor(len(m.events)))})
	case last == "messages":
		var list struct{ Messages []wire.ListedMessage }
		for _, e := range m.events {
			if string(e.MessageID) == r.FormValue("lastMessageId") {
				list.Messages = nil
			} else if !m.messages[e.MessageID].confirmed || r.FormValue("acked") == "" {
				list.Messages = append(list.Messages, wire.ListedMessage{MessageID: e.MessageID, FileName: e.FileName})
			}
		}
		_ = json.NewEncoder(w).Encode(list)
	case last == "ack":
		m.messages[wire.MessageID(path.Base(path.Dir(r.URL.Path)))].confirmed = true
		w.WriteHeader(http.StatusNoContent)
	case m.messages[wire.MessageID(last)].status != 0:
		refuse(w, m.messages[wire.MessageID(last)].status, m.messages[wire.MessageID(last)].code)
	default:
		io.WriteString(w, m.messages[wire.MessageID(last)].content)
	}
}

// post stores a clean message, whose type is its name's extension.
func (m *mailroom) post(name, content string) *mail {
	message := &mail{id: client.NewMessageID(), name: name, content: content}
	m.announce(message, wire.ScanNoThreatsFound, 0)
	return message
}

func (m *mailroom) announce(message *mail, status wire.ScanStatus, later time.Duration) {
	m.locked(func() {
		if m.messages[message.id] = message; status == wire.ScanThreatsFound {
			message.status, message.code = http.StatusForbidden, wire.ProblemBlocked
		}
		m.events = append(m.events, wire.Event{MessageID: message.id, FileName: message.name, MessageType: path.Ext(message.name), ScanStatus: status, Time: time.Now().Add(later)})
	})
}

func (m *mailroom) refuses(message *mail, status int, code wire.ProblemCode) {
	m.locked(func() { message.status, message.code = status, code })
}

func (m *mailroom) inbox() *Inbox {
	report := func(r Report) { m.locked(func() { m.add(r) }) }
	return &Inbox{Service: Service{Report: report, Reconnect: func() error { return nil }, pace: patient}, Dir: m.dir, StateDir: m.stateDir, Hub: func() *client.Client { return m.hub }}
}

// receiver is Collect or Poll.
type receiver func(context.Context, *Inbox) error

func collect(ctx context.Context, in *Inbox) error { return in.Collect(ctx, "") }

func poll(ctx context.Context, in *Inbox) error {
	return in.Poll(ctx, client.ListQuery{}, func() (string, error) { return "acme", nil })
}

func forBoth(t *testing.T, test func(t *testing.T, receive receiver)) {
	t.Parallel()
	for name, receive := range map[string]receiver{"collect": collect, "poll": poll} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, receive)
		})
	}
}

// runs wants a run to succeed with these reports.
func (m *mailroom) runs(receive receiver, reports string) {
	m.t.Helper()
	must(m.t, receive(m.t.Context(), m.inbox()))
	equal(m.t, "the reports", m.take(), reports)
}

// follow starts a service, which must end well with the test.
func (m *mailroom) follow(receive receiver) {
	in, ended := m.inbox(), make(chan error)
	in.Follow, in.pace = true, eager
	go func() { ended <- receive(m.t.Context(), in) }()
	m.t.Cleanup(func() { must(m.t, <-ended) })
}

// await waits for the next reports.
func (m *mailroom) await(reports string) {
	m.t.Helper()
	testenv.Eventually(m.t, reports, func() (enough bool) {
		m.locked(func() { enough = len(m.journal) > strings.Count(reports, ",") })
		return enough
	})
	m.locked(func() { equal(m.t, "the reports", m.take(), reports) })
}

// consume takes all files away, and returns their contents.
func (m *mailroom) consume() []string {
	found := filesIn(m.t, m.dir)
	for name := range found {
		must(m.t, os.Remove(filepath.Join(m.dir, name)))
	}
	return slices.Collect(maps.Values(found))
}

func TestAnInboxCrashesAtEachStep(t *testing.T) {
	forBoth(t, func(t *testing.T, receive receiver) {
		atEachStep(t, 20, func(step int) bool {
			m := newMailroom(t)
			m.post("a.csv", "1")
			m.post("a.csv", "2")
			in := m.inbox()
			crashed := crashesAt(step, &in.state, func() { must(t, receive(t.Context(), in)) })
			consumed := m.consume()
			must(t, receive(t.Context(), m.inbox()))
			equal(t, "what the consumer got", slices.Sorted(slices.Values(append(consumed, m.consume()...))), "[1 2]")
			holds(t, in.partsDir(), nil)
			told := map[wire.MessageID]bool{}
			for _, r := range m.journal {
				told[r.ID] = r.Kind == Saved
			}
			for id, message := range m.messages {
				_, polled := in.source.(*list)
				equal(t, "told, confirmed", []bool{told[id], message.confirmed}, fmt.Sprint([]bool{true, polled}))
			}
			return crashed
		})
	})
}

func TestNoCrashLeavesAnInfectedFile(t *testing.T) {
	t.Parallel()
	for _, crashInTakingBack := range []bool{false, true} {
		atEachStep(t, 6, func(step int) bool {
			m := newMailroom(t)
			message := m.post("a.csv", "1")
			if crashInTakingBack {
				m.runs(collect, "saved a.csv")
				m.announce(message, wire.ScanThreatsFound, 0)
			}
			in := m.inbox()
			crashed := crashesAt(step, &in.state, func() { must(t, collect(t.Context(), in)) })
			m.announce(message, wire.ScanThreatsFound, 0)
			must(t, collect(t.Context(), m.inbox()))
			holds(t, m.dir, nil)
			holds(t, in.partsDir(), nil)
			return crashed
		})
	}
}

func TestOnlyTheInfectedFileIsTakenBack(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	all := []*mail{m.post("there", "1"), m.post("taken", "2"), m.post("edited", "3"), m.post("daily", "4")}
	m.runs(collect, "saved there, saved taken, saved edited, saved daily")
	must(t, errors.Join(os.Remove(filepath.Join(m.dir, "taken")), os.Remove(filepath.Join(m.dir, "daily")), os.WriteFile(filepath.Join(m.dir, "edited"), []byte("x"), 0o644)))
	m.post("daily", "4")
	for _, message := range append(all, m.post("unseen", "5")) {
		m.announce(message, wire.ScanThreatsFound, 0)
	}
	m.runs(collect, "saved daily, threat unseen, takenBack there, tooLate taken, tooLate edited, tooLate daily")
	holds(t, m.dir, files{"edited": "x", "daily": "4"})
}

func TestAnIDThatComesAgain(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	rent := m.post("rent.csv", "1200")
	m.runs(collect, "saved rent.csv")
	m.consume()
	m.announce(rent, wire.ScanNoThreatsFound, 0)
	m.announce(rent, wire.ScanNoThreatsFound, time.Hour)
	m.runs(collect, "")
	m.announce(rent, wire.ScanNoThreatsFound, 30*24*time.Hour)
	m.runs(collect, "repeated rent.csv, saved rent.csv")
	m.consume()
	m.announce(&mail{id: rent.id, name: "rent.csv", content: "1300"}, wire.ScanNoThreatsFound, 30*24*time.Hour+time.Hour)
	m.runs(collect, "saved rent.csv")
	holds(t, m.dir, files{"rent.csv": "1300"})
}

func TestPollingWhatIsConfirmedSavesNothingTwice(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	message := m.post("a.csv", "1")
	m.runs(poll, "saved a.csv")
	m.runs(func(ctx context.Context, in *Inbox) error {
		return in.Poll(ctx, client.ListQuery{Partner: "acme", IncludeConfirmed: true}, nil)
	}, "")
	m.locked(func() { message.confirmed = false }) // as after the hub's restore
	m.runs(poll, "")
	equal(t, "confirmed again", message.confirmed, "true")
}

func TestEachTypeHasItsCursor(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	m.post("a.csv", "1")
	xml := m.post("b.xml", "2")
	only := func(kind string) receiver {
		return func(ctx context.Context, in *Inbox) error { return in.Collect(ctx, kind) }
	}
	m.runs(only(".xml"), "saved b.xml")
	m.runs(collect, "saved a.csv")
	m.announce(m.post("c.xml", "3"), wire.ScanThreatsFound, 0)
	m.announce(xml, wire.ScanThreatsFound, 0)
	m.runs(only(".csv"), "takenBack b.xml")
}

func TestAFeedThatWentBackIsReadAgain(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	m.post("a", "1")
	m.post("b", "2")
	m.post("c", "3")
	m.runs(collect, "saved a, saved b, saved c")
	m.locked(func() { m.events = m.events[:1] })
	m.post("d", "4")
	m.runs(collect, "resumed, saved d")
}

func TestAFailedScanIsCollectedOnceItIsReleased(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	message := &mail{id: client.NewMessageID(), name: "a.zip", content: "1"}
	m.announce(message, wire.ScanFailed, 0)
	m.runs(collect, "skipped a.zip")
	m.announce(message, wire.ScanNotScanned, 0)
	m.runs(collect, "saved a.zip")
}

func TestMessagesThatCannotBeFetchedHoldUpNoOther(t *testing.T) {
	forBoth(t, func(t *testing.T, receive receiver) {
		m := newMailroom(t)
		m.refuses(m.post("erased", ""), 410, wire.ProblemGone)
		m.refuses(m.post("expired", ""), 404, wire.ProblemNotFound)
		m.runs(receive, "skipped erased, skipped expired")

		damaged, blocked := m.post("damaged", "1"), m.post("blocked", "2")
		m.refuses(damaged, 500, wire.ProblemPayloadAltered)
		m.refuses(blocked, 502, "")
		hidden := m.post("hidden", "4")
		m.post("good", "3")
		m.refuses(hidden, 403, wire.ProblemForbidden)
		equal(t, "the error", receive(t.Context(), m.inbox()), "3 messages could not be collected; the next run tries again")
		equal(t, "the reports", m.take(), "postponed damaged, postponed blocked, postponed hidden, saved good")

		m.refuses(damaged, 0, "")
		m.refuses(blocked, 0, "")
		m.refuses(hidden, 0, "")
		m.runs(receive, "saved damaged, saved blocked, saved hidden")
	})
}

func TestARunEndsIfTheHubServesNoPayloadAtAll(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		m.refuses(m.post(name, name), 503, wire.ProblemUnavailable)
	}
	equal(t, "the error is transient", client.IsTransient(collect(t.Context(), m.inbox())), "true")
	equal(t, "the reports", m.take(), "postponed a, postponed b, postponed c")
	for _, message := range m.messages {
		m.refuses(message, 0, "")
	}
	m.runs(collect, "saved a, saved b, saved c, saved d")
}

func TestFollowingOutlastsTheHubAndTheFolder(t *testing.T) {
	forBoth(t, func(t *testing.T, receive receiver) {
		m := newMailroom(t)
		m.down = true
		m.post("a", "1")
		m.follow(receive)
		m.await("waiting")
		equal(t, "a second one is refused", errors.Is(receive(t.Context(), m.inbox()), ErrInUse), "true")
		m.locked(func() { m.down = false })
		m.await("resumed, saved a")

		must(t, os.Rename(m.dir, m.dir+".away"))
		m.post("b", "2")
		m.await("waiting")
		must(t, os.Rename(m.dir+".away", m.dir)) // which fails if a new folder was made
		m.await("resumed, saved b")
		holds(t, m.dir, files{"a": "1", "b": "2"})
	})
}

func TestWithTheStateApartAConsumerMayTakeTheWholeFolder(t *testing.T) {
	forBoth(t, func(t *testing.T, receive receiver) {
		m := newMailroom(t)
		m.stateDir = t.TempDir()
		m.post("a", "1")
		m.runs(receive, "saved a")
		must(t, errors.Join(os.Remove(filepath.Join(m.dir, "a")), os.Remove(m.dir))) // which fails if more is there
		m.post("b", "2")
		m.runs(receive, "saved b")
		holds(t, m.dir, files{"b": "2"})
	})
}

func TestOnlyTheLatestMessagesAreRemembered(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	first := m.post("a", "1")
	m.post("b", "2")
	m.post("c", "3")
	m.announce(first, wire.ScanNoThreatsFound, 30*24*time.Hour)
	m.post("d", "4")
	in := m.inbox()
	in.records.limit = 3
	must(t, collect(t.Context(), in))
	must(t, in.state.open())
	defer in.state.close()
	records, err := in.records.where("1 ORDER BY rowid")
	must(t, err)
	var names []string
	for _, r := range records {
		names = append(names, r.name[:1])
	}
	equal(t, "the records", names, "[c a d]")
}
