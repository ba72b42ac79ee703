package config

import (
	"net/http"
	"slices"
	"time"
)

// Relay holds the backends and the limits of the ledger.
type Relay struct {
	Retention Duration          `yaml:"retention"`
	MaxBody   Size              `yaml:"max_body"`
	MaxAnswer Size              `yaml:"max_answer"`
	Targets   map[string]Target `yaml:"targets"`
}

// Target is one backend. Fields are dotted paths that field.Parse accepts; empty means not set.
type Target struct {
	Name           string            `yaml:"-"` // its key in Relay.Targets
	URL            string            `yaml:"url" config:"required"`
	TLS            ClientTLS         `yaml:"tls"`
	Headers        map[string]Secret `yaml:"headers"` // values may hold {guid} and {caller}
	Callers        []string          `yaml:"callers"` // empty: every holder of the relay role
	GUIDHeader     string            `yaml:"guid_header"`
	GUIDField      string            `yaml:"guid_field"`
	Timeout        Duration          `yaml:"timeout"`
	MaxProcessing  Duration          `yaml:"max_processing"`
	MaxAttempts    int               `yaml:"max_attempts"`
	MaxConcurrent  int               `yaml:"max_concurrent"`
	IdleTimeout    Duration          `yaml:"idle_timeout"`
	ReprocessEvery Duration          `yaml:"reprocess_every"` // zero: only on command
	CodeField      string            `yaml:"code_field"`
	IgnoreFields   []string          `yaml:"ignore_fields"`
	Approved       Match             `yaml:"approved"`
	NotExecuted    Match             `yaml:"not_executed"`
	Unknown        Match             `yaml:"unknown"`
	KeepRequest    bool              `yaml:"keep_request"`
	PassReads      bool              `yaml:"pass_reads"`
	Lookup         *Lookup           `yaml:"lookup"`
}

// NewTarget returns a target with every default filled in.
func NewTarget(name, url string) Target {
	t := Target{Name: name, URL: url}
	t.setDefaults()
	return t
}

func (t *Target) setDefaults() {
	t.GUIDHeader = "Idempotency-Key"
	t.Timeout = Duration(3 * time.Second)
	t.MaxProcessing = Duration(30 * time.Second)
	t.MaxAttempts = 5
	t.MaxConcurrent = 256
	t.IdleTimeout = Duration(4 * time.Second)
	t.KeepRequest = true
}

// Lookup says how to ask a backend whether it has executed a GUID. URL, Body or Headers hold {guid}.
type Lookup struct {
	URL          string            `yaml:"url" config:"required"`
	Method       string            `yaml:"method" oneof:"GET POST PUT"`
	Headers      map[string]Secret `yaml:"headers"` // beside the target's, which they replace by name
	Body         string            `yaml:"body" config:"verbatim"`
	CodeField    string            `yaml:"code_field"` // the target's, unless given
	AnswerField  string            `yaml:"answer_field"`
	Found        Match             `yaml:"found"`
	Absent       Match             `yaml:"absent" config:"required"`
	Every        Duration          `yaml:"every"`
	MaxPerSecond int               `yaml:"max_per_second"` // on all nodes together
}

func (l *Lookup) setDefaults() {
	l.Found = Match{{Status: []int{http.StatusOK}}}
	l.Every = Duration(5 * time.Second)
	l.MaxPerSecond = 200
}

// Route sends the inbound messages of one type to a target, and its answers back as messages.
type Route struct {
	Name        string   `yaml:"name"`
	MessageType string   `yaml:"message_type" config:"required"`
	Partners    []string `yaml:"partners" config:"required"`
	Target      string   `yaml:"target" config:"required"`
	Path        string   `yaml:"path"`
	ReplyType   string   `yaml:"reply_type"`
	ReplyTopic  string   `yaml:"reply_topic"`
}

// AllPartners in Route.Partners stands for every partner.
const AllPartners = "*"

// Covers reports whether the route takes that partner's messages.
func (r Route) Covers(bpID string) bool {
	return slices.Contains(r.Partners, AllPartners) || slices.Contains(r.Partners, bpID)
}

func (r *Route) setDefaults() { r.Path, r.ReplyTopic = "/", "results" }
