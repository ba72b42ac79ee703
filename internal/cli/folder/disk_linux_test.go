package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/waybill/waybill/test/testenv"
)

// fill takes all the room that is left on a disk, and returns what frees it.
func fill(t *testing.T, disk string) (free func()) {
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 2<<20), 0o600); !isFull(err) {
		t.Fatalf("filling the disk: %v", err)
	}
	return func() { must(t, os.Remove(ballast)) }
}

func TestAMoveToAnotherDiskCrashesAtEachStep(t *testing.T) {
	t.Parallel()
	disk := testenv.SmallDisk(t, 1<<20)
	crashWhileWatching(t, func() string {
		dir, err := os.MkdirTemp(disk, "")
		must(t, err)
		return dir
	})
}

func TestAWatcherWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	o, disk := newOutbox(t), testenv.SmallDisk(t, 1<<20)
	o.stateDir, o.moveTo = filepath.Join(disk, "state"), filepath.Join(disk, "sent")
	o.write("a.csv", "a", 0)
	var free func()
	o.afterSending = func() { free, o.afterSending = fill(t, disk), func() {} }
	w := o.watcher()
	o.rounds(w, 10)
	if reports := o.take(); !strings.HasPrefix(reports, "sent a.csv, waiting") || strings.Count(reports, ",") > 3 {
		t.Errorf("the reports are: %s", reports)
	}
	free()
	o.rounds(w, 2)
	o.has("a")
	holds(t, o.moveTo, files{"a.csv": "a"})
}

func TestAnInboxWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	m, disk := newMailroom(t), testenv.SmallDisk(t, 1<<20)
	m.dir = filepath.Join(disk, "in")
	free := fill(t, disk)
	m.post("a", strings.Repeat("x", 100_000))
	m.follow(collect)
	m.await("waiting")
	free()
	testenv.Eventually(t, "the file is saved", func() bool { return len(filesIn(t, m.dir)) > 0 })
	holds(t, m.dir, files{"a": strings.Repeat("x", 100_000)})
}

func TestAStateOnAnotherDiskEndsAnInbox(t *testing.T) {
	t.Parallel()
	m := newMailroom(t)
	m.stateDir = testenv.SmallDisk(t, 1<<20)
	m.post("a", "1")
	in := m.inbox()
	in.Follow = true
	_, refused := errors.AsType[*StartError](collect(t.Context(), in))
	equal(t, "it is refused", refused, "true")
	holds(t, m.dir, nil)
}

func TestOnlyAPlainFileIsOpened(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.write("secret.tmp", "x", 0)
	must(t, errors.Join(unix.Mkfifo(o.path("pipe"), 0o600), os.Symlink("secret.tmp", o.path("link"))))
	o.runOnce()
	equal(t, "the reports", o.take(), "")
	// Either may take a file's place after the listing.
	for _, name := range []string{"pipe", "link"} {
		if _, err := openPlain(o.path(name)); err == nil {
			t.Errorf("the %s was opened", name)
		}
	}
}

func TestARenameByLinksOverwritesNothingAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	o.write("a", "1", 0)
	o.write("taken", "2", 0)
	equal(t, "onto another file", errors.Is(linkAndRemove(o.path("a"), o.path("taken")), fs.ErrExist), "true")
	must(t, os.Link(o.path("a"), o.path("b"))) // and then a crash
	must(t, linkAndRemove(o.path("a"), o.path("b")))
	holds(t, o.dir, files{"b": "1", "taken": "2"})
}

func TestWhatCannotBeLinkedIsRenamedOverNothing(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	must(t, os.Mkdir(o.path("a"), 0o755)) // no file system links a folder
	must(t, linkAndRemove(o.path("a"), o.path("b")))
	must(t, os.Remove(o.path("b")))
	o.write("c", "1", 0)
	o.write("taken", "2", 0)
	equal(t, "onto another file", errors.Is(lookAndRename(o.path("c"), o.path("taken")), fs.ErrExist), "true")
	holds(t, o.dir, files{"c": "1", "taken": "2"})
}

func TestANameThatTheOtherFolderRefusesGivesWayToTheID(t *testing.T) {
	t.Parallel()
	o, archive := newOutbox(t), t.TempDir()
	o.write("a", "1", 0)
	must(t, o.watcher().place(o.path("a"), archive, &sentFile{id: "id", name: strings.Repeat("x", 300)}))
	holds(t, archive, files{"id": "1"})
}
