package clamd

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"

	"github.com/waybill/waybill/internal/exchange"
)

const (
	tarBlock = 512
	// tarHeadSize is the size of the archive that tarOfSize returns.
	tarHeadSize = 2 * tarBlock
)

// Limits are the sizes at which a daemon stops scanning.
type Limits struct {
	// Largest is the size of the largest file that is scanned: the lower of
	// MaxFileSize and MaxScanSize.
	Largest int64
	// Trims is true if MaxScanSize is above MaxFileSize. The daemon then cuts a
	// ZIP member off at MaxFileSize and reports nothing. Otherwise that much of
	// the member, together with its archive, exceeds MaxScanSize, which it reports.
	Trims bool
}

// Flaw returns what is wrong with the limits, or nil.
func (l Limits) Flaw() error {
	if !l.Trims {
		return nil
	}
	return fmt.Errorf("%w: it scans only the first %d bytes of a ZIP member, and calls the rest clean; "+
		"give MaxFileSize and MaxScanSize the same value in clamd.conf, at most 2000M", exchange.ErrScannerFlawed, l.Largest)
}

var _ exchange.Inspector = (*Client)(nil)

// Inspect implements [exchange.Inspector].
func (c *Client) Inspect(ctx context.Context) error {
	limits, err := c.Limits(ctx)
	return cmp.Or(err, limits.Flaw())
}

// Limits finds the daemon's limits, which no command tells. The daemon judges a
// tar member by the size in its header, so a search with 31 archives of
// 1 KiB finds the size at which it objects, and the objection names the limit.
func (c *Client) Limits(ctx context.Context) (Limits, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var objection string
	// No daemon scans a file of 2 GiB, or reads such a size from a tar header.
	fits, exceeds := int64(0), int64(1<<31)
	for exceeds-fits > 1 {
		size := (fits + exceeds) / 2
		archive, err := tarOfSize(size)
		if err != nil {
			return Limits{}, err
		}
		got, _, err := c.ask(ctx, bytes.NewReader(archive))
		switch {
		case err != nil:
			return Limits{}, fmt.Errorf("clamd at %s: %w", c.address, err)
		case got.finding == clean:
			fits = size
		default:
			exceeds, objection = size, got.name
		}
	}
	switch {
	case strings.HasSuffix(objection, ".MaxFileSize"):
		return Limits{Largest: fits, Trims: true}, nil
	case strings.HasSuffix(objection, ".MaxScanSize"):
		return Limits{Largest: fits + tarHeadSize}, nil // the archive itself counts
	}
	return Limits{}, fmt.Errorf("clamd at %s does not name the limit that a file exceeds: its answer is %q", c.address, cmp.Or(objection, "OK"))
}

// tarOfSize returns the start of a tar archive whose member is said to have that size.
func tarOfSize(size int64) ([]byte, error) {
	var archive bytes.Buffer
	if err := tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "waybill-probe", Size: size, Format: tar.FormatUSTAR}); err != nil {
		return nil, err
	}
	return append(archive.Bytes(), make([]byte, tarBlock)...), nil
}

// TakesStream reports whether StreamMaxLength admits a payload of that size. It
// announces a chunk and hangs up: the daemon refuses a long one before its bytes come.
func (c *Client) TakesStream(ctx context.Context, size int64) (bool, error) {
	conn, err := (&net.Dialer{Timeout: c.waits.connect}).DialContext(ctx, c.network, c.address)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(binary.BigEndian.AppendUint32([]byte(instream), uint32(min(size, math.MaxUint32)))); err != nil {
		return false, err
	}
	// Both TCP and unix connections can close one direction.
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return false, err
	}
	got, err := readReply(conn, c.waits.idle)
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return got.finding != streamTooLong, err
}
