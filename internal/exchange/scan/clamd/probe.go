package clamd

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	probeEvery   = time.Minute
	probeTimeout = time.Minute
)

// ErrSilentLimits means that the daemon answers, but that its OK proves nothing.
var ErrSilentLimits = errors.New("it answers OK for files that it has not scanned whole: " +
	`set "AlertExceedsMax yes" in clamd.conf, leave ScanArchive on, and restart it`)

// probes are harmless archives that are nested too deep to be scanned whole.
// MaxRecursion is 17 by default; the second is for sites that have raised it.
var probes = []func() ([]byte, error){
	sync.OnceValues(func() ([]byte, error) { return nestedZip(40) }),
	sync.OnceValues(func() ([]byte, error) { return nestedZip(256) }),
}

// Probe checks that the daemon reports the files that it skips. It returns
// [ErrSilentLimits] if it does not; any other error leaves the question open.
func (c *Client) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	before := c.lastProbe.until.Load()
	if err := c.probe(ctx); err != nil {
		c.lastProbe.reset()
		return fmt.Errorf("clamd at %s: %w", c.address, err)
	}
	c.lastProbe.succeeded(before)
	return nil
}

func (c *Client) probe(ctx context.Context) error {
	for _, probe := range probes {
		archive, err := probe()
		if err != nil {
			return err
		}
		got, _, err := c.ask(ctx, bytes.NewReader(archive))
		switch {
		case err != nil:
			return err
		case got.finding == limitAlert:
			return nil
		case got.finding != clean:
			return fmt.Errorf("AlertExceedsMax cannot be checked, since a small harmless archive gave: %s", got.verdict().Reason)
		}
	}
	return ErrSilentLimits
}

// probeIfDue lets one of many concurrent scans probe for all of them.
func (c *Client) probeIfDue(ctx context.Context) error {
	if c.lastProbe.valid() {
		return nil
	}
	if err := c.probing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.probing.Release(1)
	if c.lastProbe.valid() {
		return nil
	}
	return c.Probe(ctx)
}

// probeResult remembers a good probe until the daemon may have restarted with other
// settings. Every change stores another pointer, which is how a probe can tell that
// there was one while it ran.
type probeResult struct{ until atomic.Pointer[time.Time] }

func (p *probeResult) valid() bool {
	until := p.until.Load()
	return until != nil && time.Now().Before(*until)
}

func (p *probeResult) reset() { p.until.Store(new(time.Time)) }

// succeeded records a good probe, unless a connection has failed or another probe has
// succeeded since it began. Before is what until held then.
func (p *probeResult) succeeded(before *time.Time) {
	p.until.CompareAndSwap(before, new(time.Now().Add(probeEvery)))
}

func nestedZip(depth int) ([]byte, error) {
	content := []byte("Waybill sends this harmless archive to check AlertExceedsMax.\n")
	for range depth {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		member, err := writer.CreateHeader(&zip.FileHeader{Name: "probe", Method: zip.Store})
		if err != nil {
			return nil, err
		}
		_, err = member.Write(content)
		if err := errors.Join(err, writer.Close()); err != nil {
			return nil, err
		}
		content = archive.Bytes()
	}
	return content, nil
}
