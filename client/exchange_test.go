package client_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/waybill/waybill/client"
)

func TestEveryKindOfReaderIsSentFromWhereItStands(t *testing.T) {
	t.Parallel()
	const content = "<order/>"
	digest := sha256.Sum256([]byte(content))
	for name, body := range map[string]io.Reader{
		"bytes":   bytes.NewReader([]byte("--" + content)),
		"string":  strings.NewReader("--" + content),
		"section": io.NewSectionReader(strings.NewReader("(--"+content+")"), 1, 10),
		"stream":  iotest.OneByteReader(strings.NewReader("--" + content)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub, calls := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request, call int) {
				got, _ := io.ReadAll(r.Body)
				if string(got) != content || r.Header.Get("Content-Digest") != "sha-256=:"+base64.StdEncoding.EncodeToString(digest[:])+":" {
					t.Errorf("call %d: %q with %v", call, got, r.Header)
				}
				w.WriteHeader(map[int]int{1: 503, 2: 201}[call])
			})
			if _, err := io.CopyN(io.Discard, body, 2); err != nil {
				t.Fatal(err)
			}
			stored, err := hub.Send(t.Context(), client.Upload{ID: id, Body: body})
			if want := (client.Stored{ID: id, Size: 8, SHA256: fmt.Sprintf("%x", digest)}); err != nil || stored != want || calls.Load() != 2 {
				t.Errorf("%+v after %d calls: %v", stored, calls.Load(), err)
			}
		})
	}
}

func TestABodyThatFailsIsNotSent(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) { w.WriteHeader(201) })
	fault := errors.New("the disk failed")
	_, err := hub.Send(t.Context(), client.Upload{Body: io.MultiReader(strings.NewReader("half"), iotest.ErrReader(fault))})
	if !errors.Is(err, fault) || calls.Load() != 0 {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
	ended, end := context.WithCancel(t.Context())
	end()
	unread := bytes.NewBufferString("a long body")
	if _, err := hub.Send(ended, client.Upload{Body: unread}); !errors.Is(err, context.Canceled) || unread.Len() == 0 {
		t.Errorf("%v, with %d bytes unread", err, unread.Len())
	}
}

func TestBadInputSendsNothing(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(_ http.ResponseWriter, r *http.Request, _ int) { t.Errorf("%s was called", r.URL) })
	ctx, body := t.Context(), strings.NewReader("x")
	for name, err := range map[string]error{
		"no body":              second(hub.Send(ctx, client.Upload{})),
		"an id and a key":      second(hub.Send(ctx, client.Upload{ID: id, Key: "k", Body: body})),
		"a path for an id":     second(hub.Publish(ctx, client.Upload{ID: "../x", Body: body})),
		"a line break":         second(hub.Send(ctx, client.Upload{Type: "a\nb", Body: body})),
		"a download of no id":  second(hub.Download(ctx, client.Download{Partner: "acme"}, io.Discard)),
		"a receipt of no id":   second(hub.Receipt(ctx, "acme", "")),
		"a confirmation of ..": hub.Confirm(ctx, "acme", ".."),
		"the GUID ..":          second(hub.Transaction(ctx, "..")),
	} {
		if _, ok := errors.AsType[*client.InputError](err); !ok {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestADownloadWithAnotherDigestIsWithheld(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) { io.WriteString(w, "content") })
	for expected, want := range map[string]error{"content": nil, "other": client.ErrDigestMismatch} {
		download := client.Download{ID: id, SHA256: fmt.Sprintf("%X", sha256.Sum256([]byte(expected)))}
		var out strings.Builder
		if _, err := hub.Download(t.Context(), download, &out); !errors.Is(err, want) || (out.String() == "content") != (want == nil) {
			t.Errorf("%s: wrote %q: %v", expected, &out, err)
		}
		dir := t.TempDir()
		_, err := hub.DownloadFile(t.Context(), download, filepath.Join(dir, "message"))
		if files, _ := os.ReadDir(dir); !errors.Is(err, want) || (len(files) == 1) != (want == nil) {
			t.Errorf("%s: left %v: %v", expected, files, err)
		}
	}
}

func TestNextTakesOnlyAnAnswerThatNamesItsMessage(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, call int) {
		if call == 1 {
			http.Error(w, `{"code":"nothing_new","detail":"x","retryable":true}`, http.StatusNotFound)
			return
		}
		io.WriteString(w, "a proxy's sign-in page")
	})
	var out strings.Builder
	if _, found, err := hub.Next(t.Context(), client.NextQuery{After: id}, &out); found || err != nil || calls.Load() != 1 {
		t.Errorf("with nothing new: found is %t after %d calls: %v", found, calls.Load(), err)
	}
	if _, found, err := hub.Next(t.Context(), client.NextQuery{After: id}, &out); found || err == nil || out.Len() > 0 {
		t.Errorf("found is %t, with %q: %v", found, &out, err)
	}
}
