package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/hostkey"
)

// The partner's folder, within the demo's, holds what a visitor's sftp needs.
const (
	partnerFolder  = "partner"
	keyFile        = "key"
	knownHostsFile = "known_hosts"
	sampleFile     = "payment.json"
)

// fileDoors is how the partner gets in by SFTP and through the portal.
type fileDoors struct {
	sftpAddress string
	ssh         ssh.ClientConfig
	apiKey      string
}

// takeOnPartner gives the partner an account with both kinds of key, and fills its folder.
func (s *stage) takeOnPartner(ctx context.Context, hostKeyFile string) error {
	dir := filepath.Join(s.dir, partnerFolder)
	own, err := hostkey.ReadOrCreate(filepath.Join(dir, keyFile)) // a client's key is of the same make
	if err != nil {
		return err
	}
	hubs, err := hostkey.Read(hostKeyFile)
	if err != nil {
		return err
	}
	hostKey := hubs[0].PublicKey()
	s.ssh = ssh.ClientConfig{User: partnerID, Auth: []ssh.AuthMethod{ssh.PublicKeys(own...)}, HostKeyCallback: ssh.FixedHostKey(hostKey)}

	type change struct {
		Kind   string `json:"kind"`
		Name   string `json:"name"`
		SSHKey string `json:"sshKey,omitempty"`
		APIKey bool   `json:"apiKey,omitempty"`
	}
	add := func(what string, c change) (apiKey string, _ error) {
		c.Kind, c.Name = "partner", partnerID
		added, err := client.Post[struct{ APIKey string }](ctx, s.operator.Client, "/api/admin/v1/"+what+"/add", c)
		return added.APIKey, err
	}
	if _, err := add("accounts", change{}); err != nil {
		return err
	}
	if _, err := add("credentials", change{SSHKey: string(ssh.MarshalAuthorizedKey(own[0].PublicKey()))}); err != nil {
		return err
	}
	s.apiKey, err = add("credentials", change{APIKey: true})
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, knownHostsFile), []byte(knownhosts.Line([]string{s.sftpAddress}, hostKey)+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, sampleFile), []byte(transferFrom("yours")+"\n"), 0o600))
}

// sftpJob is the partner's SFTP client. It is built in, so that the story needs no ssh.
type sftpJob struct{ *sftp.Client }

// connect signs the partner in, until ctx ends.
func (s *stage) connect(ctx context.Context) (sftpJob, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.sftpAddress)
	if err != nil {
		return sftpJob{}, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	secure, channels, requests, err := ssh.NewClientConn(socket, s.sftpAddress, &s.ssh)
	if err != nil {
		return sftpJob{}, err
	}
	files, err := sftp.NewClient(ssh.NewClient(secure, channels, requests))
	return sftpJob{files}, err
}

func (j sftpJob) put(path, content string) error {
	file, err := j.Create(path)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, content)
	return errors.Join(err, file.Close())
}

// get returns the path and the content of the one file that matches a pattern.
func (j sftpJob) get(pattern string) (path string, content []byte, _ error) {
	paths, err := j.Glob(pattern)
	if err != nil || len(paths) != 1 {
		return "", nil, errors.Join(err, fmt.Errorf("%d files match %s, and one should", len(paths), pattern))
	}
	file, err := j.Open(paths[0])
	if err != nil {
		return "", nil, err
	}
	content, err = io.ReadAll(file)
	return paths[0], content, errors.Join(err, file.Close())
}

// awaitReply reads the receipt of a file until it names the reply.
func (j sftpJob) awaitReply(ctx context.Context, name string) (id, reply wire.MessageID, _ error) {
	err := await(ctx, "the reply", func() (bool, error) {
		_, text, err := j.get("/receipts/" + name + ".*")
		if err != nil {
			return false, err
		}
		var receipt wire.Receipt
		if err = json.Unmarshal(text, &receipt); receipt.Route != nil {
			id, reply = receipt.MessageID, receipt.Route.ReplyMessageID
		}
		return reply != "", err
	})
	return id, reply, err
}

func (s *stage) routeBySFTP(ctx context.Context) {
	const account, name = "payroll", "payroll.json"
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	job, err := s.connect(ctx)
	if s.check(err); err != nil {
		return
	}
	path := "/send/Transfer/" + name
	s.check(job.put(path, transferFrom(account)), job.put(path, transferFrom(account)))
	s.tell("%s puts %s, twice.", partnerID, path)

	id, reply, err := job.awaitReply(ctx, name)
	s.check(err)
	path, answer, err := job.get("/receive/" + string(reply) + ".*")
	s.check(err, expect("the reply", string(answer), string(s.bank.Answer(string(id)))))
	s.expectOneDebit(string(id), account)
	s.check(job.Remove(path))
	s.tell("The bank executes it once. %s gets the answer from /receive, and removes it to confirm it:", partnerID)
	s.tell("  %s", strings.TrimSpace(string(answer)))
}
