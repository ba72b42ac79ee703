package config

import (
	"maps"
	"slices"
	"strings"
)

// hubPaths are what the hub serves itself, or keeps for that. A test holds them against the API's description.
var hubPaths = []string{"/api", "/relay", "/console", "/portal", "/metrics", "/healthz", "/readyz", "/actuator", "/openapi.json"}

// checkMounts makes sure that a path has one meaning. A mount is at the root of the address, outside base_path.
func (c *Config) checkMounts(r *report) {
	var earlier []Target
	for _, name := range slices.Sorted(maps.Keys(c.Relay.Targets)) {
		target, key := c.Relay.Targets[name], targetKey(name)+".mount"
		if target.Mount == "" {
			continue
		}
		overlaps := func(path string) bool {
			return path != "" && (strings.HasPrefix(path+"/", target.Mount+"/") || strings.HasPrefix(target.Mount+"/", path+"/"))
		}
		own, other := slices.IndexFunc(hubPaths, overlaps), slices.IndexFunc(earlier, func(t Target) bool { return overlaps(t.Mount) })
		switch {
		case !basePathSyntax.MatchString(target.Mount) || len(target.Mount) > maxMount:
			r.refuse(key, "write a path below the root of up to %d letters, digits and . _ ~ -, such as /v1", maxMount)
		case own >= 0:
			r.refuse(key, "overlaps the hub's own %s", hubPaths[own])
		case overlaps(c.BasePath):
			r.refuse(key, "overlaps base_path: a mount is served at the root of the address")
		case other >= 0:
			r.refuse(key, "overlaps the mount of %s", targetKey(earlier[other].Name))
		default:
			earlier = append(earlier, target)
		}
	}
}

const maxMount = 255
