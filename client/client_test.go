package client_test

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const id = "0b9f6c1e-5d0a-4c57-9a43-6f2f0c7d8e11"

// standIn serves handle, which is told the number of the call from 1.
func standIn(t *testing.T, options client.Options, handle func(w http.ResponseWriter, r *http.Request, call int)) (*client.Client, *atomic.Int32) {
	t.Helper()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, int(calls.Add(1))) }))
	t.Cleanup(server.Close)
	options.URL, options.Token = server.URL+"/", "\ufeffBearer secret\r\n"
	hub, err := client.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return hub, &calls
}

func order() client.Upload {
	return client.Upload{ID: id, Partner: "acme", Type: "Order", Content: io.NewSectionReader(strings.NewReader("<order/>"), 0, 8)}
}

func breakOff(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "100")
	io.WriteString(w, "the start of a longer body")
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestAnUploadIsRepeatedWhole(t *testing.T) {
	t.Parallel()
	hub, calls := standIn(t, client.Options{Retries: 2}, func(w http.ResponseWriter, r *http.Request, call int) {
		if body, _ := io.ReadAll(r.Body); string(body) != "<order/>" || !strings.HasSuffix(r.URL.Path, id) || r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("call %d: %s with %q", call, r.URL, body)
		}
		if call == 1 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(map[int]int{2: 502, 3: 201}[call])
	})
	if err := hub.Send(t.Context(), order()); err != nil || calls.Load() != 3 {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
}

func TestOnlyPassingFaultsAreRepeated(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		body   string
		calls  int32
	}{
		{503, `{"code":"unavailable","detail":"x","retryable":true}`, 2},
		{429, "<html>", 2},
		{409, `{"code":"conflict","detail":"x"}`, 1},
		{403, `{"code":"blocked","detail":"x","retryable":true}`, 1},
		{500, "", 1},
		{307, "", 1},
		{200, "a proxy's sign-in page", 1},
	} {
		hub, calls := standIn(t, client.Options{Retries: 1}, func(w http.ResponseWriter, _ *http.Request, _ int) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			io.WriteString(w, c.body)
		})
		if err := hub.Send(t.Context(), order()); err == nil || calls.Load() != c.calls {
			t.Errorf("%d: %v after %d calls, want an error after %d", c.status, err, calls.Load(), c.calls)
		}
	}
}

func TestSilenceEndsAnAttempt(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{Timeout: 50 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request, _ int) { <-r.Context().Done() })
	if _, err := client.Get[struct{}](t.Context(), hub, "/api/admin/v1/outbox", nil); !client.Passing(err) || !strings.Contains(err.Error(), "silent for 50ms") {
		t.Error(err)
	}
}

func TestAnInterruptEndsTheRetries(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hub, calls := standIn(t, client.Options{Retries: 100, OnRetry: func(error, time.Duration) { cancel() }},
		func(w http.ResponseWriter, _ *http.Request, _ int) { w.WriteHeader(503) })
	if err := hub.Send(ctx, order()); !errors.Is(err, context.Canceled) || calls.Load() != 1 {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
}

func TestADownloadIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{Retries: 1}, func(w http.ResponseWriter, _ *http.Request, call int) {
		if call != 4 && call != 6 {
			breakOff(w)
		}
		io.WriteString(w, "whole")
	})
	dir := t.TempDir()
	path := filepath.Join(dir, "message")
	if err := os.WriteFile(path, []byte("older"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"older", "whole"} {
		_, err := hub.Save(t.Context(), client.Download{ID: id}, path)
		got, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		info, _ := os.Stat(path)
		if string(got) != want || len(files) != 1 || client.BrokenOff(err) != (want == "older") || info.Mode().Perm() != 0o600 {
			t.Errorf("want %q alone, got %q (%v) among %v: %v", want, got, info.Mode(), files, err)
		}
	}
	var out strings.Builder
	if _, err := hub.Copy(t.Context(), client.Download{ID: id}, &out); err != nil || out.String() != "whole" {
		t.Errorf("copied %q: %v", &out, err)
	}
}

func TestAListedIDCannotBeAPath(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) {
		io.WriteString(w, `{"messages":[{"messageId":"../outside"}]}`)
	})
	if list, err := hub.List(t.Context(), client.Poll{}, 0); err == nil {
		t.Error(list)
	}
}

func TestAPrivateAuthority(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(201) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	send := func(caFile string) error {
		hub, err := client.New(client.Options{URL: server.URL, Token: "t", CAFile: caFile})
		if err != nil {
			t.Fatal(err)
		}
		defer hub.Close()
		return hub.Send(t.Context(), order())
	}
	if err := send(file); err != nil {
		t.Error(err)
	}
	if err := send(""); err == nil || client.Passing(err) || !strings.Contains(err.Error(), "--ca-file") {
		t.Errorf("without the authority: %v", err)
	}
}

func TestDerivedIDs(t *testing.T) {
	t.Parallel()
	digest, other := sha256.Sum256([]byte("<order/>")), sha256.Sum256([]byte("<other/>"))
	upload := order()
	// A change here would make cron send every old file as a new message.
	if got := upload.DerivedID(digest[:]); got != "53fe230e-7945-86bc-8fd4-23eb6928315a" {
		t.Errorf("the derivation has changed: %s", got)
	}
	for _, u := range []client.Upload{{Partner: "acm", Type: "eOrder"}, {Partner: "bolt", Type: "Order"}, {Partner: "acme", Type: "Offer"}, {Partner: "acme", Type: "Order", Topic: "t"}} {
		if u.DerivedID(digest[:]) == upload.DerivedID(digest[:]) {
			t.Errorf("%+v has the same id", u)
		}
	}
	if upload.DerivedID(other[:]) == upload.DerivedID(digest[:]) {
		t.Error("other content has the same id")
	}
}
