package sftp_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/waybill/waybill/test/testenv"
)

// program is a real client. Each function returns its arguments.
type program struct {
	put, get func(v *visit, local, remote string) []string
	// remove is nil for one that cannot.
	remove func(v *visit, remote string) []string
	// closesWhenInterrupted marks those that answer Ctrl-C by closing the file as if it were whole.
	closesWhenInterrupted bool
	// asksForAll marks one that asks for a whole file at once, so that it is sent all of it even after Ctrl-C.
	asksForAll bool
	// refusal is what the user reads of a type that may not be sent.
	refusal string
}

const typeRefusal = "not among the partner's types"

var programs = map[string]program{
	"sftp": {
		put:    func(v *visit, local, remote string) []string { return v.sftp("put " + local + " " + remote) },
		get:    func(v *visit, local, remote string) []string { return v.sftp("get " + remote + " " + local) },
		remove: func(v *visit, remote string) []string { return v.sftp("rm " + remote) },

		closesWhenInterrupted: true, refusal: typeRefusal,
	},
	"scp": {
		put: func(v *visit, local, remote string) []string { return v.scp(local, "hub:"+remote) },
		get: func(v *visit, local, remote string) []string { return v.scp("hub:"+remote, local) },

		refusal: typeRefusal,
	},
	"lftp": {
		put:    func(v *visit, local, remote string) []string { return v.lftp("put " + local + " -o " + remote) },
		get:    func(v *visit, local, remote string) []string { return v.lftp("get " + remote + " -o " + local) },
		remove: func(v *visit, remote string) []string { return v.lftp("rm " + remote) },

		refusal: typeRefusal,
	},
	"curl": {
		put:    func(v *visit, local, remote string) []string { return v.curl(remote, "-T", local) },
		get:    func(v *visit, local, remote string) []string { return v.curl(remote, "-o", local) },
		remove: func(v *visit, remote string) []string { return v.curl("/", "-Q", "rm "+remote) },

		refusal: "Permission denied",
	},
	"rclone": {
		put:    func(v *visit, local, remote string) []string { return v.rclone("copyto", local, ":sftp:"+remote) },
		get:    func(v *visit, local, remote string) []string { return v.rclone("copyto", ":sftp:"+remote, local) },
		remove: func(v *visit, remote string) []string { return v.rclone("deletefile", ":sftp:"+remote) },

		refusal: typeRefusal,
	},
	"paramiko": {
		put:    func(v *visit, local, remote string) []string { return v.paramiko("put", local, remote) },
		get:    func(v *visit, local, remote string) []string { return v.paramiko("get", remote, local) },
		remove: func(v *visit, remote string) []string { return v.paramiko("remove", remote) },

		closesWhenInterrupted: true, asksForAll: true, refusal: typeRefusal,
	},
}

// visit is a partner's home folder, from which programs reach one address and check its host key.
type visit struct {
	*partner
	home, host, port string
}

func (p *partner) visit(address string) *visit {
	v := &visit{partner: p, home: p.t.TempDir()}
	v.host, v.port, _ = net.SplitHostPort(address)
	p.must(os.Mkdir(v.path(".ssh"), 0o700))
	v.write(".ssh/known_hosts", knownhosts.Line([]string{address}, p.HostKey)+"\n")
	v.write(".ssh/config", fmt.Sprintf("HostName %s\nPort %s\nUser %s\nIdentityFile %q\nIdentitiesOnly yes\nUserKnownHostsFile %q\nBatchMode yes\n",
		v.host, v.port, p.ID, p.KeyFile, v.path(".ssh/known_hosts")))
	return v
}

func (v *visit) path(name string) string { return filepath.Join(v.home, name) }

func (v *visit) write(name, content string) string {
	v.must(os.WriteFile(v.path(name), []byte(content), 0o600))
	return name
}

func (v *visit) wantFile(name, want string) {
	v.t.Helper()
	if got, err := os.ReadFile(v.path(name)); err != nil || string(got) != want {
		v.t.Errorf("%s has %d bytes, which are not the %d that were published (%v)", name, len(got), len(want), err)
	}
}

func (v *visit) sftp(lines ...string) []string {
	return []string{testenv.Program(v.t, "sftp"), "-F", ".ssh/config", "-b", v.write("batch", strings.Join(lines, "\n")), "hub"}
}

func (v *visit) scp(from, to string) []string {
	return []string{testenv.Program(v.t, "scp"), "-s", "-F", ".ssh/config", from, to}
}

func (v *visit) lftp(commands string) []string {
	return []string{testenv.Program(v.t, "lftp"), "--norc", "-c", fmt.Sprintf(
		`set sftp:connect-program "%s -a -x -F .ssh/config"; set net:reconnect-interval-base 1; set net:max-retries 3; set cmd:fail-exit yes; `+
			`open -u %s, sftp://%s; %s`, testenv.Program(v.t, "ssh"), v.ID, v.host, commands)}
}

func (v *visit) curl(remote string, args ...string) []string {
	return append([]string{testenv.Program(v.t, "curl"), "-sS", "-u", v.ID + ":" + v.APIKey, "sftp://" + net.JoinHostPort(v.host, v.port) + remote}, args...)
}

func (v *visit) rclone(args ...string) []string {
	return append([]string{
		testenv.Program(v.t, "rclone"), "--config", v.write("rclone.conf", ""), "--retries", "1", "--low-level-retries", "1", "--sftp-host", v.host, "--sftp-port", v.port,
		"--sftp-user", v.ID, "--sftp-key-file", v.KeyFile, "--sftp-known-hosts-file", ".ssh/known_hosts",
	}, args...)
}

// paramikoScript cancels a transfer on Ctrl-C, between two of its requests.
const paramikoScript = `
import paramiko, signal, sys
cancelled = []
signal.signal(signal.SIGINT, lambda *_: cancelled.append(True))
def progress(*_):
    if cancelled:
        raise KeyboardInterrupt
host, port, user, password, method, *args = sys.argv[1:]
with paramiko.SSHClient() as ssh:
    ssh.load_system_host_keys()
    ssh.connect(host, int(port), user, password, look_for_keys=False)
    getattr(ssh.open_sftp(), method)(*args, **({} if method == "remove" else {"callback": progress}))
`

func (v *visit) paramiko(args ...string) []string {
	return append([]string{testenv.Paramiko(v.t), "-c", paramikoScript, v.host, v.port, v.ID, v.APIKey}, args...)
}

// process is a program with its children, such as ssh.
type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func (v *visit) start(argv []string) *process {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), 2*time.Minute)
	v.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, argv[0], argv[1:]...)}
	p.Dir, p.Env = v.home, []string{"HOME=" + v.home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	p.Stdout, p.Stderr, p.SysProcAttr, p.Cancel = &p.output, &p.output, &syscall.SysProcAttr{Setsid: true}, p.kill
	v.must(p.Start())
	return p
}

func (p *process) kill() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }

func (v *visit) try(argv []string) (output string, err error) {
	v.t.Helper()
	p := v.start(argv)
	err = p.Wait()
	return p.output.String(), err
}

func (v *visit) run(argv []string) string {
	v.t.Helper()
	output, err := v.try(argv)
	if err != nil {
		v.t.Fatalf("%s: %v\n%s", filepath.Base(argv[0]), err, output)
	}
	return output
}

// stalled starts a program through a proxy, and returns once it is stuck in the middle of its transfer.
func (p *partner) stalled(way testenv.Direction, args func(*visit) []string) (*process, *testenv.Proxy) {
	p.t.Helper()
	proxy := testenv.StartProxy(p.t, p.hub.SFTPAddress)
	proxy.StallAfter(way, 200<<10)
	v := p.visit(proxy.Addr)
	running := v.start(args(v))
	testenv.Eventually(p.t, "the transfer is under way", func() bool { return proxy.Hits() > 0 })
	return running, proxy
}

func eachProgram(t *testing.T, test func(*testing.T, program)) {
	for name, program := range programs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, program)
		})
	}
}
