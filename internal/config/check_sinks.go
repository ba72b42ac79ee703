package config

import (
	"maps"
	"regexp"
	"slices"
)

// maxWebhookSecrets bounds the header of signatures. A rotation needs two.
const maxWebhookSecrets = 8

var topicSyntax = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (e Events) check(r *report) {
	if e.Kafka != nil {
		e.Kafka.check(r, "events.kafka")
	}
	for i, hook := range e.Webhooks {
		key := itemKey("events.webhooks", i)
		r.checkURL(key+".url", hook.URL)
		if _, ok := hook.Keys(); !ok {
			r.refuse(key+".secret", `write "whsec_" and a key in base64, such as "openssl rand -base64 32" prints; put two in brackets`)
		}
		if len(hook.Secrets) > maxWebhookSecrets {
			r.refuse(key+".secret", "give at most %d secrets", maxWebhookSecrets)
		}
	}
}

func (k Kafka) check(r *report, key string) {
	for i, broker := range k.Brokers {
		r.checkHostPort(itemKey(key+".brokers", i), broker, forDialling)
	}
	checkTopic := func(key, topic string) {
		if topic != "" && !topicSyntax.MatchString(topic) {
			r.refuse(key, "%q is not a topic: write up to 249 letters, digits and . _ -", topic)
		}
	}
	checkTopic(key+".received_topic", k.ReceivedTopic)
	checkTopic(key+".sent_topic", k.SentTopic)
	if k.TLS != nil {
		k.TLS.check(r, key+".tls")
	}
	r.checkURL(key+".schema_registry_url", k.SchemaRegistryURL)
	r.checkPair(key, "schema_registry_username", k.SchemaRegistryUsername, "schema_registry_password", k.SchemaRegistryPassword.Reveal())
}

func (c *Config) checkRoutes(r *report) {
	byType := map[string][]int{}
	for i, route := range c.Routes {
		key := itemKey("routes", i)
		route.check(r, key)
		if _, ok := c.Relay.Targets[route.Target]; !ok {
			if names := slices.Sorted(maps.Keys(c.Relay.Targets)); len(names) > 0 {
				r.refuse(key+".target", "relay.targets has no %q; the nearest is %q", route.Target, nearest(route.Target, names))
			} else {
				r.refuse(key+".target", "relay.targets has no %q", route.Target)
			}
		}
		for _, j := range byType[route.MessageType] {
			if earlier := c.Routes[j]; route.MessageType != "" && route.overlaps(earlier) {
				r.refuse(key, "overlaps %s: a %q message would be sent twice", itemKey("routes", j), route.MessageType)
				break
			}
		}
		byType[route.MessageType] = append(byType[route.MessageType], i)
	}
}

func (r Route) overlaps(other Route) bool {
	return slices.ContainsFunc(r.Partners, other.Covers) || slices.ContainsFunc(other.Partners, r.Covers)
}

func (r Route) check(rep *report, key string) {
	rep.checkName(key+".message_type", r.MessageType)
	rep.checkName(key+".reply_type", r.ReplyType)
	rep.checkName(key+".reply_topic", r.ReplyTopic)
	for i, partner := range r.Partners {
		rep.checkName(itemKey(key+".partners", i), partner)
	}
	rep.checkRoutePath(key+".path", r.Path)
}

// checkSinkNames refuses two sinks of one name, which would share a position in the outbox and miss events.
func (c *Config) checkSinkNames(r *report) {
	owners := map[string]string{}
	claim := func(key, name string) {
		if r.given.has(key + ".name") {
			r.checkName(key+".name", name)
		}
		if owner, taken := owners[name]; taken && name != "" {
			r.refuse(key+".name", "%s has the same name: give each sink its own", owner)
		}
		owners[name] = key
	}
	if c.Events.Kafka != nil {
		claim("events.kafka", c.Events.Kafka.Name)
	}
	for i, hook := range c.Events.Webhooks {
		claim(itemKey("events.webhooks", i), hook.Name)
	}
	for i, route := range c.Routes {
		claim(itemKey("routes", i), route.Name)
	}
}
