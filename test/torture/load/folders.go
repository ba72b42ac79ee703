package load

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	// CollectedType is what "waybill collect" saves.
	CollectedType = RoutedType

	settle = "150ms"
	// onePage is what a write puts into a file all at once. A longer one could stall in the middle, and settle there.
	onePage = 4096
)

// Service is a command that serves a folder. Whoever runs it may kill it at any time, and starts it again.
type Service struct {
	Name, Dir string
	// Args returns the command line for one start, at any node.
	Args func() []string
	// Output must get each line that it prints, in one write.
	Output io.Writer
}

// Services makes the folders, and returns the commands for them: a watcher for each
// partner, of which only the first leaves its files in place, and then "waybill collect".
func (l *Load) Services() (services []Service, err error) {
	for i, partner := range filePartners {
		w := &watchedFolder{partner: partner, dir: filepath.Join(l.Files.Dir, partner), moves: i > 0, told: map[string]bool{}, waiting: map[string]chan string{}}
		args := []string{"send", "--watch", w.dir, "--type", RoutedType, "--settle", settle}
		if w.moves {
			args = append(args, "--move-to", w.dir+"-sent")
		}
		l.watched, err = append(l.watched, w), errors.Join(err, os.Mkdir(w.dir, 0o700))
		services = append(services, Service{"watch-" + partner, w.dir, func() []string { return l.atAnyNode(l.tokenOf(partner), args...) }, w})
	}
	follow := func() []string { return append(l.CollectArgs(), "--follow") }
	return append(services, Service{"collect", l.collectedDir(), follow, io.Discard}), errors.Join(err, os.Mkdir(l.collectedDir(), 0o700))
}

// CollectArgs returns a command line that saves what is left, and ends.
func (l *Load) CollectArgs() []string {
	return l.atAnyNode(l.appToken, "collect", "--dir", l.collectedDir(), "--type", CollectedType)
}

func (l *Load) atAnyNode(token string, args ...string) []string {
	return slices.Concat(args, []string{"--json", "--url", "http://" + l.Nodes[rand.IntN(len(l.Nodes))], "--token", token})
}

func (l *Load) collectedDir() string { return filepath.Join(l.Files.Dir, "collected") }

// watchedFolder hears what its watcher prints.
type watchedFolder struct {
	partner, dir string
	moves        bool

	mu sync.Mutex
	// told holds the ids that were printed. After a crash a line can come again.
	told map[string]bool
	// waiting takes the next new id for a name.
	waiting map[string]chan string
}

func (w *watchedFolder) Write(line []byte) (int, error) {
	var report struct{ Event, MessageID, File string }
	w.mu.Lock()
	defer w.mu.Unlock()
	if json.Unmarshal(line, &report) == nil && report.Event == "sent" && !w.told[report.MessageID] {
		w.told[report.MessageID] = true
		if sent := w.waiting[filepath.Base(report.File)]; sent != nil {
			sent <- report.MessageID
			delete(w.waiting, filepath.Base(report.File))
		}
	}
	return len(line), nil
}

func (w *watchedFolder) expect(name string) <-chan string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting[name] = make(chan string, 1)
	return w.waiting[name]
}

// watchedStory writes one name up to three times, mostly with the same bytes. Each time it only waits until the
// watcher tells of the file, so the next can come before that one is recorded or moved.
func (l *Load) watchedStory(d dice) {
	w := l.watched[d.IntN(len(l.watched))]
	f := d.newFile(w.partner, RoutedType, formats[d.IntN(len(formats))])
	for range 1 + d.IntN(3) {
		if f.anew = f.body != nil && d.percent(70); !f.anew {
			f = f.filled(d, l.size(d), d.percent(10))
		}
		// In place, a write could go into a file that is being moved away.
		if l.writeWatched(w, f, !w.moves && len(f.body) <= onePage && d.percent(50)); l.beginning.Err() != nil {
			return
		}
	}
}

// writeWatched records a file once the watcher has told of it, or once the run is over.
func (l *Load) writeWatched(w *watchedFolder, f file, inPlace bool) {
	op, sent, final := f.op(check.Watched), w.expect(f.name), filepath.Join(w.dir, f.name)
	op.Number, op.Start = int(l.numbers.Add(1)), time.Now()
	var err error
	if inPlace {
		err = os.WriteFile(final, f.body, 0o600)
	} else {
		err = errors.Join(os.WriteFile(final+".tmp", f.body, 0o600), os.Rename(final+".tmp", final))
	}
	if err != nil {
		l.complain("a watched file was not written: %v", err)
		return
	}
	select {
	case op.ID = <-sent:
		op.Status = http.StatusCreated
	case <-l.life.Done():
	}
	op.End = time.Now()
	l.record(op)
}

func (l *Load) followCollected() {
	for sleep(l.following, listEvery) {
		l.PickUp()
	}
}

// PickUp takes away the files that "waybill collect" has saved, as the program behind that folder would.
func (l *Load) PickUp() {
	entries, err := os.ReadDir(l.collectedDir())
	for _, entry := range entries {
		if entry.IsDir() {
			continue // its state
		}
		op := check.Op{Number: int(l.numbers.Add(1)), Kind: check.Pickup, Name: entry.Name(), Start: time.Now(), Status: http.StatusOK}
		path := filepath.Join(l.collectedDir(), entry.Name())
		body, unreadable := os.ReadFile(path)
		err = errors.Join(err, unreadable, os.Remove(path))
		op.Got, op.Marked, op.End = bank.Digest(body), isMarked(body), time.Now()
		l.record(op)
	}
	if err != nil {
		l.complain("the collected files could not be taken: %v", err)
	}
}
