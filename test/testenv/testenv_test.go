package testenv_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/testenv"
)

func TestFreePortIsNeverHandedOutTwice(t *testing.T) {
	t.Parallel()
	seen := map[int]bool{}
	for range 500 { // Unguarded draws would repeat with a chance of 99.8%.
		port := testenv.FreePort(t)
		equal(t, seen[port], false)
		seen[port] = true
	}
}

func TestCertificatesServeMutualTLS(t *testing.T) {
	t.Parallel()
	pki := testenv.Certificates(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, r.TLS.VerifiedChains[0][0].Subject.CommonName)
	}))
	fromFiles, err := tls.LoadX509KeyPair(pki.ServerCertFile, pki.ServerKeyFile)
	check(t, err)
	server.TLS = pki.ServerTLS()
	server.TLS.Certificates = []tls.Certificate{fromFiles}
	server.StartTLS()
	defer server.Close()

	client := http.Client{Transport: &http.Transport{TLSClientConfig: pki.ClientTLS(), DisableKeepAlives: true}}
	response, err := client.Get(server.URL)
	check(t, err)
	equal(t, readAll(t, response.Body), "client")
}

// ending is a TB that reports how it was ended.
type ending struct {
	testenv.TB
	how chan string
}

func (e ending) Fatalf(string, ...any) { e.how <- "failed"; runtime.Goexit() }
func (e ending) Skipf(string, ...any)  { e.how <- "skipped"; runtime.Goexit() }

func TestMissingProgramIsANamedSkipButFailsInCI(t *testing.T) {
	skips := filepath.Join(t.TempDir(), "skips")
	t.Setenv("WAYBILL_TEST_SKIPS", skips)
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		tb := ending{t, make(chan string)}
		go testenv.Program(tb, "no-such-program")
		equal(t, <-tb.how, want)
	}
	recorded, err := os.ReadFile(skips)
	check(t, err)
	equal(t, string(recorded), filepath.Join("test", "testenv")+": needs no-such-program\n")
}

func TestServersDieWithTheTestProcess(t *testing.T) {
	if os.Getenv("WAYBILL_TEST_ABANDON") != "" {
		fmt.Println(testenv.StartClamd(t, testenv.ClamdOptions{}).Address)
		os.Exit(3) // No cleanup runs.
	}
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	t.Parallel()
	testenv.Program(t, "clamd")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "WAYBILL_TEST_ABANDON=1", "TMPDIR="+t.TempDir())
	output, _ := child.Output()
	if child.ProcessState.ExitCode() != 3 {
		t.Fatalf("the child did not get to start a server:\n%s", output)
	}
	testenv.Eventually(t, "the server's port is free", func() bool {
		listener, err := net.Listen("tcp", strings.TrimSpace(string(output)))
		return err == nil && listener.Close() == nil
	})
}
