package config

import (
	"regexp"
	"strings"
	"time"
)

// Config holds every setting. A nil pointer means that the optional part is not configured.
type Config struct {
	Listen string `yaml:"listen" default:"127.0.0.1:8080"`
	// AdminListen, if set, is the only address of the console, the operators' API and the metrics.
	AdminListen string     `yaml:"admin_listen"`
	TLS         ServerTLS  `yaml:"tls"`
	SFTP        *SFTP      `yaml:"sftp"`
	Portal      bool       `yaml:"portal"`
	BasePath    string     `yaml:"base_path"` // empty, or with a leading and no trailing slash
	Data        string     `yaml:"data" default:"waybill-data" config:"path"`
	Log         Log        `yaml:"log"`
	Tracing     Tracing    `yaml:"tracing"`
	Database    Database   `yaml:"database"`
	Storage     Storage    `yaml:"storage"`
	Encryption  Encryption `yaml:"encryption"`
	Exchange    Exchange   `yaml:"exchange"`
	Scan        Scan       `yaml:"scan"`
	Events      Events     `yaml:"events"`
	Auth        Auth       `yaml:"auth"`
	Operators   Operators  `yaml:"operators"`
	Console     Console    `yaml:"console"`
	Relay       Relay      `yaml:"relay"`
	Routes      []Route    `yaml:"routes"`
	Shutdown    Shutdown   `yaml:"shutdown"`

	// Warnings are the settings that work, but are probably not what was meant.
	Warnings []Problem `yaml:"-"`
}

// Default returns the settings of a hub that is started with no file, variable or flag.
// Auth.Local.KeyFile is left empty, so that [Config.TokenKeyFile] follows a change of Data.
func Default() Config {
	c := withDefaults[Config]()
	c.derive(origins{})
	return c
}

// derive fills in the defaults that depend on other settings, and puts values in their normal form.
func (c *Config) derive(given origins) {
	c.BasePath = strings.Trim(c.BasePath, "/")
	if c.BasePath != "" {
		c.BasePath = "/" + c.BasePath
	}
	c.Storage.derive()
	c.Exchange.derive(given)
	c.Scan.derive(given, c.Storage)
	c.Events.derive(c.Auth)
	c.Auth.derive(given)
	c.Relay.derive(given)
	for i := range c.Routes {
		c.Routes[i].derive()
	}
}

var basePathSyntax = regexp.MustCompile(`^(/\.*[\w~-][\w.~-]*)*$`)

// check reports every setting that cannot work. A missing required key is the decoder's to report.
func (c *Config) check(r *report) {
	r.checkHostPort("listen", c.Listen, forListening)
	c.checkAdminListen(r)
	c.TLS.check(r)
	c.checkSFTP(r)
	if !basePathSyntax.MatchString(c.BasePath) {
		r.refuse("base_path", "write a path of letters, digits and . _ ~ -, such as /message-exchange")
	}
	r.checkURL("tracing.endpoint", c.Tracing.Endpoint)
	c.Database.check(r)
	if c.Storage.S3 != nil {
		c.Storage.S3.check(r)
	}
	c.Exchange.check(r)
	c.Scan.check(r, c.Storage)
	c.Events.check(r)
	c.Auth.check(r)
	c.Operators.check(r, c)
	c.Console.check(r, c)
	c.Encryption.check(r, c)
	c.Relay.check(r)
	c.checkMounts(r)
	checkRoutes(r, c.Routes, c.Relay)
	c.checkSinkNames(r)
	if longest := c.Relay.LongestCall(); c.DrainTime() < longest {
		r.warn("shutdown.drain", "a call may take %s (timeout and max_processing), and one that the drain cuts off becomes UNKNOWN", longest)
	}
}

func (c *Config) checkAdminListen(r *report) {
	if c.AdminListen == "" {
		return
	}
	r.checkHostPort("admin_listen", c.AdminListen, forListening)
	if c.AdminListen == c.Listen && !strings.HasSuffix(c.Listen, ":0") {
		r.refuse("admin_listen", "must differ from listen: leave it out to serve everything at one address")
	}
}

// checkSinkNames refuses two sinks of one name, which would share a position in the outbox and miss events.
func (c *Config) checkSinkNames(r *report) {
	keyOf := map[string]string{}
	checkSink := func(key, name string) {
		if r.given.has(key + ".name") {
			r.checkName(key+".name", name)
		}
		if other, taken := keyOf[name]; taken && name != "" {
			r.refuse(key+".name", "%s has the same name: give each sink its own", other)
		}
		keyOf[name] = key
	}
	if c.Events.Kafka != nil {
		checkSink("events.kafka", c.Events.Kafka.Name)
	}
	for i, hook := range c.Events.Webhooks {
		checkSink(itemKey("events.webhooks", i), hook.Name)
	}
	for i, route := range c.Routes {
		checkSink(itemKey("routes", i), route.Name)
	}
}

// Log says what is logged and how.
type Log struct {
	Level  string `yaml:"level" default:"info" oneof:"debug info warn error"`
	Format string `yaml:"format" default:"text" oneof:"text json"`
	// Requests adds a line for each request.
	Requests bool `yaml:"requests"`
}

// Tracing names an OTLP/HTTP collector. An empty Endpoint switches tracing off.
type Tracing struct {
	Endpoint    string  `yaml:"endpoint"`
	SampleRatio float64 `yaml:"sample_ratio" default:"1"`
}

// Shutdown times the end of a node.
type Shutdown struct {
	// Delay is how long the node goes on serving while /readyz says that it is leaving.
	Delay Duration `yaml:"delay" config:"zero"`
	// Drain bounds the wait for the work under way. Zero means [Config.DrainTime]'s default.
	Drain Duration `yaml:"drain"`
}

// DrainTime returns shutdown.drain. Its default lets the slowest target's call end and be recorded.
func (c Config) DrainTime() time.Duration {
	const forRequests, forRecording = 25 * time.Second, 2 * time.Second
	if c.Shutdown.Drain > 0 {
		return c.Shutdown.Drain.Std()
	}
	return max(forRequests, c.Relay.LongestCall()+forRecording)
}
