package testenv

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"time"
)

const (
	// MalwareMarker is harmless text that [Clamd] flags anywhere in a file.
	MalwareMarker = "WAYBILL-HARMLESS-TEST-MARKER-7f3a9c"

	// MalwareName is the threat that [Clamd] reports for [MalwareMarker].
	MalwareName = signatureName + ".UNOFFICIAL"

	signatureName = "Waybill.Test.Marker"
)

// Clamd is a ClamAV daemon whose only signature is [MalwareMarker].
type Clamd struct {
	*server

	// Address is "127.0.0.1:PORT".
	Address string
}

// ClamdOptions are a daemon's limits. The zero value scans up to 256 MiB and
// reports what it skips.
type ClamdOptions struct {
	// MaxFileSize is the size in bytes above which a file is not scanned.
	MaxFileSize int64
	// MaxScanSize bounds a file with all that is unpacked from it. It is
	// MaxFileSize by default; above that, ZIP members are cut short in silence.
	MaxScanSize int64
	// StreamMaxLength is the size in bytes above which a stream is refused.
	StreamMaxLength int64
	// NoAlertExceedsMax makes the daemon answer OK for a file that it
	// skipped, as ClamAV does by default.
	NoAlertExceedsMax bool
}

var sharedClamd shared[Clamd]

// SharedClamd returns the daemon that the tests of this process share.
func SharedClamd(t TB) *Clamd {
	t.Helper()
	return sharedClamd.get(t, func(t TB) *Clamd { return StartClamd(t, ClamdOptions{}) })
}

// StartClamd starts a daemon for this test alone.
func StartClamd(t TB, options ClamdOptions) *Clamd {
	t.Helper()
	const defaultLimit = 256 << 20
	maxFileSize := cmp.Or(options.MaxFileSize, defaultLimit)
	program, port, dir := Program(t, "clamd"), FreePort(t), tempDir(t, "clamd")
	writeFile(t, filepath.Join(dir, "marker.ndb"), fmt.Sprintf("%s:0:*:%x\n", signatureName, MalwareMarker))
	config := writeFile(t, filepath.Join(dir, "clamd.conf"), fmt.Sprintf(`Foreground yes
TCPAddr 127.0.0.1
TCPSocket %d
DatabaseDirectory %s
TemporaryDirectory %[2]s
MaxConnectionQueueLength 200
MaxScanSize %d
MaxFileSize %d
StreamMaxLength %d
AlertExceedsMax %t
`, port, dir, cmp.Or(options.MaxScanSize, maxFileSize), maxFileSize, cmp.Or(options.StreamMaxLength, defaultLimit),
		!options.NoAlertExceedsMax))

	c := &Clamd{Address: loopback(port)}
	c.server = &server{t: t, dir: dir, argv: []string{program, "-c", config}, ready: c.ping}
	c.launch()
	return c
}

func (c *Clamd) ping() error {
	conn, err := net.DialTimeout("tcp", c.Address, probeTimeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(probeTimeout)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "nPING\n"); err != nil {
		return err
	}
	_, err = io.ReadFull(conn, make([]byte, len("PONG\n")))
	return err
}
