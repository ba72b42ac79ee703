package config_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/test/testenv"
)

func TestCertificatesLoadAsAWindowsEditorSavesThem(t *testing.T) {
	pki := testenv.Certificates(t)
	for _, path := range []string{pki.CAFile, pki.ClientCertFile, pki.ClientKeyFile} {
		pem, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, append([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(pem, []byte("\n"), []byte("\r\n"))...), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	built, err := config.ClientTLS{CAFile: pki.CAFile, CertFile: pki.ClientCertFile, KeyFile: pki.ClientKeyFile}.Build()
	if err != nil || len(built.Certificates) != 1 {
		t.Errorf("got %v", err)
	}
}
