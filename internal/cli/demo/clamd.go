package demo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// marker is harmless text, and all that the demo's scanner knows. So no virus
// database is needed, and no other scanner on the machine takes alarm.
const marker = "WAYBILL-DEMO-PRETEND-VIRUS"

const clamdStartLimit = 8 * time.Second

const clamdSettings = `Foreground yes
TCPAddr %s
TCPSocket %s
DatabaseDirectory %[3]s
TemporaryDirectory %[3]s
MaxScanSize 1024M
MaxFileSize 1024M
StreamMaxLength 256M
AlertExceedsMax yes
`

// FindClamd returns the path of ClamAV's daemon, or "".
func FindClamd() string {
	for _, name := range []string{"clamd", "/usr/sbin/clamd"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// startClamd runs a daemon of the demo's own.
func (s *stage) startClamd(ctx context.Context) (address string, err error) {
	if address, err = freeAddress(anyPort); err != nil {
		return "", err
	}
	host, port, _ := strings.Cut(address, ":")
	dir := filepath.Join(s.dir, "clamd")
	file := filepath.Join(dir, "clamd.conf")
	if err := cmp.Or(
		os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "demo.ndb"), fmt.Appendf(nil, "Waybill.Demo.Marker:0:*:%x\n", marker), 0o600),
		os.WriteFile(file, fmt.Appendf(nil, clamdSettings, host, port, dir), 0o600),
	); err != nil {
		return "", err
	}

	var complaints bytes.Buffer
	daemon := exec.Command(s.Clamd, "-c", file)
	daemon.Stderr, daemon.WaitDelay = &complaints, time.Second
	if err := daemon.Start(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, clamdStartLimit)
	defer cancel()
	ended := make(chan struct{})
	var exit error
	go func() {
		defer close(ended)
		exit = daemon.Wait()
	}()
	s.closers = append(s.closers, func() {
		_ = daemon.Process.Kill() // Ctrl-C may have ended it already
		<-ended
	})
	return address, await(ctx, "its port", func() (bool, error) {
		select {
		case <-ended:
			first, _, _ := strings.Cut(strings.TrimSpace(complaints.String()), "\n")
			return false, fmt.Errorf("%.200s", cmp.Or(first, fmt.Sprint("it ended: ", exit)))
		default:
		}
		conn, refused := net.DialTimeout("tcp", address, time.Second)
		return refused == nil && conn.Close() == nil, nil
	})
}
