package torture

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/torture/chaos"
	"github.com/waybill/waybill/test/torture/check"
	"github.com/waybill/waybill/test/torture/load"
)

// configs writes the nodes' files, as a [chaos.Rollout] and as [chaos.Reloads].
type configs struct {
	site    *hubtest.Site
	clients *load.Load
	base    load.Config
	// card is nil for a release that cannot reload.
	card *load.Card

	mu      sync.Mutex
	written int
	reloads []check.Reload
}

const nodeNames = "node%d"

func nodeName(index int) string { return fmt.Sprintf(nodeNames, index) }

// Begin adds a partner to the route.
func (c *configs) Begin()            { c.clients.BeginAddingPartner() }
func (c *configs) Apply(node string) { c.write(node, false) }
func (c *configs) End()              { c.clients.EndAddingPartner() }

func (c *configs) Offer(node string, unfit bool) func(chaos.Answer) {
	revision := c.write(node, unfit)
	return func(answer chaos.Answer) {
		if unfit {
			c.write(node, false)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reloads = append(c.reloads, check.Reload{
			Revision: revision, Unfit: unfit, Applied: answer == chaos.Applied, Refused: answer == chaos.Refused, End: time.Now(),
		})
	}
}

func (c *configs) write(node string, unfit bool) (revision check.Revision) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := fmt.Sscanf(node, nodeNames, &revision.Node); err != nil {
		panic(err) // only nodeName makes names
	}
	c.written++
	revision.Number = c.written
	if routed := c.clients.RoutedPartners(); c.card == nil {
		c.site.WriteFile(node+".yaml", c.base.YAML(routed))
	} else {
		c.site.WriteFile(node+".yaml", c.card.YAML(c.base, routed, revision, unfit))
	}
	return revision
}

func (c *configs) answered() []check.Reload {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.reloads)
}
