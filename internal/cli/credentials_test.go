package cli

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATokenIsTakenAsItIsPasted(t *testing.T) {
	for pasted, want := range map[string]int{"\ufeffBearer secret\r\n": exitOK, " secret ": exitOK, "secret too": exitUsage, " ": exitUsage} {
		code, complaints := against(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != "Bearer secret" {
				t.Errorf("%q was sent as %q", pasted, got)
			}
			io.WriteString(w, "{}")
		}, "", io.Discard, "events", "--token", pasted)
		if code != want {
			t.Errorf("%q: exit %d, %s", pasted, code, complaints)
		}
	}
}

func TestAPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "{}") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for caFile, want := range map[string]int{file: exitOK, "": exitFailure} {
		var complaints strings.Builder
		code := Run(t.Context(), []string{"events", "--url", server.URL, "--token", "t", "--ca-file", caFile}, nil, io.Discard, &complaints)
		if code != want || strings.Contains(complaints.String(), "--ca-file") != (want != exitOK) {
			t.Errorf("with %q: exit %d, %s", caFile, code, &complaints)
		}
	}
}
