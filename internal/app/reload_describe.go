package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/config"
)

// describe says for the log what a reload adds, changes and removes. It gives names, and no values.
func (r *running) describe(next *successor) (attributes []any) {
	in, out := labels(next.opened, next.cfg, r.cfg), labels(next.retired, r.cfg, next.cfg)
	var added, changed, removed []string
	for _, label := range in {
		if slices.Contains(out, label) {
			changed = append(changed, label)
		} else {
			added = append(added, label)
		}
	}
	for _, label := range out {
		if !slices.Contains(in, label) {
			removed = append(removed, label)
		}
	}
	changed = append(changed, r.changedKeys(next)...)
	list := func(labels []string) string { return cmp.Or(strings.Join(labels, ", "), "nothing") }
	return []any{"added", list(added), "changed", list(changed), "removed", list(removed)}
}

// labels names the peers, and the routes that cfg has and other has not.
func labels(p peers, cfg, other config.Config) (all []string) {
	for _, name := range p.backends.names() {
		all = append(all, "target "+string(name))
	}
	for _, r := range routesWithout(cfg.Routes, other.Routes) {
		all = append(all, "route "+r.Name)
	}
	for _, name := range p.sinks.names() {
		all = append(all, "sink "+name.Label())
	}
	return all
}

func (r *running) changedKeys(next *successor) (keys []string) {
	note := func(key string, differs bool) {
		if differs {
			keys = append(keys, key)
		}
	}
	note("tls", r.certificate != nil && !r.certificate.Load().from.Equal(next.keyPair.from))
	note("log.level", r.cfg.Log.Level != next.cfg.Log.Level)
	note("console.oidc.client_secret", r.provider != nil && r.cfg.Console.OIDC.ClientSecret != next.cfg.Console.OIDC.ClientSecret)
	note("shutdown", r.cfg.Shutdown != next.cfg.Shutdown)
	return keys
}
