package client_test

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const id = "0b9f6c1e-5d0a-4c57-9a43-6f2f0c7d8e11"

// standIn serves handle, which is told the number of the call from 1.
func standIn(t *testing.T, options client.Options, handle func(w http.ResponseWriter, r *http.Request, call int)) (*client.Client, *atomic.Int32) {
	t.Helper()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, int(calls.Add(1))) }))
	t.Cleanup(server.Close)
	options.URL, options.Token = server.URL+"/", "secret"
	hub, err := client.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return hub, &calls
}

func order() client.Upload {
	return client.Upload{ID: id, Partner: "acme", Type: "Order", Body: strings.NewReader("<order/>")}
}

func breakOff(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "100")
	io.WriteString(w, "the start of a longer body")
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func brokenOff(err error) bool {
	broken, ok := errors.AsType[*client.ConnectionError](err)
	return ok && broken.Partial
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
	if _, err := hub.Send(t.Context(), order()); err != nil || calls.Load() != 3 {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
}

func TestOnlyTransientFaultsAreRepeated(t *testing.T) {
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
		if _, err := hub.Send(t.Context(), order()); err == nil || calls.Load() != c.calls {
			t.Errorf("%d: %v after %d calls, want an error after %d", c.status, err, calls.Load(), c.calls)
		}
	}
}

func TestSilenceEndsAnAttempt(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{Retries: -1, Timeout: 50 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request, _ int) { <-r.Context().Done() })
	if _, err := client.Get[struct{}](t.Context(), hub, "/api/admin/v1/outbox", nil); !client.IsTransient(err) || !strings.Contains(err.Error(), "silent for 50ms") {
		t.Error(err)
	}
}

func TestAnInterruptEndsTheRetries(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hub, calls := standIn(t, client.Options{Retries: 100, OnRetry: func(error, time.Duration) { cancel() }},
		func(w http.ResponseWriter, _ *http.Request, _ int) { w.WriteHeader(503) })
	if _, err := hub.Send(ctx, order()); !errors.Is(err, context.Canceled) || calls.Load() != 1 {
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
		_, err := hub.DownloadFile(t.Context(), client.Download{ID: id}, path)
		got, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		info, _ := os.Stat(path)
		if string(got) != want || len(files) != 1 || brokenOff(err) != (want == "older") || info.Mode().Perm() != 0o600 {
			t.Errorf("want %q alone, got %q (%v) among %v: %v", want, got, info.Mode(), files, err)
		}
	}
	var out strings.Builder
	if _, err := hub.Download(t.Context(), client.Download{ID: id}, &out); err != nil || out.String() != "whole" {
		t.Errorf("copied %q: %v", &out, err)
	}
}

func TestAListedIDCannotBeAPath(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) {
		io.WriteString(w, `{"messages":[{"messageId":"../outside"}]}`)
	})
	if list, err := hub.List(t.Context(), client.ListQuery{}); err == nil {
		t.Error(list)
	}
}

func TestAPrivateAuthority(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(201) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	send := func(trust *tls.Config) error {
		hub, err := client.New(client.Options{URL: server.URL, Token: "t", TLSConfig: trust})
		if err != nil {
			t.Fatal(err)
		}
		defer hub.Close()
		_, err = hub.Send(t.Context(), order())
		return err
	}
	authorities := x509.NewCertPool()
	authorities.AddCert(server.Certificate())
	if err := send(&tls.Config{RootCAs: authorities}); err != nil {
		t.Error(err)
	}
	if err := send(nil); err == nil || client.IsTransient(err) || !strings.Contains(err.Error(), "is not trusted") {
		t.Errorf("without the authority: %v", err)
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:1"
	for name, options := range map[string]client.Options{
		"no URL":             {Token: "t"},
		"a user in the URL":  {URL: "http://me@127.0.0.1:1", Token: "t"},
		"a query in the URL": {URL: url + "?a", Token: "t"},
		"no token":           {URL: url},
		"two words":          {URL: url, Token: "Bearer t"},
		"a negative timeout": {URL: url, Token: "t", Timeout: -1},
		"a broken name":      {URL: url, Token: "t", UserAgent: "pay\nments"},
		"TLS twice":          {URL: url, Token: "t", TLSConfig: &tls.Config{}, Transport: &http.Transport{}},
	} {
		if _, err := client.New(options); err == nil {
			t.Errorf("%s is taken", name)
		}
	}
}

func TestDerivedIDs(t *testing.T) {
	t.Parallel()
	hub, _ := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request, _ int) { w.WriteHeader(201) })
	derive := func(upload client.Upload, content string) wire.MessageID {
		upload.Body = strings.NewReader(content)
		stored, err := hub.Publish(t.Context(), upload)
		if err != nil {
			t.Fatal(err)
		}
		return stored.ID
	}
	upload := client.Upload{Partner: "acme", Type: "Order"}
	// A change here would make cron send every old file as a new message.
	first := derive(upload, "<order/>")
	if first != "53fe230e-7945-86bc-8fd4-23eb6928315a" {
		t.Errorf("the derivation has changed: %s", first)
	}
	for _, u := range []client.Upload{{Partner: "acm", Type: "eOrder"}, {Partner: "bolt", Type: "Order"}, {Partner: "acme", Type: "Offer"}, {Partner: "acme", Type: "Order", Topic: "t"}} {
		if derive(u, "<order/>") == first {
			t.Errorf("%+v has the same id", u)
		}
	}
	if derive(upload, "<other/>") == first {
		t.Error("other content has the same id")
	}
	space := uuid.MustParse("5d1f0c52-8a7e-4b39-9c64-2e7b1f3a6d08")
	want := uuid.NewHash(sha256.New(), space, fmt.Appendf(nil, "%x/%x/%x/key/%x", "acme", "Order", "t", "rent-é"), 8)
	if got := derive(client.Upload{Partner: "acme", Type: "Order", Topic: "t", Key: "rent-é"}, "any"); string(got) != want.String() {
		t.Errorf("the derivation from a key has changed: %s, want %s", got, want)
	}
}

func TestRandomIDsAreUUIDs(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, text := range []string{string(client.NewGUID()), string(client.NewGUID()), string(client.NewMessageID())} {
		parsed, err := uuid.Parse(text)
		if err != nil || parsed.String() != text || parsed.Version() != 4 || parsed.Variant() != uuid.RFC4122 || seen[text] {
			t.Errorf("%s: %v", text, err)
		}
		seen[text] = true
	}
}

// net/http goes on with a handshake after its request has ended.
func TestASilentHandshakeIsGivenUp(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	hub, err := client.New(client.Options{URL: "https://" + listener.Addr().String(), Token: "t", Timeout: 50 * time.Millisecond, ResendFor: -1})
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	if _, err := hub.Relay(t.Context(), transfer()); ending(t, err) != "unknown" {
		t.Fatalf("got %v", err)
	}
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the client keeps the connection, and a goroutine with it")
	}
}
