package check

import (
	"slices"
	"strings"
)

// Refusal is a line in which a node says that it will not work with a store.
type Refusal struct{ Node, Line string }

// remedies are the commands that such a line names.
var remedies = []string{"migrate --from", "migrate --start-empty", "restore --in-place"}

// RefusesStore reports whether a line of a node's output says that a store is not
// the hub's own, or is behind what the node has noted.
func RefusesStore(line string) bool {
	return slices.ContainsFunc(remedies, func(remedy string) bool { return strings.Contains(line, remedy) })
}

// refusals allows none: no fault swaps a store or loses an acknowledged commit.
func (j *judge) refusals() {
	for _, refusal := range j.Refusals {
		if RefusesStore(refusal.Line) {
			j.report(Disowned, refusal.Node, "%s", refusal.Line)
		}
	}
}
