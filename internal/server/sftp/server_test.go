package sftp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/lib/hostkey"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/store/sqlite"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type uncounted struct{}

func (uncounted) Connected(int)                          {}
func (uncounted) Ended(Operation, Result, time.Duration) {}

// door has real accounts, and mailboxes without a store, which do for the top of the tree.
type door struct {
	*Server
	t        *testing.T
	address  string
	password map[string]string
}

var (
	acme   = account.Key{Kind: auth.Partner, Name: "acme"}
	intent = audit.Intent{Actor: "test"}
)

func startDoor(t *testing.T, change func(*limits)) *door {
	t.Parallel()
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	db := must(sqlite.Open(t.Context(), filepath.Join(dir, "waybill.db")))
	t.Cleanup(func() { _ = db.Close() })
	d, accounts, bounds := &door{t: t, password: map[string]string{}}, account.New(db, false), defaultLimits
	for _, name := range []string{acme.Name, "globex"} {
		partner := account.Key{Kind: auth.Partner, Name: name}
		key, digest := account.NewAPIKey()
		must(accounts.Add(t.Context(), account.Addition{Key: partner}, intent))
		must(accounts.AddCredential(t.Context(), partner, account.Credential{Kind: account.APIKey, Digest: digest}, intent))
		d.password[name] = key
	}
	change(&bounds)
	d.Server = must(newServer(Options{
		HostKeys: must(hostkey.ReadOrCreate(filepath.Join(dir, "host.key"))), SignIn: signin.Service{Control: control.New(db, false), Accounts: accounts},
		Mailboxes: mailbox.New(mailbox.Options{}), Telemetry: uncounted{}, Log: log, RefusalLog: log, RequestLog: log,
	}, bounds))
	listener, served := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	d.address = listener.Addr().String()
	go func() { served <- d.Serve(listener) }()
	t.Cleanup(func() {
		if err := errors.Join(d.Close(), <-served); err != nil {
			t.Error(err)
		}
		if held := d.strangers.Used() + d.connections.Used() + d.sessions.Used() + d.listedNames.Used(); held != 0 {
			t.Errorf("%d places were never given back", held)
		}
	})
	return d
}

func (d *door) dial(user string, method ssh.AuthMethod) (*ssh.Client, error) {
	client, err := ssh.Dial("tcp", d.address, &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{method}, HostKeyCallback: ssh.FixedHostKey(d.HostKeys[0].PublicKey())})
	if err == nil {
		d.t.Cleanup(func() { _ = client.Close() })
	}
	return client, err
}

func (d *door) connect(user string) *ssh.Client {
	return must(d.dial(user, ssh.Password(d.password[user])))
}

func (d *door) refused(err error, words string) {
	d.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		d.t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func second[T any](_ T, err error) error { return err }

// rawSession begins SFTP for a client that writes the packets itself.
func rawSession(client *ssh.Client) ssh.Channel {
	channel, requests, err := client.OpenChannel("session", nil)
	go ssh.DiscardRequests(must(requests, err))
	must(channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})))
	must(channel.Write(packet(packetInit, 3)))
	return channel
}

func TestStrangersAreBoundedAndDoNotDisturbAPartner(t *testing.T) {
	d := startDoor(t, func(l *limits) { l.strangersPerAddress = 2 })
	partner := must(sftp.NewClient(d.connect("acme")))
	for range 2 {
		silent := must(net.Dial("tcp", d.address))
		defer silent.Close()
		must(silent.Read(make([]byte, 1)))
	}
	third := must(net.Dial("tcp", d.address))
	defer third.Close()
	if said := must(io.ReadAll(third)); !bytes.Contains(said, []byte("too many sign-ins")) {
		t.Errorf("one too many was told %q", said)
	}
	must(partner.Stat("/receive"))
}

func TestAStrangerHasLittleTime(t *testing.T) {
	d := startDoor(t, func(l *limits) { l.signIn = 10 * time.Millisecond })
	silent := must(net.Dial("tcp", d.address))
	defer silent.Close()
	must(io.ReadAll(silent))
}

func TestAStrangerHasFewAttempts(t *testing.T) {
	d, attempts := startDoor(t, func(l *limits) { l.attempts = 3 }), 0
	_, err := d.dial("acme", ssh.RetryableAuthMethod(ssh.PasswordCallback(func() (string, error) {
		attempts++
		return "wrong", nil
	}), 50))
	if err == nil || attempts < 3 || attempts > 4 { // The client may have begun a fourth.
		t.Errorf("after %d attempts: %v", attempts, err)
	}
}

type publicOnly struct{ ssh.Signer }

func (publicOnly) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	return nil, errors.New("no private key")
}

func TestAskingAboutAKeyIsNoUseOfIt(t *testing.T) {
	d := startDoor(t, func(*limits) {})
	accounts, key := d.SignIn.Accounts, d.HostKeys[0] // any key will do
	added := must(accounts.AddCredential(t.Context(), acme, account.Credential{Kind: account.SSHKey, Digest: account.SSHKeyDigest(key.PublicKey().Marshal())}, intent))
	used := func() bool {
		must(0, accounts.Flush(t.Context()))
		record := must(accounts.Get(t.Context(), acme))
		credential, _ := record.Credential(added.ID)
		return !credential.LastUsed.IsZero()
	}
	d.refused(second(d.dial("acme", ssh.PublicKeys(publicOnly{key}))), "no private key")
	if used() {
		t.Error("the question counts as a use")
	}
	if must(d.dial("acme", ssh.PublicKeys(key))); !used() {
		t.Error("the sign-in does not count as a use")
	}
}

func TestAPartnersConnectionsAndSessionsAreBounded(t *testing.T) {
	d := startDoor(t, func(l *limits) {
		l.connectionsPerPartner, l.connections, l.sessionsPerConnection, l.sessionsPerPartner = 2, 3, 2, 3
	})
	one, two := d.connect("acme"), d.connect("acme")
	must(one.NewSession())
	last := must(one.NewSession())
	d.refused(second(one.NewSession()), "sessions on this connection")
	must(two.NewSession())
	d.refused(second(two.NewSession()), "SFTP sessions of yours")
	d.refused(second(d.connect("acme").NewSession()), "SFTP connections of yours")
	must(d.connect("globex").NewSession())
	d.refused(second(d.connect("globex").NewSession()), "SFTP connections are")

	must(0, last.Close())
	testenv.Eventually(t, "a closed session makes room", func() bool { return second(two.NewSession()) == nil })
}

func TestOpenHandlesAreBounded(t *testing.T) {
	const packetOpenFolder = 11
	d := startDoor(t, func(l *limits) { l.handlesPerSession = 2 })
	client := d.connect("acme")
	tidy := must(sftp.NewClient(client))
	for range 3 {
		must(tidy.ReadDir("/"))
	}
	channel := rawSession(client)
	must(channel.Write(bytes.Repeat(packet(packetOpenFolder, 1, "/"), 3)))
	must(0, channel.CloseWrite())
	if answers := must(io.ReadAll(channel)); bytes.Count(answers, []byte("2 files and folders are open")) != 1 {
		t.Errorf("the answers: %q", answers)
	}
}

func TestAClientThatIsIdleOrNeverReadsIsDropped(t *testing.T) {
	d := startDoor(t, func(l *limits) { l.idle = time.Second })
	idle, deaf := d.connect("acme"), rawSession(d.connect("acme"))
	request, sent := packet(packetRealPath, 1, strings.Repeat("a", 30_000)), 0
	for second(deaf.Write(request)) == nil {
		if sent += len(request); sent > 8<<20 {
			t.Fatal("the door takes more requests than the windows hold")
		}
	}
	_ = idle.Wait()
}

func TestAFaultStaysInTheLog(t *testing.T) {
	d := startDoor(t, func(*limits) {})
	client := must(sftp.NewClient(d.connect("acme")))
	_, err := client.ReadDir("/receive") // Without a store it panics.
	if d.refused(err, "send it again"); strings.Contains(err.Error(), "panic") {
		t.Errorf("the client was told %q", err)
	}
	must(client.Stat("/"))
}

func TestShutdownWaitsForNoIdleClientOrStranger(t *testing.T) {
	d := startDoor(t, func(l *limits) { l.signIn = time.Hour })
	idle, stranger := d.connect("acme"), must(net.Dial("tcp", d.address))
	defer stranger.Close()
	must(stranger.Read(make([]byte, 1)))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := d.Shutdown(ctx); err != nil {
		t.Error(err)
	}
	_ = idle.Wait()
}
