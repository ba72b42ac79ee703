package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay/template"
)

// Route sends the inbound messages of one type to a target, and its answers back as messages.
type Route struct {
	Name        string   `yaml:"name"`
	MessageType string   `yaml:"message_type" config:"required"`
	Partners    []string `yaml:"partners" config:"required"`
	Target      string   `yaml:"target" config:"required"`
	Path        string   `yaml:"path" default:"/"`
	ReplyType   string   `yaml:"reply_type"`
	ReplyTopic  string   `yaml:"reply_topic" default:"results"`
	// TrustClose takes a file from SFTP as whole once its client has closed it.
	TrustClose bool `yaml:"trust_close"`
}

// AllPartners in Route.Partners stands for every partner.
const AllPartners = "*"

// Covers reports whether the route takes that partner's messages.
func (r Route) Covers(bpID string) bool {
	return slices.Contains(r.Partners, AllPartners) || slices.Contains(r.Partners, bpID)
}

func (r Route) overlaps(other Route) bool {
	return slices.ContainsFunc(r.Partners, other.Covers) || slices.ContainsFunc(other.Partners, r.Covers)
}

func (r *Route) derive() {
	r.Name = cmp.Or(r.Name, r.MessageType)
	r.ReplyType = cmp.Or(r.ReplyType, r.MessageType+"Result")
	r.Path = urlpath.Escape("/" + strings.TrimPrefix(r.Path, "/"))
}

func (r Route) check(rep *report, key string) {
	rep.checkName(key+".message_type", r.MessageType)
	rep.checkName(key+".reply_type", r.ReplyType)
	rep.checkName(key+".reply_topic", r.ReplyTopic)
	for i, partner := range r.Partners {
		rep.checkName(itemKey(key+".partners", i), partner)
	}
	const advice = "write a path below the target's url, such as /transfers"
	if found := firstBraces(r.Path); found != "" {
		rep.warn(key+".path", noTemplate, found, "is")
	}
	if err := urlpath.Check(r.Path); err != nil {
		rep.refuse(key+".path", "%v; %s", err, advice)
	} else if strings.HasPrefix(r.Path, "//") || strings.Contains(r.Path, "://") {
		rep.refuse(key+".path", advice)
	}
}

// checkRoutes checks each route, that its target exists, and that no two routes take the same message.
func checkRoutes(r *report, routes []Route, relay Relay) {
	byType, names := map[string][]int{}, slices.Sorted(maps.Keys(relay.Targets))
	for i, route := range routes {
		key := itemKey("routes", i)
		route.check(r, key)
		if target, ok := relay.Targets[route.Target]; ok {
			target.checkRouted(r, key+".target")
		} else if len(names) > 0 {
			r.refuse(key+".target", "relay.targets has no %q; the nearest is %q", route.Target, nearest(route.Target, names))
		} else {
			r.refuse(key+".target", "relay.targets has no %q", route.Target)
		}
		for _, j := range byType[route.MessageType] {
			if earlier := routes[j]; route.MessageType != "" && route.overlaps(earlier) {
				r.refuse(key, "overlaps %s: a %q message would be sent twice", itemKey("routes", j), route.MessageType)
				break
			}
		}
		byType[route.MessageType] = append(byType[route.MessageType], i)
	}
	for _, name := range names {
		if slices.ContainsFunc(routes, func(route Route) bool { return route.Target == name }) {
			continue
		}
		for _, each := range relay.Targets[name].templates() {
			if uses(each.text, template.Partner) {
				r.warn(targetKey(name)+"."+each.key, "only a routed message has {partner}, and no route leads here: callers get 400")
			}
		}
	}
}

// checkRouted checks a target for what a routed message lacks: a caller who can send it again,
// headers, and any other GUID than its id. key is the route's.
func (t Target) checkRouted(r *report, key string) {
	const advice = "give the route a target of its own"
	if withheld := t.withholds(); withheld != "" {
		r.refuse(key, "the target has %s, which cannot hold for a message, since that is stored whole: %s", withheld, advice)
	}
	for _, each := range t.templates() {
		for _, name := range namesIn(each.text) {
			ofCaller := name.Source == template.Header && (each.stage != onWire || !t.sets(name.Header))
			if ofCaller && each.stage != atClaim && name.Header != "Content-Type" {
				r.refuse(key, "the target's %s holds %v, which no message has, so each would be cancelled: %s", each.key, name, advice)
			}
		}
	}
	if t.GUIDFrom != "" {
		r.warn(key, "the target has guid_from, but a message's GUID is its id: the backend must book it under what guid_header says, or a lookup will call it absent")
	}
}
