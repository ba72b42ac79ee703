package client_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/client"
)

var (
	letter       = []byte(strings.Repeat("0123456789", 10))
	letterDigest = fmt.Sprintf("%x", sha256.Sum256(letter))
)

// serveLetter answers as a hub does, and breaks off after so many bytes.
func serveLetter(w http.ResponseWriter, r *http.Request, most int) {
	w.Header().Set("ETag", `"`+letterDigest+`"`)
	w.Header().Set("message-id", id)
	http.ServeContent(&breaking{w, most}, r, "", time.Time{}, bytes.NewReader(letter))
}

type breaking struct {
	http.ResponseWriter
	left int
}

func (b *breaking) Write(p []byte) (int, error) {
	n, err := b.ResponseWriter.Write(p[:min(len(p), b.left)])
	if b.left -= n; n < len(p) {
		b.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestADownloadGoesOnForAsLongAsItGetsFurther(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{Retries: 1}, func(w http.ResponseWriter, r *http.Request, call int) {
		got := r.Header.Get("Range") + r.Header.Get("If-Range")
		if want := map[int]string{2: `bytes=39-"` + letterDigest + `"`, 3: `bytes=78-"` + letterDigest + `"`}[call]; got != want {
			t.Errorf("call %d asks for %s, want %s", call, got, want)
		}
		serveLetter(w, r, 40)
	})
	var out bytes.Buffer
	message, found, err := hub.Next(t.Context(), client.NextQuery{After: id}, &out)
	if err != nil || !found || !bytes.Equal(out.Bytes(), letter) || message.Size != 100 || message.SHA256 != letterDigest || calls.Load() != 3 {
		t.Errorf("%+v with %q after %d calls: %v", message, &out, calls.Load(), err)
	}
}

func TestADownloadThatGetsNoFurtherIsGivenUp(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{Retries: 1}, func(w http.ResponseWriter, r *http.Request, _ int) {
		r.Header.Del("Range") // as a proxy may
		serveLetter(w, r, 40)
	})
	if _, err := hub.Download(t.Context(), client.Download{ID: id}, io.Discard); !brokenOff(err) || calls.Load() != 2 {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
}

func TestContentThatIsNotItsETagIsWithheld(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) {
		w.Header().Set("ETag", `"`+letterDigest+`"`)
		io.WriteString(w, "changed on the way")
	})
	var out bytes.Buffer
	if _, err := hub.Download(t.Context(), client.Download{ID: id}, &out); !errors.Is(err, client.ErrDigestMismatch) || out.Len() > 0 {
		t.Errorf("wrote %q: %v", &out, err)
	}
}

var resumed = client.Download{ID: id, Resume: true}

// cutOff leaves the first 40 bytes of the letter in a new folder.
func cutOff(t *testing.T) (target, part string) {
	t.Helper()
	hub, _ := standIn(t, client.Options{Retries: -1}, func(w http.ResponseWriter, r *http.Request, _ int) { serveLetter(w, r, 40) })
	target = filepath.Join(t.TempDir(), "letter.txt")
	_, err := hub.DownloadFile(t.Context(), resumed, target)
	left := beside(target)
	if !brokenOff(err) || len(left) != 1 || left[0] == target {
		t.Fatalf("left %v: %v", left, err)
	}
	return target, left[0]
}

func beside(target string) []string {
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(target), "*"))
	return files
}

func wantOnlyLetter(t *testing.T, target string, err error) {
	t.Helper()
	if got, _ := os.ReadFile(target); err != nil || !bytes.Equal(got, letter) || len(beside(target)) != 1 {
		t.Errorf("the file holds %q, among %v: %v", got, beside(target), err)
	}
}

func TestALaterCallGoesOnFromAPartOnlyIfThatIsRight(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		part   []byte
		ranges []string
	}{
		"intact":   {letter[:40], []string{"bytes=39-"}},
		"whole":    {letter, []string{"bytes=99-"}},
		"emptied":  {nil, []string{""}},
		"changed":  {[]byte("other bytes"), []string{"bytes=10-", ""}},
		"too long": {bytes.Repeat(letter, 2), []string{"bytes=199-", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			target, part := cutOff(t)
			if err := os.WriteFile(part, c.part, 0o600); err != nil {
				t.Fatal(err)
			}
			hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, call int) {
				if call > len(c.ranges) || r.Header.Get("Range") != c.ranges[call-1] {
					t.Errorf("call %d asks for %q, want %q", call, r.Header.Get("Range"), c.ranges)
				}
				serveLetter(w, r, len(letter))
			})
			wantOnlyLetter(t, target, second(hub.DownloadFile(t.Context(), resumed, target)))
		})
	}
}

func TestAPartThatIsMeddledWithMeanwhileNeverBecomesTheFile(t *testing.T) {
	t.Parallel()
	for name, meddle := range map[string]func(part string) error{
		"overwritten": func(part string) error { return os.WriteFile(part, make([]byte, 40), 0o600) },
		"removed":     os.Remove,
		"taken over":  func(part string) error { return errors.Join(os.Remove(part), os.WriteFile(part, letter[:5], 0o600)) },
	} {
		t.Run(name, func(t *testing.T) {
			target, part := cutOff(t)
			hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, call int) {
				if call == 1 {
					if err := meddle(part); err != nil {
						t.Error(err)
					}
				}
				serveLetter(w, r, len(letter))
			})
			wantOnlyLetter(t, target, second(hub.DownloadFile(t.Context(), resumed, target)))
		})
	}
}

func TestALinkInThePlaceOfAPartIsNotWrittenThrough(t *testing.T) {
	t.Parallel()
	target, part := cutOff(t)
	other := filepath.Join(t.TempDir(), "other")
	if err := errors.Join(os.WriteFile(other, letter[:7], 0o600), os.Remove(part), os.Symlink(other, part)); err != nil {
		t.Fatal(err)
	}
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, _ int) { serveLetter(w, r, len(letter)) })
	wantOnlyLetter(t, target, second(hub.DownloadFile(t.Context(), resumed, target)))
	if got, err := os.ReadFile(other); err != nil || len(got) != 7 {
		t.Errorf("the other file holds %q: %v", got, err)
	}
}

func TestAPartStaysUnlessItsMessageIsWithheld(t *testing.T) {
	t.Parallel()
	for code, c := range map[string]struct{ status, left int }{
		"unavailable": {503, 1}, "unauthenticated": {401, 1}, "blocked": {403, 0}, "gone": {410, 0}, "not_found": {404, 0},
	} {
		target, _ := cutOff(t)
		hub, _ := standIn(t, client.Options{Retries: -1}, func(w http.ResponseWriter, _ *http.Request, _ int) {
			http.Error(w, `{"code":"`+code+`","detail":"x"}`, c.status)
		})
		_, err := hub.DownloadFile(t.Context(), resumed, target)
		if err == nil || client.IsGone(err) != (code == "gone") || len(beside(target)) != c.left {
			t.Errorf("%s: left %v: %v", code, beside(target), err)
		}
	}
}

func TestTheHubGetsTimeToCheckWhatALargePartLeavesOut(t *testing.T) {
	t.Parallel()
	target, part := cutOff(t)
	if err := os.Truncate(part, 64<<20); err != nil {
		t.Fatal(err)
	}
	const timeout = time.Millisecond
	hub, _ := standIn(t, client.Options{Retries: -1, Timeout: timeout}, func(w http.ResponseWriter, _ *http.Request, _ int) {
		time.Sleep(50 * timeout)
		http.Error(w, `{"code":"gone","detail":"x"}`, http.StatusGone)
	})
	if _, err := hub.DownloadFile(t.Context(), resumed, target); !client.IsGone(err) {
		t.Errorf("the answer was not waited for: %v", err)
	}
}

func TestACallThatIsStoppedKeepsItsPart(t *testing.T) {
	t.Parallel()
	target, part := cutOff(t)
	hub, _ := standIn(t, client.Options{}, func(http.ResponseWriter, *http.Request, int) {})
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err := hub.DownloadFile(stopped, resumed, target)
	if got, _ := os.ReadFile(part); !errors.Is(err, context.Canceled) || !bytes.Equal(got, letter[:40]) {
		t.Errorf("the part holds %q: %v", got, err)
	}
}

func TestANameTravelsAsTextAndChangesNoID(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"": "", "a b+c;%41\".csv": "a b+c;%41\".csv", "März\r\n.csv": "März\r\n.csv", `C:\out/a.csv`: "a.csv", "folder/": "",
	} {
		hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, _ int) {
			if _, got, _ := mime.ParseMediaType(r.Header.Get("Content-Disposition")); got["filename"] != want {
				t.Errorf("%q is sent as %q", name, r.Header.Get("Content-Disposition"))
			}
			w.WriteHeader(http.StatusCreated)
		})
		// The id is the one that the first release derives.
		stored, err := hub.Send(t.Context(), client.Upload{Partner: "acme", Type: "Order", FileName: name, Body: strings.NewReader("x")})
		if err != nil || stored.ID != "f4ff5a57-1a15-8b7c-a995-67a09d724652" {
			t.Errorf("%q: %+v, %v", name, stored, err)
		}
	}
}

func TestADownloadsNameLeadsOutOfNoFolder(t *testing.T) {
	t.Parallel()
	for disposition, want := range map[string]string{
		`attachment; filename="Marz.csv"; filename*=UTF-8''M%C3%A4rz.csv`: "März.csv", `attachment; filename="../../a"`: "a",
		`attachment; filename*=UTF-8''..%5Ca`: "a", `attachment; filename=".."`: "", `attachment; filename*=UTF-8''a%1Bb`: "", "attachment": "", `;"`: "",
	} {
		hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) {
			w.Header().Set("Content-Disposition", disposition)
		})
		if message, err := hub.Download(t.Context(), client.Download{ID: id}, io.Discard); err != nil || message.FileName != want {
			t.Errorf("%s gives %q, want %q: %v", disposition, message.FileName, want, err)
		}
	}
}
