package testenv

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
)

// SSHD is OpenSSH's server, which serves only SFTP, and reads none of the system's settings or keys.
type SSHD struct {
	*server

	// Address is "127.0.0.1:PORT", and User the one name that can sign in.
	Address, User string
	// HostKey is a line as in a .pub file.
	HostKey string
	// Files is an empty folder. Give whole paths, since a session begins in the user's home.
	Files string
}

// StartSSHD starts a server that lets the holder of a key in, which is a line as in a .pub file.
// The user is the current one, who need not be root.
func StartSSHD(t TB, publicKey string) *SSHD {
	t.Helper()
	program, address, dir := Program(t, "sshd"), FreeAddress(t), tempDir(t, "sshd")
	s := &SSHD{Address: address, Files: filepath.Join(dir, "files"), server: &server{t: t, dir: dir, ready: func() error { return accepts(address) }}}
	runsAs, err := user.Current()
	must(t, "find the current user", err)
	if os.Geteuid() == 0 {
		// Root's sshd locks a child into this empty folder, which otherwise the system's service makes.
		must(t, "make a folder for sshd", os.MkdirAll("/run/sshd", 0o755))
	}
	must(t, "make a folder for sshd", os.Mkdir(s.Files, 0o700))
	s.prepare(Program(t, "ssh-keygen"), "-q", "-t", "ecdsa", "-N", "", "-f", "host_key")
	hostKey, err := os.ReadFile(filepath.Join(dir, "host_key.pub"))
	must(t, "read the key of sshd", err)
	s.User, s.HostKey = runsAs.Username, string(hostKey)

	writeFile(t, filepath.Join(dir, "authorized_keys"), publicKey)
	// StrictModes would refuse keys below /tmp, where anybody can write.
	s.argv = []string{program, "-D", "-e", "-f", writeFile(t, filepath.Join(dir, "sshd_config"), fmt.Sprintf(`ListenAddress %s
HostKey "%[2]s/host_key"
AuthorizedKeysFile "%[2]s/authorized_keys"
AuthenticationMethods publickey
StrictModes no
PidFile none
DisableForwarding yes
PermitUserRC no
Subsystem sftp internal-sftp
ForceCommand internal-sftp
`, address, dir))}
	s.launch()
	return s
}

// PID is that of the process which listens. The sessions are its descendants.
func (s *SSHD) PID() int { return s.process.Pid }
