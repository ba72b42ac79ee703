package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

// cipher is one of SSH's. The empty one leaves the choice to the client, as most users do.
type cipher string

const (
	aesGCM        cipher = "aes128-gcm@openssh.com"
	clientsChoice cipher = ""
)

// sshKey is a key pair: the private key's file, and the public one as a line.
type sshKey struct{ file, public string }

func newSSHKey(t testenv.TB) sshKey {
	file := filepath.Join(tempDir(t), "key")
	check(t, exec.Command(testenv.Program(t, "ssh-keygen"), "-q", "-t", "ecdsa", "-N", "", "-f", file).Run())
	public, err := os.ReadFile(file + ".pub")
	check(t, err)
	return sshKey{file, string(public)}
}

// login is what a client needs to reach a server.
type login struct {
	address, hostKey string
	user             string
	key              sshKey
}

// session is OpenSSH's sftp, signed in and waiting for commands. So signing in is no part of what is timed.
type session struct {
	client   *exec.Cmd
	commands io.WriteCloser
	output   *bufio.Scanner
	errors   bytes.Buffer
	// end ends the client, after which errors can be read.
	end func()
}

// open starts a client in a local folder. It reads none of the user's settings or keys.
func (l login) open(t testenv.TB, dir string, with cipher) *session {
	knownHosts := filepath.Join(tempDir(t), "known_hosts")
	check(t, os.WriteFile(knownHosts, []byte("* "+l.hostKey), 0o600))
	args := []string{"-b", "-", "-F", "none", "-i", l.key.file, "-o", "IdentitiesOnly=yes", "-o", fmt.Sprintf("UserKnownHostsFile=%q", knownHosts)}
	if with != clientsChoice {
		args = append(args, "-c", string(with))
	}
	s := &session{client: exec.Command(testenv.Program(t, "sftp"), append(args, "sftp://"+l.user+"@"+l.address)...)}
	s.client.Dir, s.client.Env, s.client.Stderr, s.client.WaitDelay = dir, []string{}, &s.errors, time.Second
	var err error
	s.commands, err = s.client.StdinPipe()
	check(t, err)
	output, err := s.client.StdoutPipe()
	check(t, err)
	s.output = bufio.NewScanner(output)
	check(t, s.client.Start())
	s.end = sync.OnceFunc(func() {
		_ = s.commands.Close()
		_ = s.client.Wait() // do has reported a failure
	})
	t.Cleanup(s.end)
	_, err = s.do("pwd")
	check(t, err)
	return s
}

// do runs a command to its end, and returns the lines that it has printed. The client exits at any failure.
func (s *session) do(command string) (lines []string, _ error) {
	defer time.AfterFunc(requestTimeout, func() { _ = s.client.Process.Kill() }).Stop()
	// The client has no prompt in a batch, so the answer to lpwd marks the end. An @ keeps it from echoing a command.
	fmt.Fprintf(s.commands, "@%s\n@lpwd\n", command)
	for s.output.Scan() {
		if strings.HasPrefix(s.output.Text(), "Local working directory") {
			return lines, nil
		}
		lines = append(lines, s.output.Text())
	}
	s.end()
	return nil, fmt.Errorf("sftp ended at %q with %s: %s", command, s.client.ProcessState, &s.errors)
}
