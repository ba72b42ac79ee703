package transfer

import "time"

// A transfer may stall for StallTimeout, and after that first allowance must
// average minRate bytes a second.
const (
	StallTimeout = 30 * time.Second
	minRate      = 4 << 10
)

// pace gives a transfer its next deadline.
type pace struct {
	began, renewed time.Time
	moved          int64
}

// deadline returns a new deadline about once a second, and else the zero time.
func (p *pace) deadline() time.Time {
	now := time.Now()
	if p.began.IsZero() {
		p.began = now
	} else if now.Sub(p.renewed) < time.Second {
		return time.Time{}
	}
	p.renewed = now
	earned := p.began.Add(time.Duration(p.moved/minRate) * time.Second)
	if earned.Before(now) {
		now = earned
	}
	return now.Add(StallTimeout)
}
