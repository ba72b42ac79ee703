package load

import (
	"fmt"
	"maps"
	"slices"
)

// RoutedPartners returns the partners whom the newest config gives the route.
func (l *Load) RoutedPartners() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.partnerTokens))
}

// BeginAddingPartner has a new partner send messages for the route, which each
// node takes or not, as its config has it.
func (l *Load) BeginAddingPartner() {
	partner := fmt.Sprint("partner", len(l.RoutedPartners())+1)
	token := l.Token("--partner", partner)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.newcomer, l.partnerTokens[partner] = partner, token
}

// EndAddingPartner says that every node has the route for the new partner.
func (l *Load) EndAddingPartner() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.newcomer = ""
}

func (l *Load) joining() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.newcomer
}

func (l *Load) tokenOf(partner string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.partnerTokens[partner]
}

func (l *Load) newcomerStory(d dice) {
	if partner := l.joining(); partner != "" {
		l.sendRouted(d, partner)
	}
}
