package config

import (
	"mime"
	"strings"
)

// Exchange holds the limits and the retention of messages.
type Exchange struct {
	MediaTypes           []string `yaml:"media_types"` // lower case; empty: any
	MaxBody              Size     `yaml:"max_body" default:"200MB"`
	SpoolQuota           Size     `yaml:"spool_quota" default:"4GB"`
	MaxUploads           int      `yaml:"max_uploads" default:"256"`
	MaxUploadsPerPartner int      `yaml:"max_uploads_per_partner" default:"128"`
	Retention            Duration `yaml:"retention" default:"14d"` // whole days
	RecordRetention      Duration `yaml:"record_retention"`        // how long a record outlives its message; zero: not at all
	Housekeeping         bool     `yaml:"housekeeping" default:"true"`
	LegacyTags           bool     `yaml:"legacy_tags"`
}

func (e *Exchange) derive(given origins) {
	for i, mediaType := range e.MediaTypes {
		e.MediaTypes[i] = strings.ToLower(mediaType)
	}
	// A default gives way to the limit that it must fit, so that either limit can be changed alone.
	if !given.has("exchange.max_uploads_per_partner") {
		e.MaxUploadsPerPartner = min(e.MaxUploadsPerPartner, e.MaxUploads)
	}
	if !given.has("exchange.spool_quota") {
		e.SpoolQuota = max(e.SpoolQuota, e.MaxBody)
	}
}

func (e Exchange) check(r *report) {
	for i, given := range e.MediaTypes {
		parsed, _, err := mime.ParseMediaType(given)
		if err != nil || parsed != given || !strings.Contains(given, "/") || strings.Contains(given, "*") {
			r.refuse(itemKey("exchange.media_types", i), "%q is not a plain media type such as application/xml; leave the key out to accept any", given)
		}
	}
	if e.SpoolQuota < e.MaxBody {
		r.refuse("exchange.spool_quota", "must be at least exchange.max_body (%s)", e.MaxBody)
	}
	if e.MaxUploadsPerPartner > e.MaxUploads {
		r.refuse("exchange.max_uploads_per_partner", "must be at most exchange.max_uploads (%d)", e.MaxUploads)
	}
	if e.Retention%Day != 0 {
		r.refuse("exchange.retention", "must be whole days, such as 14d")
	}
}
