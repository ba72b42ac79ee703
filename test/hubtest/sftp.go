package hubtest

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// SFTPConfig switches the SFTP door on, at a port that is new at each start. For one
// that stays, configure sftp.listen with a testenv.FreeAddress.
const SFTPConfig = "sftp: {listen: \"127.0.0.1:0\"}\n"

const signInTimeout = time.Minute

// SFTPPartner is a partner with an account and both kinds of credential.
type SFTPPartner struct {
	ID, APIKey string
	// KeyFile holds Key, which is an Ed25519 key. KeyFile + ".pub" is its public part.
	KeyFile string
	Key     ssh.Signer
	// APIKeyID and KeyID name the credentials to an operator.
	APIKeyID, KeyID string
	// HostKey is that of the node which has added the partner.
	HostKey ssh.PublicKey
}

// AddSFTPPartner adds an account. Limits are members of its JSON, such as `"types":["Order"]`.
func (n *Node) AddSFTPPartner(t testing.TB, id string, limits ...string) *SFTPPartner {
	t.Helper()
	p := &SFTPPartner{ID: id, KeyFile: filepath.Join(t.TempDir(), "id_ed25519"), HostKey: n.HostKey(t)}
	_, private, _ := ed25519.GenerateKey(nil) // None of these can fail.
	p.Key, _ = ssh.NewSignerFromKey(private)
	block, _ := ssh.MarshalPrivateKey(private, "")
	public := ssh.MarshalAuthorizedKey(p.Key.PublicKey())
	if err := errors.Join(os.WriteFile(p.KeyFile, pem.EncodeToMemory(block), 0o600), os.WriteFile(p.KeyFile+".pub", public, 0o600)); err != nil {
		t.Fatal(err)
	}

	n.ChangePartner(t, "accounts/add", id, append(limits, `"confirm":true`)...)
	type added struct{ ID, APIKey string }
	apiKey := JSON[added](n.ChangePartner(t, "credentials/add", id, `"apiKey":true`))
	p.APIKey, p.APIKeyID = apiKey.APIKey, apiKey.ID
	p.KeyID = JSON[added](n.ChangePartner(t, "credentials/add", id, fmt.Sprintf(`"sshKey":%q`, public))).ID
	return p
}

// ChangePartner posts an operator's action on a partner, such as "accounts/disable", with further members of JSON.
func (n *Node) ChangePartner(t testing.TB, action, id string, members ...string) Answer {
	t.Helper()
	name, _ := json.Marshal(id) // It is a string.
	body := strings.Join(append([]string{`"kind":"partner","reason":"a test","name":` + string(name)}, members...), ",")
	return n.Admin().In(t).Do(http.MethodPost, "/api/admin/v1/"+action, "{"+body+"}", "Content-Type", "application/json").Want(http.StatusOK)
}

// HostKey returns the key that the SFTP door shows, which must be one that the node has logged.
func (n *Node) HostKey(t testing.TB) (shown ssh.PublicKey) {
	t.Helper()
	_, err := ssh.Dial("tcp", n.SFTPAddress, &ssh.ClientConfig{HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
		shown = key
		return errors.New("only the key was wanted")
	}})
	if shown == nil || !strings.Contains(n.Log(), ssh.FingerprintSHA256(shown)) {
		t.Fatalf("the SFTP door at %q shows no key that the node has logged: %v", n.SFTPAddress, err)
	}
	return shown
}

// SSHConfig signs in with the partner's key.
func (p *SFTPPartner) SSHConfig() *ssh.ClientConfig {
	return &ssh.ClientConfig{User: p.ID, Auth: []ssh.AuthMethod{ssh.PublicKeys(p.Key)}, HostKeyCallback: ssh.FixedHostKey(p.HostKey)}
}

// Connect signs in at a node's SFTPAddress or a proxy's, until the test ends.
func (p *SFTPPartner) Connect(t testing.TB, address string, options ...sftp.ClientOption) *SFTPClient {
	t.Helper()
	c, err := DialSFTP(address, p.SSHConfig(), options...)
	if err != nil {
		t.Fatalf("SFTP as %s: %v", p.ID, err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// SFTPClient is one session on a connection of its own.
type SFTPClient struct {
	*sftp.Client
	SSH *ssh.Client
}

// DialSFTP is Connect for one who expects failures. It may be called from any goroutine.
func DialSFTP(address string, config *ssh.ClientConfig, options ...sftp.ClientOption) (*SFTPClient, error) {
	socket, err := net.DialTimeout("tcp", address, signInTimeout)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(signInTimeout, func() { _ = socket.Close() }).Stop()
	secure, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if err != nil {
		return nil, err
	}
	c := &SFTPClient{SSH: ssh.NewClient(secure, channels, requests)}
	if c.Client, err = sftp.NewClient(c.SSH, options...); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return c, nil
}

// Close drops the connection, and closes no file first.
func (c *SFTPClient) Close() error {
	err := c.SSH.Close()
	_ = c.Client.Close() // It waits for the client's goroutine.
	return err
}

// Put writes a file. Like most clients, it closes the file after a failed write too.
func (c *SFTPClient) Put(path, content string) error {
	file, err := c.Create(path)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, content)
	return errors.Join(err, file.Close())
}

// Get reads a file to its end, and closes it.
func (c *SFTPClient) Get(path string) (string, error) {
	file, err := c.Open(path)
	if err != nil {
		return "", err
	}
	var content strings.Builder
	_, err = file.WriteTo(&content)
	return content.String(), errors.Join(err, file.Close())
}

// Names lists a folder, in the server's order.
func (c *SFTPClient) Names(folder string) (names []string, _ error) {
	entries, err := c.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
