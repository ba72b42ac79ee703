package relay

import "strings"

// MountedAt returns the settings of the target whose Mount holds a path, or nil.
// The path has no query. Of two mounts that hold it, the longer one counts.
func (l *Ledger) MountedAt(path string) (found *Policy) {
	for _, t := range l.allTargets() {
		below, holds := strings.CutPrefix(path, t.Mount)
		if t.Mount != "" && holds && (below == "" || below[0] == '/') && (found == nil || len(t.Mount) > len(found.Mount)) {
			found = &t.Policy
		}
	}
	return found
}
