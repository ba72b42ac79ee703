package config

import (
	"cmp"
	"strings"
)

// Scan describes the malware gate and its sources of verdicts.
type Scan struct {
	Enabled bool     `yaml:"enabled"` // sources still deliver verdicts when it is false
	MaxWait Duration `yaml:"max_wait" default:"1h"`
	Clamd   *Clamd   `yaml:"clamd"`
	SQS     *SQS     `yaml:"sqs"`

	switchedOff bool
}

// SwitchedOff reports whether the config says "enabled: false". Nothing else opens the gate.
func (s Scan) SwitchedOff() bool { return s.switchedOff }

// Configured reports whether scanning is on, or was switched off on purpose. It
// is false where a scanner may have been forgotten.
func (s Scan) Configured() bool { return s.Enabled || s.switchedOff }

func (s Scan) hasSource() bool { return s.Clamd != nil || s.SQS != nil }

func (s *Scan) derive(given origins, storage Storage) {
	if given.has("scan.enabled") {
		s.switchedOff = !s.Enabled
	} else {
		s.Enabled = s.hasSource()
	}
	if s.Clamd != nil {
		s.Clamd.derive(given.of("scan.clamd.address"))
	}
	if s.SQS != nil && storage.S3 != nil {
		s.SQS.Region = cmp.Or(s.SQS.Region, storage.S3.Region)
	}
}

func (s Scan) check(r *report, storage Storage) {
	if r.given.has("scan") && !s.Configured() {
		r.warn("scan", "it names no scanner, so new messages are not scanned: set scan.clamd or scan.sqs, or scan.enabled to false")
	}
	if s.Enabled && !s.hasSource() {
		r.refuse("scan.enabled", "no verdict would ever come: set scan.clamd or scan.sqs")
	}
	if clamd := s.Clamd; clamd != nil && (clamd.Network() == "tcp" || strings.Contains(clamd.Address, "://")) {
		r.checkHostPort("scan.clamd.address", clamd.Address, forDialling)
	}
	if sqs := s.SQS; sqs != nil {
		r.checkURL("scan.sqs.queue_url", sqs.QueueURL)
		r.checkURL("scan.sqs.endpoint", sqs.Endpoint)
		if storage.S3 == nil {
			r.refuse("scan.sqs", "GuardDuty scans only objects in S3: set storage.s3, or use scan.clamd")
		}
	}
}

// Clamd names a ClamAV daemon.
type Clamd struct {
	Address string `yaml:"address" config:"required"` // host:port, or the path of a unix socket
}

// Network returns "unix" or "tcp", for dialling Address.
func (c Clamd) Network() string {
	if strings.ContainsAny(c.Address, `/\`) {
		return "unix"
	}
	return "tcp"
}

// derive drops the scheme, and makes a socket's path relative to the file that gives it.
func (c *Clamd) derive(at origin) {
	for _, scheme := range []string{"tcp://", "unix://", "unix:"} {
		c.Address = strings.TrimPrefix(c.Address, scheme)
	}
	if c.Network() == "unix" && !strings.Contains(c.Address, "://") {
		c.Address = at.locate(c.Address)
		if c.Network() != "unix" {
			c.Address = "./" + c.Address // joining cleaned the only slash away
		}
	}
}

// SQS names the queue that carries GuardDuty's verdicts.
type SQS struct {
	QueueURL    string `yaml:"queue_url" config:"required"`
	Endpoint    string `yaml:"endpoint"`
	Region      string `yaml:"region"` // empty only if storage.s3.region is too
	MaxReceives int    `yaml:"max_receives" default:"10"`
}
