package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/testenv"
)

// digests has the SHA-256 of each file, by "FOLDER/NAME".
type digests map[string][sha256.Size]byte

// fileServer is a contender that speaks SFTP.
type fileServer interface {
	process() *server
	// login is that of a partner. Uploads go into folders below its sendFolder.
	login(t testenv.TB, partner int) login
	sendFolder() string
	// offer gives the first partner a file to download, and returns its path.
	offer(t testenv.TB, name string, content []byte) string
	// stored reads back all that was uploaded.
	stored(t testenv.TB) digests
}

// sshd is OpenSSH's server, to which all partners are one user.
type sshd struct {
	*testenv.SSHD
	key sshKey
}

func startSSHD(t testenv.TB) fileServer {
	key := newSSHKey(t)
	return sshd{testenv.StartSSHD(t, key.public), key}
}

func (s sshd) process() *server { return &server{site: &site{}, pid: s.PID(), forks: true} }

func (s sshd) login(testenv.TB, int) login { return login{s.Address, s.HostKey, s.User, s.key} }

func (s sshd) sendFolder() string { return s.Files }

func (s sshd) offer(t testenv.TB, name string, content []byte) string {
	file := filepath.Join(s.Files, name)
	check(t, os.WriteFile(file, content, 0o600))
	return file
}

func (s sshd) stored(t testenv.TB) digests { return digestsOf(t, s.Files, "*/*") }

func digestsOf(t testenv.TB, dir, pattern string) digests {
	names, err := fs.Glob(os.DirFS(dir), pattern)
	check(t, err)
	found := digests{}
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name))
		check(t, err)
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		_ = file.Close() // it was only read
		check(t, err)
		found[name] = [sha256.Size]byte(hash.Sum(nil))
	}
	return found
}

// sftpHub is Waybill with its SFTP door open.
type sftpHub struct {
	*server
	bench       *bench
	sftpAddress string
}

func (b *bench) startSFTPHub(t testenv.TB, at site) sftpHub {
	address := testenv.FreeAddress(t)
	at.env = append(slices.Clip(at.env), "WAYBILL_SFTP_LISTEN="+address, "WAYBILL_SFTP_HOST_KEY_FILE="+b.hostKey().file)
	return sftpHub{b.startWaybill(t, &at), b, address}
}

func (h sftpHub) process() *server { return h.server }

func (h sftpHub) client(t testenv.TB, token string) *client.Client {
	c, err := client.New(client.Options{URL: "http://" + h.address, Token: token, Retries: -1})
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

// login gives the partner a new key, and an account unless it has one from an earlier round.
func (h sftpHub) login(t testenv.TB, partner int) login {
	type change struct {
		Kind   string `json:"kind"`
		Name   string `json:"name"`
		SSHKey string `json:"sshKey,omitempty"`
	}
	operator, name, key := h.client(t, h.bench.operatorToken()), partnerName(partner), newSSHKey(t)
	_, err := client.Post[struct{}](context.Background(), operator, "/api/admin/v1/accounts/add", change{"partner", name, ""})
	check(t, err)
	_, err = client.Post[struct{}](context.Background(), operator, "/api/admin/v1/credentials/add", change{"partner", name, key.public})
	check(t, err)
	return login{h.sftpAddress, h.bench.hostKey().public, name, key}
}

func (sftpHub) sendFolder() string { return "/send" }

func (h sftpHub) offer(t testenv.TB, name string, content []byte) string {
	_, err := h.client(t, h.bench.appToken).Publish(context.Background(), client.Upload{
		ID: client.NewMessageID(), Partner: partnerName(0), Type: "Invoice", Topic: "invoices",
		ContentType: "application/octet-stream", FileName: name, Body: bytes.NewReader(content),
	})
	check(t, err)
	return "/receive/" + name
}

// stored downloads what the feed announces, as an application would. A repeat has no event, and so would be missed.
func (h sftpHub) stored(t testenv.TB) digests {
	ctx, app, found := context.Background(), h.client(t, h.bench.appToken), digests{}
	for after := wire.Cursor(0); ; {
		events, err := app.Events(ctx, client.EventQuery{After: after})
		check(t, err)
		if len(events) == 0 {
			return found
		}
		for _, event := range events {
			hash := sha256.New()
			_, err := app.Download(ctx, client.Download{ID: event.MessageID}, hash)
			check(t, err)
			found[path.Join(event.MessageType, event.FileName)], after = [sha256.Size]byte(hash.Sum(nil)), event.Cursor
		}
	}
}
