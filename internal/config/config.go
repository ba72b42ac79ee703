// Package config reads and checks Waybill's settings.
//
// [Load] merges the file, WAYBILL_* variables and flags, fills in every default and refuses what
// cannot work, so the rest of the program reads plain values. docs/configuration.md describes each key.
package config

import "time"

// Config holds every setting. A nil pointer means that the optional part is not configured.
type Config struct {
	Listen   string    `yaml:"listen"`
	TLS      ServerTLS `yaml:"tls"`
	BasePath string    `yaml:"base_path"` // empty, or with a leading and no trailing slash
	Data     string    `yaml:"data" config:"path"`
	Log      Log       `yaml:"log"`
	Tracing  Tracing   `yaml:"tracing"`
	Database Database  `yaml:"database"`
	Storage  Storage   `yaml:"storage"`
	Exchange Exchange  `yaml:"exchange"`
	Scan     Scan      `yaml:"scan"`
	Events   Events    `yaml:"events"`
	Auth     Auth      `yaml:"auth"`
	Relay    Relay     `yaml:"relay"`
	Routes   []Route   `yaml:"routes"`
	Shutdown Shutdown  `yaml:"shutdown"`

	// Warnings are the settings that work, but are probably not what was meant.
	Warnings []Problem `yaml:"-"`
}

// Log says what is logged and how.
type Log struct {
	Level  string `yaml:"level" oneof:"debug info warn error"`
	Format string `yaml:"format" oneof:"text json"`
	// Requests adds a line for each request.
	Requests bool `yaml:"requests"`
}

// Shutdown times the end of a node.
type Shutdown struct {
	// Delay is how long the node goes on serving while /readyz says that it is leaving.
	Delay Duration `yaml:"delay" config:"zero"`
	// Drain bounds the wait for the work under way. Zero means [Config.DrainTime]'s default.
	Drain Duration `yaml:"drain"`
}

// Tracing names an OTLP/HTTP collector. An empty Endpoint switches tracing off.
type Tracing struct {
	Endpoint    string  `yaml:"endpoint"`
	SampleRatio float64 `yaml:"sample_ratio"`
}

// Database names PostgreSQL. An empty URL selects SQLite in the data folder.
type Database struct {
	URL            Secret `yaml:"url"`
	ReplicaURL     Secret `yaml:"replica_url"`
	Schema         string `yaml:"schema"` // empty: the connection's search path
	MaxConnections int    `yaml:"max_connections"`
}

// Storage says where payloads are kept: in the data folder unless S3 is set.
type Storage struct {
	S3 *S3 `yaml:"s3"`
}

// S3 names the two buckets. Empty Endpoint, Region and keys are left to the AWS SDK's default chain.
type S3 struct {
	Endpoint       string `yaml:"endpoint"`
	Region         string `yaml:"region"`
	PartnerBucket  string `yaml:"partner_bucket" config:"required"`
	InternalBucket string `yaml:"internal_bucket" config:"required"`
	AccessKey      string `yaml:"access_key"`
	SecretKey      Secret `yaml:"secret_key"`
}

// Exchange holds the limits and the retention of messages.
type Exchange struct {
	MediaTypes           []string `yaml:"media_types"` // lower case; empty: any
	MaxBody              Size     `yaml:"max_body"`
	SpoolQuota           Size     `yaml:"spool_quota"`
	MaxUploads           int      `yaml:"max_uploads"`
	MaxUploadsPerPartner int      `yaml:"max_uploads_per_partner"`
	Retention            Duration `yaml:"retention"` // whole days
	Housekeeping         bool     `yaml:"housekeeping"`
	LegacyTags           bool     `yaml:"legacy_tags"`
}

// Default returns the settings of a hub that is started with no file, variable or flag.
// Auth.Local.KeyFile is left empty, so that [Config.TokenKeyFile] follows a change of Data.
func Default() Config {
	c := defaults()
	c.derive(origins{})
	return c
}

// DrainTime returns shutdown.drain. Its default lets the slowest target's call end and be recorded.
func (c Config) DrainTime() time.Duration {
	const forRequests, forRecording = 25 * time.Second, 2 * time.Second
	if c.Shutdown.Drain > 0 {
		return c.Shutdown.Drain.Std()
	}
	return max(forRequests, c.Relay.LongestCall()+forRecording)
}

// LongestCall is how long the answer of the slowest target is awaited.
func (r Relay) LongestCall() (longest time.Duration) {
	for _, target := range r.Targets {
		longest = max(longest, target.Timeout.Std()+target.MaxProcessing.Std())
	}
	return longest
}

// defaults returns the defaults that depend on no other setting.
func defaults() Config {
	return Config{
		Listen:   "127.0.0.1:8080",
		Data:     "waybill-data",
		Log:      Log{Level: "info", Format: "text"},
		Tracing:  Tracing{SampleRatio: 1},
		Database: Database{MaxConnections: 16},
		Exchange: Exchange{
			MaxBody:              200 * MB,
			SpoolQuota:           4 * GB,
			MaxUploads:           256,
			MaxUploadsPerPartner: 128,
			Retention:            14 * Day,
			Housekeeping:         true,
		},
		Scan:  Scan{MaxWait: Duration(time.Hour)},
		Auth:  Auth{System: "waybill", Audience: "waybill"},
		Relay: Relay{Retention: 7 * Day, MaxBody: MiB, MaxAnswer: MiB},
	}
}
