package hostkey

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	edKey   = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	openSSH = string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(edKey, ""))))
	openSSL = string(pem.EncodeToMemory(&pem.Block{Type: "EC PARAMETERS", Bytes: []byte{6}})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))}))
)

func TestAllWhoStartAtOnceGetOneKey(t *testing.T) {
	path, seen := filepath.Join(t.TempDir(), "new", "host.key"), make([]string, 8)
	var starts sync.WaitGroup
	for i := range seen {
		starts.Go(func() { seen[i] = must(ReadOrCreate(path)).String() })
	}
	starts.Wait()
	for _, key := range seen {
		if key != must(Read(path)).String() || !strings.HasPrefix(key, "ecdsa-sha2-nistp256 SHA256:") {
			t.Fatalf("the keys: %q", seen)
		}
	}
}

func TestAFileGivesItsKeysOrSaysWhyNot(t *testing.T) {
	for content, want := range map[string]string{
		openSSH + "\n" + openSSL:                             ", ecdsa-sha2-nistp256 SHA256:",
		"\uFEFF" + strings.ReplaceAll(openSSH, "\n", "\r\n"): "ssh-ed25519 SHA256:",
		strings.TrimSpace(openSSH):                           "ssh-ed25519 SHA256:",
		openSSH + openSSH:                                    "two keys of the type ssh-ed25519",
		openSSL + openSSH[:200]:                              "damaged",
		"":                                                   "no private key",
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: []byte("x")})):           "damaged",
		string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(edKey, "", []byte("x"))))): "passphrase",
	} {
		path := filepath.Join(t.TempDir(), "host.key")
		must(0, os.WriteFile(path, []byte(content), 0o600))
		keys, err := ReadOrCreate(path)
		got := keys.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || string(must(os.ReadFile(path))) != content {
			t.Errorf("got %q, want %q and the file unchanged", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(openSSH + openSSL))
	f.Fuzz(func(t *testing.T, content []byte) {
		if keys, err := parse(content); (err == nil) != (keys.String() != "") {
			t.Errorf("got %s and %v", keys, err)
		}
	})
}
