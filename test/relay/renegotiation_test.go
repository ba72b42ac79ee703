package relay_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func startRenegotiatingBank(t *testing.T, pki *testenv.PKI) (url string) {
	server := exec.CommandContext(t.Context(), testenv.Program(t, "node"), "testdata/renegotiating.mjs", pki.CAFile, pki.ServerCertFile, pki.ServerKeyFile)
	if _, err := server.StdinPipe(); err != nil { // the server ends with it
		t.Fatal(err)
	}
	output, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	var port int
	if _, err := fmt.Fscan(output, &port); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("https://127.0.0.1:", port)
}

func TestABackendMayAskForTheCertificateByRenegotiation(t *testing.T) {
	t.Parallel()
	pki := testenv.Certificates(t)
	s := &stage{T: t, target: "bank"}
	s.app = hubtest.NewSite(t, hubtest.Embedded).Configure(`relay:
  targets:
    bank: {url: %[1]q, timeout: 90s, tls: {ca_file: %[2]q, cert_file: %[3]q, key_file: %[4]q}}
    anonymous: {url: %[1]q, timeout: 90s, tls: {ca_file: %[2]q}}`,
		startRenegotiatingBank(t, pki), pki.CAFile, pki.ClientCertFile, pki.ClientKeyFile).Start().App("mobile")
	for _, size := range []int{10, 500_000, 10} { // on one connection
		s.wantText(s.want(s.sendBody(hubtest.NewID(), strings.Repeat("x", size)), "200 DONE 0000").Body, fmt.Sprint("took ", size, " bytes"))
	}
	// The backend has read the request by the time it misses the certificate.
	s.target = "anonymous"
	s.want(s.send(hubtest.NewID()), "504 UNKNOWN E901")
}
