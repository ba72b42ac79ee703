package config

// Reversal says how to undo whatever an UNKNOWN request may have done. URL, Headers and Body are templates.
type Reversal struct {
	URL       string            `yaml:"url" config:"required template"`
	Headers   map[string]Secret `yaml:"headers" config:"template"` // beside the target's, which they replace by name
	Body      string            `yaml:"body" config:"verbatim template"`
	Confirmed Match             `yaml:"confirmed" config:"required"`
	// After is the wait from resolve_after until a reversal begins by itself, if Automatic.
	After     Duration `yaml:"after" config:"zero"`
	Automatic bool     `yaml:"-"` // after was given
}
