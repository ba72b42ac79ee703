package config

import "strings"

// Scan describes the malware gate and its sources of verdicts.
type Scan struct {
	Enabled bool     `yaml:"enabled"` // sources still deliver verdicts when it is false
	MaxWait Duration `yaml:"max_wait"`
	Clamd   *Clamd   `yaml:"clamd"`
	SQS     *SQS     `yaml:"sqs"`

	switchedOff bool
}

// SwitchedOff reports whether the config says "enabled: false". Nothing else opens the gate.
func (s Scan) SwitchedOff() bool { return s.switchedOff }

// Configured reports whether scanning is on, or was switched off on purpose. It
// is false where a scanner may have been forgotten.
func (s Scan) Configured() bool { return s.Enabled || s.switchedOff }

// warnIfSourceless notes a scan section that scans nothing and does not say so.
func (s Scan) warnIfSourceless(r *report) {
	if r.given.has("scan") && !s.Configured() {
		r.warn("scan", "it names no scanner, so new messages are not scanned: set scan.clamd or scan.sqs, or scan.enabled to false")
	}
}

func (s Scan) hasSource() bool { return s.Clamd != nil || s.SQS != nil }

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

// SQS names the queue that carries GuardDuty's verdicts.
type SQS struct {
	QueueURL    string `yaml:"queue_url" config:"required"`
	Endpoint    string `yaml:"endpoint"`
	Region      string `yaml:"region"` // empty only if storage.s3.region is too
	MaxReceives int    `yaml:"max_receives"`
}

func (s *SQS) setDefaults() { s.MaxReceives = 10 }
