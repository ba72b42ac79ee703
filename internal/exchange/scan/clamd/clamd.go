// Package clamd asks a ClamAV daemon for verdicts.
package clamd

import (
	"context"
	"errors"
	"fmt"
	"io"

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
	trust            trust
	probing          chan struct{} // holds a token while a scan probes for all
}

var _ exchange.Scanner = (*Client)(nil)

// New returns a client for host:port or the path of a unix socket. It connects to nothing yet.
func New(address string) *Client {
	return &Client{
		network: config.Clamd{Address: address}.Network(),
		address: address,
		waits:   defaultWaits,
		probing: make(chan struct{}, 1),
	}
}

// Scan implements [exchange.Scanner]. A daemon that would skip files in silence
// still finds threats, but its OK gives [ErrSilentLimits].
func (c *Client) Scan(ctx context.Context, payload io.Reader) (exchange.Verdict, error) {
	doubt := c.probeIfDue(ctx)
	if doubt != nil && !errors.Is(doubt, ErrSilentLimits) {
		return exchange.Verdict{}, doubt
	}
	got, sent, err := c.ask(ctx, payload)
	if err != nil {
		return exchange.Verdict{}, fmt.Errorf("clamd at %s: %w", c.address, err)
	}
	if got.finding != clean {
		return got.verdict(), nil
	}
	// The daemon that said OK may have started since the last probe.
	if doubt == nil && sent > alwaysProbeAbove {
		doubt = c.Probe(ctx)
	} else if doubt == nil {
		doubt = c.probeIfDue(ctx)
	}
	if doubt != nil {
		return exchange.Verdict{}, doubt
	}
	return got.verdict(), nil
}
