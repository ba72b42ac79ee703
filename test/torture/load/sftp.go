package load

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/torture/check"
)

// unread is in the refusal to remove a file that has not been downloaded. SFTP has no code for that.
const unread = "has not been downloaded"

// sftpPartners is what the partners' jobs share.
type sftpPartners struct {
	keys map[string]ssh.Signer

	mu sync.Mutex
	// hostKey is the first that any node has shown.
	hostKey []byte
	// idle holds the latest file of each name that may be used again, and that no story is using.
	idle []file
}

// Enrol gives the partners their accounts and SSH keys. It needs a hub without faults.
func (l *Load) Enrol() error {
	l.sftp.keys = map[string]ssh.Signer{}
	r := &reader{Load: l}
	for _, partner := range filePartners {
		_, private, _ := ed25519.GenerateKey(nil) // neither can fail
		key, _ := ssh.NewSignerFromKey(private)
		l.sftp.keys[partner] = key
		account := fmt.Sprintf(`"kind":"partner","name":%q`, partner)
		r.get(l.order("", partner, "/accounts/add", "{"+account+"}"))
		r.get(l.order("", partner, "/credentials/add", fmt.Sprintf(`{%s,"sshKey":%q}`, account, ssh.MarshalAuthorizedKey(key.PublicKey()))))
	}
	return r.err
}

func (l *Load) checkHostKey(address string, _ net.Addr, key ssh.PublicKey) error {
	l.sftp.mu.Lock()
	defer l.sftp.mu.Unlock()
	if l.sftp.hostKey == nil {
		l.sftp.hostKey = key.Marshal()
	}
	if !bytes.Equal(l.sftp.hostKey, key.Marshal()) {
		l.complain("the SFTP door at %s shows another host key", address)
		return errors.New("the host key has changed")
	}
	return nil
}

// job is a partner's SFTP client. It connects when it needs to, to any node. One goroutine uses it.
type job struct {
	*Load
	partner string
	session *hubtest.SFTPClient
	node    int
}

func (l *Load) newJob(partner string) *job { return &job{Load: l, partner: partner} }

func (j *job) hangUp() {
	if j.session != nil {
		_ = j.session.Close() // it may be broken already
		j.session = nil
	}
}

// connect records a sign-in.
func (j *job) connect() answer {
	j.node = rand.IntN(len(j.Files.Doors))
	a := j.begin(check.Op{Kind: check.SignIn})
	var err error
	j.session, err = hubtest.DialSFTP(j.Files.Doors[j.node], &ssh.ClientConfig{
		User: j.partner, Auth: []ssh.AuthMethod{ssh.PublicKeys(j.sftp.keys[j.partner])}, HostKeyCallback: j.checkHostKey,
	}, sftp.UseConcurrentWrites(true), sftp.UseFstat(true))
	a.end(http.StatusOK, err)
	return j.note(a)
}

func (j *job) begin(op check.Op) answer {
	op.Number, op.Party, op.Node, op.Start = int(j.numbers.Add(1)), j.partner, j.node, time.Now()
	return answer{Op: op}
}

// step does one op and records it, with that status if it succeeds. If the job
// cannot connect, the op is not begun, and the answer is that of the sign-in.
func (j *job) step(op check.Op, success int, do func(*hubtest.SFTPClient, *answer) error) answer {
	if j.session == nil {
		if a := j.connect(); j.session == nil {
			return a
		}
	}
	session := j.session
	ctx, cancel := context.WithTimeout(j.life, requestTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = session.SSH.Close() })() // the op then fails

	a := j.begin(op)
	if a.end(success, do(session, &a)); !a.Completed() {
		j.hangUp()
	}
	return j.note(a)
}

// end gives an op the status that HTTP would.
func (a *answer) end(success int, err error) {
	a.End = time.Now()
	_, refused := errors.AsType[*sftp.StatusError](err)
	switch {
	case err == nil:
		a.Status = success
	case errors.Is(err, fs.ErrNotExist):
		a.Status = http.StatusNotFound
	case refused && strings.Contains(err.Error(), unread):
		a.Status = http.StatusConflict
	case refused:
		a.Status, a.Code = http.StatusServiceUnavailable, err.Error()
	default:
		a.Broken = err.Error()
	}
}

// names lists a folder. The library can take a connection's end for the end of the list, so one more request follows.
func names(c *hubtest.SFTPClient, folder string) ([]string, error) {
	listed, err := c.Names(folder)
	if err == nil {
		_, err = c.Getwd()
	}
	return listed, err
}
