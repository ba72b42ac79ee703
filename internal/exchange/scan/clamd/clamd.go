// Package clamd asks a ClamAV daemon for verdicts. Start with [Client.Scan];
// probe.go and limits.go find out when the daemon's OK can be believed.
package clamd

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
)

// alwaysProbeAbove is the payload size from which a probe costs next to nothing
// beside the scan, and from which MaxFileSize may have struck.
const alwaysProbeAbove = 1 << 20

// Client opens one connection for each scan. It is safe for concurrent use.
type Client struct {
	network, address string
	waits            waits
	lastProbe        probeResult
	probing          *semaphore.Weighted // held while a scan probes for all
}

var _ exchange.Scanner = (*Client)(nil)

// New returns a client for host:port or the path of a unix socket. It connects to nothing yet.
func New(address string) *Client {
	return &Client{
		network: config.Clamd{Address: address}.Network(),
		address: address,
		waits:   defaultWaits,
		probing: semaphore.NewWeighted(1),
	}
}

// Scan implements [exchange.Scanner]. A daemon that would skip files in silence
// still finds threats, but its OK gives [ErrSilentLimits].
func (c *Client) Scan(ctx context.Context, payload io.Reader) (exchange.Verdict, error) {
	probeErr := c.probeIfDue(ctx)
	if probeErr != nil && !errors.Is(probeErr, ErrSilentLimits) {
		return exchange.Verdict{}, probeErr
	}
	got, sent, err := c.ask(ctx, payload)
	if err != nil {
		return exchange.Verdict{}, fmt.Errorf("clamd at %s: %w", c.address, err)
	}
	if got.finding != clean {
		return got.verdict(), nil
	}
	// The daemon that said OK may have started since the last probe.
	if probeErr == nil && sent > alwaysProbeAbove {
		probeErr = c.Probe(ctx)
	} else if probeErr == nil {
		probeErr = c.probeIfDue(ctx)
	}
	if probeErr != nil {
		return exchange.Verdict{}, probeErr
	}
	return got.verdict(), nil
}
