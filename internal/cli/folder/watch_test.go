package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// outbox is a watched folder, and a hub behind the real client that keeps one message for each id.
type outbox struct {
	t                     *testing.T
	dir, moveTo, stateDir string
	pace                  pace
	journal
	hub *client.Client

	mu  sync.Mutex
	ids map[string]bool
	// messages are the contents in the order of their arrival, and tries counts the uploads.
	messages []string
	tries    int
	// refuse, if set, may answer in the hub's place.
	refuse func(content string) (status int, code wire.ProblemCode)
	// beforeSending and afterSending are called around each upload, and whileSending as its bytes leave.
	beforeSending, whileSending, afterSending func()
}

func newOutbox(t *testing.T) *outbox {
	nothing := func() {}
	o := &outbox{t: t, dir: filepath.Join(t.TempDir(), "out"), pace: eager, ids: map[string]bool{}, beforeSending: nothing, whileSending: nothing, afterSending: nothing}
	must(t, os.Mkdir(o.dir, 0o755))
	server := httptest.NewServer(o)
	t.Cleanup(server.Close)
	var err error
	o.hub, err = client.New(client.Options{URL: server.URL, Token: "t", Retries: -1})
	must(t, err)
	return o
}

func (o *outbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, err := io.ReadAll(r.Body)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		return
	}
	o.tries++
	if o.refuse != nil {
		if status, code := o.refuse(string(content)); status != 0 {
			refuse(w, status, code)
			return
		}
	}
	if id := path.Base(r.URL.Path); !o.ids[id] {
		o.ids[id], o.messages = true, append(o.messages, string(content))
	}
	w.WriteHeader(http.StatusCreated)
}

func refuse(w http.ResponseWriter, status int, code wire.ProblemCode) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"code":%q,"detail":"refused","retryable":%t}`, code, status > 500 || status == 429)
}

func (o *outbox) refuses(how func(content string) (int, wire.ProblemCode)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.refuse = how
}

func (o *outbox) has(messages string) {
	o.t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	equal(o.t, "the messages", strings.Join(o.messages, " "), messages)
}

func (o *outbox) watcher() *Watcher {
	w := &Watcher{Service: Service{Report: o.add, Reconnect: func() error { return nil }, pace: o.pace}, Dir: o.dir, MoveTo: o.moveTo, StateDir: o.stateDir}
	w.SignIn = func(context.Context) error { return nil }
	w.Send = func(ctx context.Context, id wire.MessageID, _ string, body *io.SectionReader) (client.Stored, error) {
		o.beforeSending()
		defer o.afterSending()
		return o.hub.Send(ctx, client.Upload{Partner: "acme", ID: id, Body: body, Progress: func(int64, int64) { o.whileSending() }})
	}
	must(o.t, w.prepare())
	o.t.Cleanup(w.state.close)
	return w
}

// rounds is the service's loop without its pauses. A file takes two rounds to be found unchanged.
func (o *outbox) rounds(w *Watcher, n int) {
	for range n {
		if _, err := w.attempt(o.t.Context(), w); err != nil {
			if w.isMistake(err) {
				o.t.Fatalf("the watcher ends: %v", err)
			}
			w.fail(err)
		} else {
			w.resume()
		}
	}
}

// runOnce starts a watcher, lets it do what is due, and stops it.
func (o *outbox) runOnce() {
	w := o.watcher()
	o.rounds(w, 3)
	w.state.close()
}

func (o *outbox) path(name string) string { return filepath.Join(o.dir, name) }

// write gives a file that content, and as its time that many seconds after a day long ago.
func (o *outbox) write(name, content string, second int64) {
	o.t.Helper()
	tick(o.t, filepath.Dir(o.dir))
	must(o.t, os.WriteFile(o.path(name), []byte(content), 0o644))
	must(o.t, os.Chtimes(o.path(name), time.Time{}, time.Unix(1e9+second, 5e8)))
}

// tick waits until the file system's coarse clock has moved on, as it has for any file that has settled.
func tick(t *testing.T, dir string) {
	now := func() time.Time {
		file, err := os.CreateTemp(dir, "clock")
		must(t, err)
		info, err := file.Stat()
		must(t, errors.Join(err, file.Close(), os.Remove(file.Name())))
		return info.ModTime()
	}
	for before := now(); !now().After(before); {
		time.Sleep(time.Millisecond)
	}
}

func TestFilesGoOldestFirstAndOthersAreLeftAlone(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.write("a.csv", "third", 3)
	o.write("b.csv", "first", 1)
	o.write("c", "second", 2)
	for _, name := range []string{".a.csv", "a.part", "a.PARTIAL", "a.filepart", "a.tmp", "a.crdownload", "~$a.xlsx", "a.csv~", "Thumbs.db"} {
		o.write(name, name, 0)
	}
	must(t, os.Mkdir(o.path("below"), 0o755))
	o.write("below/d.csv", "below", 0)
	must(t, os.Symlink("below/d.csv", o.path("link.csv")))
	w := o.watcher()
	o.rounds(w, 4)
	equal(t, "the reports", o.take(), "sent b.csv, sent c, sent a.csv")

	must(t, os.Rename(o.path("a.part"), o.path("e.csv")))
	o.rounds(w, 2)
	o.has("first second third a.part")
}

func TestAFileWaitsUntilItWasSeenUnchanged(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	w := o.watcher()
	w.Settle = time.Hour
	anHourPasses := func() { w.files["a.csv"].since = w.files["a.csv"].since.Add(-time.Hour) }
	o.write("a.csv", "ha", 0) // its own time is years ago
	o.rounds(w, 3)
	anHourPasses()
	o.write("a.csv", "lf", 0) // its size and time stay
	o.rounds(w, 3)
	o.has("")
	anHourPasses()
	o.rounds(w, 1)
	o.has("lf")
}

func TestAnEmptyFileSettlesForLongerAndIsSent(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.moveTo = t.TempDir()
	w := o.watcher()
	w.Settle = 10 * time.Minute
	o.write("none.csv", "", 0)
	o.rounds(w, 1)
	for _, c := range []struct {
		seen    time.Duration
		reports string
	}{{10 * time.Minute, ""}, {15 * time.Minute, "sent none.csv"}} {
		w.files["none.csv"].since = time.Now().Add(-c.seen)
		o.rounds(w, 1)
		equal(t, fmt.Sprint("the reports after ", c.seen), o.take(), c.reports)
	}
	holds(t, o.moveTo, files{"none.csv": ""})
}

func TestWhatCountsAsANewFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change   func(o *outbox)
		messages string
	}{
		"nothing happens":                  {func(*outbox) {}, "x"},
		"written again":                    {func(o *outbox) { o.write("a.csv", "x", 1) }, "x x"},
		"other bytes under the old time":   {func(o *outbox) { o.write("a.csv", "y", 0) }, "x y"},
		"the same bytes under the old one": {func(o *outbox) { o.write("a.csv", "x", 0) }, "x"},
		"an equal file beside it":          {func(o *outbox) { o.write("b.csv", "x", 0) }, "x x"},
		"another mode":                     {func(o *outbox) { must(o.t, os.Chmod(o.path("a.csv"), 0o600)) }, "x"},
		"renamed":                          {func(o *outbox) { must(o.t, os.Rename(o.path("a.csv"), o.path("a.old"))) }, "x"},
		"linked":                           {func(o *outbox) { must(o.t, os.Link(o.path("a.csv"), o.path("b.csv"))) }, "x"},
		"removed and copied again, perhaps to the same inode": {func(o *outbox) {
			must(o.t, os.Remove(o.path("a.csv")))
			o.write("a.csv", "x", 0)
		}, "x x"},
		"taken out and put back": {func(o *outbox) {
			must(o.t, os.Rename(o.path("a.csv"), o.dir+".away"))
			o.runOnce()
			must(o.t, os.Rename(o.dir+".away", o.path("a.csv")))
		}, "x"},
		"restored with its folder": {func(o *outbox) {
			must(o.t, os.Rename(o.dir, o.dir+".old"))
			must(o.t, os.CopyFS(o.dir, os.DirFS(o.dir+".old")))
			o.write("a.csv", "x", 0)
			must(o.t, os.Chtimes(o.path("a.csv"), time.Time{}, time.Unix(1e9, 0))) // in whole seconds
		}, "x"},
		"written again in a copy of its folder": {func(o *outbox) {
			must(o.t, os.Rename(o.dir, o.dir+".old"))
			must(o.t, os.CopyFS(o.dir, os.DirFS(o.dir+".old")))
			o.write("a.csv", "x", 1)
		}, "x x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOutbox(t)
			o.write("a.csv", "x", 0)
			o.runOnce()
			tick(t, t.TempDir())
			c.change(o)
			o.runOnce()
			o.runOnce()
			o.has(c.messages)
		})
	}
}

func TestWithoutATimeOfBirthAnInodeCountsOnlyWhileItsNameStays(t *testing.T) {
	known := sentFile{name: "a.csv", origin: origin{inode: 7}, sha256: "x"}
	found, renamed, returned := known, known, known
	renamed.name, returned.left = "b.csv", 1
	equal(t, "the same, renamed, returned", []bool{known.isSame(&found), known.isSame(&renamed), returned.isSame(&found)}, "[true false false]")
}

func TestAFileThatChangesOnItsWayIsNoMessage(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"before", "while"} {
		o := newOutbox(t)
		o.write("a.csv", strings.Repeat("x", 1<<19), 0)
		change := sync.OnceFunc(func() {
			// It is not cut short first, so only its stamp shows the change.
			file, _ := os.OpenFile(o.path("a.csv"), os.O_WRONLY, 0)
			file.WriteString("y")
			file.Close()
		})
		if o.beforeSending = change; when == "while" {
			o.beforeSending, o.whileSending = o.whileSending, change
		}
		w := o.watcher()
		o.rounds(w, 2)
		equal(t, "the reports of the first try", o.take(), "")
		o.rounds(w, 2)
		o.has("y" + strings.Repeat("x", 1<<19-1))
	}
}

func TestAnOutageIsToldOnceAndKeepsTheOrder(t *testing.T) {
	t.Parallel()
	for status, code := range map[int]wire.ProblemCode{503: wire.ProblemUnavailable, 502: "", 401: wire.ProblemUnauthenticated, 403: wire.ProblemForbidden, 429: wire.ProblemTooManyRequests} {
		o := newOutbox(t)
		o.write("d", "d", 0)
		w := o.watcher()
		o.rounds(w, 2)
		for i, name := range []string{"c", "b", "a"} {
			o.write(name, name, int64(i))
		}
		o.refuses(func(string) (int, wire.ProblemCode) { return status, code })
		o.rounds(w, 9)
		o.refuses(nil)
		o.rounds(w, 1)
		equal(t, fmt.Sprint("the reports of ", status), o.take(), "sent d, waiting, resumed, sent c, sent b, sent a")
	}
}

func TestBadFilesAreNamedOnceAndHoldUpNoOther(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status  int
		code    wire.ProblemCode
		reports string
	}{
		{413, wire.ProblemTooLarge, "postponed bad1, postponed bad2, sent good"},
		{413, "", "postponed bad1, postponed bad2, sent good"},
		{502, "", "waiting, resumed, sent good, postponed bad1, waiting"},
	} {
		o := newOutbox(t)
		o.pace = patient
		o.write("bad1", "bad", 1)
		o.write("bad2", "bad", 2)
		o.write("good", "good", 3)
		o.refuses(func(content string) (int, wire.ProblemCode) {
			if content == "bad" {
				return c.status, c.code
			}
			return 0, ""
		})
		w := o.watcher()
		o.rounds(w, 10)
		equal(t, "the reports", o.take(), c.reports)
		if c.status == 413 {
			equal(t, "the tries", o.tries, "3")
		}
		o.refuses(nil)
		w.files["bad1"].due, w.files["bad2"].due = time.Time{}, time.Time{}
		o.rounds(w, 1)
		o.has("good bad bad")
	}
}

func TestAVanishedFolderIsWaitedOut(t *testing.T) {
	t.Parallel()
	for _, stateApart := range []bool{false, true} {
		o := newOutbox(t)
		if stateApart {
			o.stateDir = t.TempDir()
		}
		o.write("a.csv", "a", 0)
		w := o.watcher()
		o.rounds(w, 2)
		must(t, os.Rename(o.dir, o.dir+".away"))
		o.rounds(w, 2)
		must(t, os.Mkdir(o.dir, 0o755)) // a bare mount point
		o.rounds(w, 2)
		must(t, os.Remove(o.dir)) // which fails if a new state was begun there
		must(t, os.Rename(o.dir+".away", o.dir))
		o.write("b.csv", "b", 0)
		o.rounds(w, 3)
		equal(t, "the reports", strings.Replace(o.take(), "waiting, waiting", "waiting", 1), "sent a.csv, waiting, resumed, sent b.csv")
		if entries, _ := os.ReadDir(o.dir); stateApart && len(entries) != 2 {
			t.Errorf("the folder was written to: %v", entries)
		}
	}
}

func TestRecordsDoNotPileUp(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	w := o.watcher()
	names := func() (names []string) {
		records, err := w.records.where("1 ORDER BY name")
		must(t, err)
		for _, r := range records {
			names = append(names, r.name)
		}
		return names
	}
	o.write("stays", "x", 0)
	o.write("leaves", "x", 0)
	for day := range int64(2) {
		o.write("daily", "x", day)
		o.rounds(w, 2)
	}
	must(t, os.Remove(o.path("leaves")))
	o.rounds(w, 1)
	equal(t, "the records", names(), "[daily daily leaves stays]")
	must(t, w.records.noteLeft(func(name string) bool { return name != "leaves" }, time.Now().Add(forgetAfter+time.Minute)))
	equal(t, "the records a month later", names(), "[daily stays]")
	w.state.close()

	o.moveTo = t.TempDir()
	w = o.watcher()
	o.rounds(w, 2)
	equal(t, "the records after a move", names(), "[]")
	o.has("x x x x")
}

func TestAMoveTakesOnlyTheFileThatWasSent(t *testing.T) {
	t.Parallel()
	for _, atTheLastMoment := range []bool{false, true} {
		o := newOutbox(t)
		o.moveTo = t.TempDir()
		o.write("a.csv", "1", 0)
		w := o.watcher()
		replace := func(path, content string) {
			o.write("next.tmp", content, 0)
			must(t, os.Rename(o.path("next.tmp"), path))
		}
		second := "1"
		if atTheLastMoment {
			second = "2"
			o.onceHidden(w, func(hidden string) { replace(hidden, second) })
		} else {
			o.afterSending = sync.OnceFunc(func() { replace(o.path("a.csv"), second) })
		}
		o.rounds(w, 2)
		holds(t, o.dir, files{"a.csv": second})
		o.rounds(w, 2)
		o.has("1 " + second)
		holds(t, o.moveTo, files{"a.csv": second})
	}
}

// onceHidden calls do when the first file has left its name.
func (o *outbox) onceHidden(w *Watcher, do func(hidden string)) {
	done := false
	w.state.atStep = func() {
		if w.unfinished != nil && !done {
			done = true
			do(w.hiddenPath(w.unfinished.id))
		}
	}
}

func TestAFileWhoseInodeChangesWithItsNameIsSentOnce(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.moveTo = t.TempDir()
	o.write("a.csv", "1", 0)
	w := o.watcher()
	o.onceHidden(w, func(hidden string) {
		o.write("copy.tmp", "1", 0)
		must(t, os.Rename(o.path("copy.tmp"), hidden))
	})
	o.rounds(w, 4)
	o.has("1")
	holds(t, o.moveTo, files{"a.csv": "1"})
}

func TestFilesAreSentWhileTheyCannotBeMoved(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.moveTo = t.TempDir()
	w := o.watcher()
	must(t, os.Remove(o.moveTo))
	o.write("a.csv", "a", 1)
	o.write("b.csv", "b", 2)
	o.rounds(w, 5)
	equal(t, "the reports", o.take(), "sent a.csv, postponed a.csv, sent b.csv")
	must(t, os.Mkdir(o.moveTo, 0o755))
	o.rounds(w, 1)
	holds(t, o.moveTo, files{"a.csv": "a", "b.csv": "b"})
	holds(t, o.dir, nil)
	o.has("a b")
}

func TestAWatcherCrashesAtEachStep(t *testing.T) {
	t.Parallel()
	crashWhileWatching(t, func() string { return "" })
	crashWhileWatching(t, t.TempDir)
}

func crashWhileWatching(t *testing.T, moveTo func() string) {
	atEachStep(t, 10, func(step int) bool {
		o := newOutbox(t)
		if o.moveTo = moveTo(); o.moveTo != "" {
			must(t, os.WriteFile(filepath.Join(o.moveTo, "a.csv"), []byte("older"), 0o644))
		}
		o.write("a.csv", "x", 0)
		w := o.watcher()
		crashed := crashesAt(step, &w.state, func() { o.rounds(w, 2) })
		// If the name is free, tomorrow's file comes before the restart.
		_, err := os.Stat(o.path("a.csv"))
		if err == nil {
			o.runOnce()
			o.has("x")
			_ = os.Remove(o.path("a.csv"))
		}
		o.write("a.csv", "x", 0)
		o.runOnce()
		o.has("x x")
		if o.moveTo != "" {
			want := files{"a.csv": "older"}
			for id := range o.ids {
				want["a."+id+".csv"] = "x"
			}
			holds(t, o.moveTo, want)
			holds(t, o.dir, nil)
		}
		return crashed
	})
}

func TestAWatcherRefusesToStart(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.write("file", "x", 0)
	o.rounds(o.watcher(), 1)
	for want, w := range map[string]*Watcher{
		"another waybill command": {Dir: o.dir},
		"missing":                 {Dir: o.path("missing")},
		"not a folder":            {Dir: o.path("file")},
		"watched folder itself":   {Dir: o.dir, MoveTo: o.dir + "/."},
	} {
		if err, ok := errors.AsType[*StartError](w.Run(t.Context())); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
