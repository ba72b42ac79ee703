package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
	"github.com/waybill/waybill/internal/exchange/spool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	return s
}

func pathOf(t *testing.T, s *Store, key blob.Key) string {
	t.Helper()
	path, err := s.path(key)
	must(t, err)
	return path
}

func setAge(t *testing.T, path string, age time.Duration) {
	t.Helper()
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

func wantTemps(t *testing.T, s *Store, want int) {
	t.Helper()
	if entries, err := os.ReadDir(filepath.Join(s.dir, tempFolder)); err != nil || len(entries) != want {
		t.Errorf("temporary files: %v, %v; want %d", entries, err, want)
	}
}

// fileContent claims to be held by the file at path.
type fileContent struct {
	blob.Content
	path string
}

func (f fileContent) Path() string { return f.path }

func TestConformance(t *testing.T) {
	s := openAt(t, t.TempDir())
	t.Cleanup(func() { wantTemps(t, s, 0) })
	blobtest.Run(t, func(*testing.T) blob.Store { return s })
}

func TestAnyPartnerIDGivesAPortablePrivateFile(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	s, id := openAt(t, filepath.Join(root, "store")), blobtest.NewKey().Name
	partners := []string{"..", "../../..", "/", `..\..`, "NUL", "a", "A", strings.Repeat("é", 128)}
	for _, partner := range partners {
		blobtest.Create(t, s, blob.Key{Bucket: blob.Internal, Name: partner + "/" + id}, []byte(partner))
	}
	files := 0
	must(t, filepath.Walk(s.dir, func(path string, stat fs.FileInfo, err error) error {
		must(t, err)
		if runtime.GOOS != "windows" && stat.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, stat.Mode())
		}
		if digest, ok := strings.CutPrefix(stat.Name(), id+"."); ok && strings.Trim(digest, "0123456789abcdef") == "" {
			files++
		}
		return nil
	}))
	if files != len(partners) {
		t.Errorf("found %d objects in the store, want %d", files, len(partners))
	}
}

func TestContentInAFileIsLinkedAndStartsYoung(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows copies")
	}
	t.Parallel()
	s, key, data := openAt(t, t.TempDir()), blobtest.NewKey(), []byte("spooled")
	source := filepath.Join(t.TempDir(), "body")
	must(t, os.WriteFile(source, data, 0o644))
	setAge(t, source, 48*time.Hour)

	_, err := s.Create(t.Context(), key, fileContent{spool.FromBytes(data), source}, blob.Attributes{})
	must(t, err)
	if !sameFile(source, pathOf(t, s, key)) {
		t.Error("the content was copied")
	}
	if n, err := s.Sweep(t.Context(), time.Hour); n != 0 || err != nil {
		t.Errorf("Sweep = %d, %v; want 0", n, err)
	}
}

func TestContentThatCannotBeLinkedIsCopied(t *testing.T) {
	t.Parallel()
	s, key, data := openAt(t, t.TempDir()), blobtest.NewKey(), []byte("spooled")
	_, err := s.Create(t.Context(), key, fileContent{spool.FromBytes(data), filepath.Join(s.dir, "elsewhere")}, blob.Attributes{})
	must(t, err)
	blobtest.WantObject(t, s, key, data)
}

func TestETagChangesWhileTheClockStandsStill(t *testing.T) {
	t.Parallel()
	s, key := openAt(t, t.TempDir()), blobtest.NewKey()
	synctest.Test(t, func(t *testing.T) {
		seen := map[blob.ETag]bool{}
		for n := range byte(3) {
			seen[blobtest.Replace(t, s, key, []byte{n})] = true
		}
		if len(seen) != 3 {
			t.Errorf("three versions had the ETags %v", seen)
		}
	})
}

func TestSweepRemovesOnlyWhatIsOld(t *testing.T) {
	t.Parallel()
	s := openAt(t, t.TempDir())
	old, renewed := blob.Key{Bucket: blob.Internal, Name: "acme/" + blobtest.NewKey().Name}, blobtest.NewKey()
	for _, key := range []blob.Key{old, renewed} {
		blobtest.Create(t, s, key, []byte("x"))
		setAge(t, pathOf(t, s, key), 2*time.Hour)
	}
	blobtest.Replace(t, s, renewed, []byte("x"))
	abandoned, active := s.tempPath(), s.tempPath()
	must(t, errors.Join(os.WriteFile(abandoned, nil, 0o600), os.WriteFile(active, nil, 0o600)))
	setAge(t, abandoned, 2*abandonedAfter)

	if n, err := s.Sweep(t.Context(), time.Hour); n != 1 || err != nil {
		t.Errorf("Sweep = %d, %v; want 1", n, err)
	}
	blobtest.WantAbsent(t, s, old)
	blobtest.WantObject(t, s, renewed, []byte("x"))
	wantTemps(t, s, 1)
}

// gatedContent cannot be read until its gate is closed.
type gatedContent struct {
	blob.Content
	gate chan struct{}
}

func (g gatedContent) ReadAt(p []byte, offset int64) (int, error) {
	<-g.gate
	return g.Content.ReadAt(p, offset)
}

func TestSweepSparesAnObjectThatIsReplacedMeanwhile(t *testing.T) {
	t.Parallel()
	s, key := openAt(t, t.TempDir()), blobtest.NewKey()
	synctest.Test(t, func(t *testing.T) {
		blobtest.Create(t, s, key, []byte("orphan"))
		time.Sleep(2 * time.Hour)
		content := gatedContent{spool.FromBytes([]byte("adopted")), make(chan struct{})}
		go func() {
			if _, err := s.Replace(t.Context(), key, content, blob.Attributes{}); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
		go func() {
			if n, err := s.Sweep(t.Context(), time.Hour); n != 0 || err != nil {
				t.Errorf("Sweep = %d, %v; want 0", n, err)
			}
		}()
		synctest.Wait() // The sweep has listed the old file.
		close(content.gate)
		synctest.Wait()
		blobtest.WantObject(t, s, key, []byte("adopted"))
	})
}

func TestOpenClearsUnfinishedWritesAndKeepsObjects(t *testing.T) {
	t.Parallel()
	s, key := openAt(t, t.TempDir()), blobtest.NewKey()
	blobtest.Create(t, s, key, []byte("kept"))
	must(t, os.Link(pathOf(t, s, key), s.tempPath())) // as after a crash within Create

	s = openAt(t, s.dir)
	wantTemps(t, s, 0)
	blobtest.WantObject(t, s, key, []byte("kept"))
}

func TestAMissingFolderIsAFaultNotAnAbsentObject(t *testing.T) {
	t.Parallel()
	s := openAt(t, filepath.Join(t.TempDir(), "store"))
	must(t, os.Rename(s.dir, s.dir+".away"))
	blobtest.WantFault(t, s, blobtest.NewKey())
	if s.Check(t.Context()) == nil {
		t.Error("Check passed")
	}
}

func TestCopyKeepsBytesAndAges(t *testing.T) {
	t.Parallel()
	s, dest := openAt(t, t.TempDir()), filepath.Join(t.TempDir(), "backup", "payloads")
	inbound, outbound := blobtest.NewKey(), blob.Key{Bucket: blob.Internal, Name: "a/b/" + blobtest.NewKey().Name}
	blobtest.Create(t, s, inbound, nil)
	blobtest.Create(t, s, outbound, []byte("out"))
	setAge(t, pathOf(t, s, outbound), 2*time.Hour)
	must(t, os.WriteFile(s.tempPath(), []byte("in progress"), 0o600))

	if n, err := CopyTo(t.Context(), s.dir, dest); n != 2 || err != nil {
		t.Fatalf("CopyTo = %d, %v; want 2", n, err)
	}
	wantTemps(t, s, 1)
	backup := &Store{dir: dest}
	wantTemps(t, backup, 0)
	blobtest.WantObject(t, backup, inbound, nil)
	if got, want := blobtest.WantObject(t, backup, outbound, []byte("out")), blobtest.WantObject(t, s, outbound, []byte("out")); got != want {
		t.Errorf("the copy is %+v, want %+v", got, want)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := CopyTo(cancelled, s.dir, dest); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled CopyTo = %v", err)
	}
	for name, dirs := range map[string][2]string{"onto itself": {s.dir, s.dir}, "from no store": {t.TempDir(), dest}} {
		if _, err := CopyTo(t.Context(), dirs[0], dirs[1]); err == nil {
			t.Errorf("a copy %s succeeded", name)
		}
	}
}
