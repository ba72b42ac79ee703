package chore

import (
	"context"
	"log/slog"
	"sync"
)

// Group names chores that are stopped together while the others go on.
type Group string

// In returns the chores as members of the group.
func In(group Group, chores ...Chore) []Chore {
	members := make([]Chore, len(chores))
	for i, c := range chores {
		c.Group = group
		members[i] = c
	}
	return members
}

// Crew runs chores of which some are replaced on the way. It is safe for concurrent use.
type Crew struct {
	life    context.Context
	log     *slog.Logger
	running sync.WaitGroup

	mu     sync.Mutex
	groups map[Group]*members
}

// members are the running chores of one group.
type members struct {
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// NewCrew returns a crew whose chores end with ctx. Its owner calls Wait.
func NewCrew(ctx context.Context, log *slog.Logger) *Crew {
	return &Crew{life: ctx, log: log, groups: map[Group]*members{}}
}

// Start does each chore at once and then at its interval, unless the crew has ended.
func (c *Crew) Start(chores ...Chore) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return
	}
	for _, work := range chores {
		group := c.groups[work.Group]
		if group == nil {
			group = &members{}
			group.life, group.stop = context.WithCancel(c.life)
			c.groups[work.Group] = group
		}
		group.running.Add(1)
		c.running.Go(func() {
			defer group.running.Done()
			work.run(group.life, c.log)
		})
	}
}

// Stop ends the context of a group's chores. Those that are started in the group
// afterwards are not affected, and wait does not wait for them.
func (c *Crew) Stop(name Group) (wait func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	group := c.groups[name]
	if group == nil {
		return func() {}
	}
	delete(c.groups, name)
	group.stop()
	return group.running.Wait
}

// Wait returns when the crew's context has ended, and all its chores have, stopped ones too.
func (c *Crew) Wait() {
	<-c.life.Done()
	c.mu.Lock() // a Start that has not seen the end finishes first
	clear(c.groups)
	c.mu.Unlock()
	c.running.Wait()
}
