package sftp_test

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func (p *partner) signIn(user string, method ssh.AuthMethod) error {
	config := p.SSHConfig()
	config.User, config.Auth = user, []ssh.AuthMethod{method}
	client, err := hubtest.DialSFTP(p.hub.SFTPAddress, config)
	if err == nil {
		_ = client.Close()
	}
	return err
}

// publicOnly offers a key whose private part it does not have.
type publicOnly struct{ ssh.Signer }

func (publicOnly) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	return nil, errors.New("no private key")
}

// addRSAKey gives the partner a key that signs with one algorithm.
func (p *partner) addRSAKey() (signing func(algorithm string) ssh.AuthMethod) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	p.must(err)
	key, err := ssh.NewSignerFromKey(private)
	p.must(err)
	p.hub.ChangePartner(p.t, "credentials/add", p.ID, fmt.Sprintf(`"sshKey":%q`, ssh.MarshalAuthorizedKey(key.PublicKey())))
	return func(algorithm string) ssh.AuthMethod {
		limited, err := ssh.NewSignerWithAlgorithms(key.(ssh.AlgorithmSigner), []string{algorithm})
		p.must(err)
		return ssh.PublicKeys(limited)
	}
}

func TestAccess(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) { startHub(t, site, "").subtests(t, access) })
}

var access = map[string]func(*testing.T, *partner){
	"a credential holds only for its own partner": func(t *testing.T, p *partner) {
		other, app := p.hub.newPartner(t), "erp-"+p.ID
		admin := p.hub.Admin().In(t)
		admin.Do(http.MethodPost, "/api/admin/v1/accounts/add", fmt.Sprintf(`{"kind":"app","name":%q}`, app), "Content-Type", "application/json").Want(200)
		appKey := hubtest.JSON[struct{ APIKey string }](admin.Do(http.MethodPost, "/api/admin/v1/credentials/add",
			fmt.Sprintf(`{"kind":"app","name":%q,"apiKey":true}`, app), "Content-Type", "application/json").Want(200)).APIKey

		p.must(p.signIn(p.ID, ssh.Password(p.APIKey+"\r\n")))
		p.must(p.signIn(p.ID, ssh.PublicKeys(other.Key, p.Key)))
		for _, wrong := range []error{
			p.signIn(p.ID, ssh.Password(other.APIKey)), p.signIn(p.ID, ssh.PublicKeys(other.Key)), p.signIn(p.ID, ssh.Password("")),
			p.signIn(p.ID, ssh.Password(p.hub.Partner(p.ID).Token)), p.signIn(p.APIKey, ssh.Password(p.ID)), p.signIn(app, ssh.Password(appKey)),
		} {
			p.refused(wrong, "unable to authenticate")
		}
		p.refused(p.signIn(p.ID, ssh.PublicKeys(publicOnly{p.Key})), "no private key")
		p.hub.AwaitLog(t, 1, "a sign-in was refused", "door=sftp", app, "an application's")
		if log := p.hub.Log(); strings.Contains(log, p.APIKey) || strings.Contains(log, other.APIKey) {
			t.Error("a key has reached the log")
		}
	},
	"a partner that is disabled loses its open session and its upload": func(t *testing.T, p *partner) {
		file := p.create("/send/Order/a.csv")
		p.must(writeAt(file, "one", 0))
		p.hub.ChangePartner(t, "accounts/disable", p.ID)
		_ = p.SSH.Wait() // The hub ends it, though the client asks for nothing.
		p.hub.AwaitLog(t, 1, "an SFTP connection was ended", p.ID, "disabled")
		p.refused(p.signIn(p.ID, ssh.PublicKeys(p.Key)), "unable to authenticate")
		p.hub.ChangePartner(t, "accounts/enable", p.ID)
		p.at(p.hub.SFTPAddress).wantMessages(0)
	},
	"a credential that is removed ends its own sessions only": func(t *testing.T, p *partner) {
		config := p.SSHConfig()
		config.Auth = []ssh.AuthMethod{ssh.Password(p.APIKey)}
		byPassword, err := hubtest.DialSFTP(p.hub.SFTPAddress, config)
		p.must(err)
		defer byPassword.Close()
		p.hub.Admin().In(t).Do(http.MethodPost, "/api/admin/v1/credentials/remove", fmt.Sprintf(`{"id":%q,"reason":"lost"}`, p.KeyID),
			"Content-Type", "application/json").Want(200)
		_ = p.SSH.Wait()
		p.must(byPassword.Put("/send/Order/a.csv", "one"))
	},
	"there is no shell, command or forwarding": func(t *testing.T, p *partner) {
		v := p.visit(p.hub.SFTPAddress)
		shell := []string{testenv.Program(t, "ssh"), "-F", ".ssh/config", "hub"}
		oldSCP := []string{testenv.Program(t, "scp"), "-O", "-F", ".ssh/config", v.write("a.csv", "one"), "hub:/send/Order/"}
		for _, argv := range [][]string{shell, append(shell, "true"), oldSCP} {
			if output, err := v.try(argv); err == nil || !strings.Contains(output, "waybill: only SFTP") {
				t.Errorf("%q: %v\n%s", argv, err, output)
			}
		}
		for name, begin := range map[string]func(*ssh.Session) error{
			"another subsystem": func(s *ssh.Session) error { return s.RequestSubsystem("netconf") },
			"a terminal":        func(s *ssh.Session) error { return s.RequestPty("vt100", 24, 80, nil) },
		} {
			session, err := p.SSH.NewSession()
			p.must(err)
			if begin(session) == nil {
				t.Errorf("%s was granted", name)
			}
			_ = session.Close()
		}
		_, err := p.SSH.Dial("tcp", p.hub.Address)
		p.refused(err, "only SFTP")
		_, err = p.SSH.Listen("tcp", "127.0.0.1:0")
		p.refused(err, "denied")
		p.wantNames("/", "receipts", "receive", "send")
	},
}
