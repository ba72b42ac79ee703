package exchange

import (
	"context"
	"hash/maphash"
	"sync"
)

// PollWindow is how many rows a store reads at once for filters that no one index covers.
const PollWindow = 1000

// PollIndex names an index that both databases have. Each holds a partner's
// outbound messages in sequence, for one value of a filter.
type PollIndex int

// The indexes.
const (
	ByPartner PollIndex = iota
	ByUnacked
	ByTopic
	ByUnackedTopic
	ByGroup
	ByPartnerTopic
	ByReference
)

// Index returns the index that this step of the poll reads, and whether every row
// in it matches. Where the filters need several, the steps take them in turn: so if
// any of them has few rows, the search ends after a few steps.
func (p *Poll) Index() (index PollIndex, sufficient bool) {
	needed := make([]PollIndex, 0, 4)
	if p.PartnerReference != "" {
		needed = append(needed, ByReference)
	}
	if p.Group != "" {
		needed = append(needed, ByGroup)
	}
	if p.PartnerTopic != "" {
		needed = append(needed, ByPartnerTopic)
	}
	switch {
	case p.Topic != "" && p.Unacked:
		needed = append(needed, ByUnackedTopic)
	case p.Topic != "":
		needed = append(needed, ByTopic)
	case p.Unacked:
		needed = append(needed, ByUnacked)
	case len(needed) == 0:
		return ByPartner, true
	}
	return needed[p.Step%len(needed)], len(needed) == 1
}

// search returns the poll's page. Its Reached is set only if it has messages.
//
// Filters that are each common, but rare together, take many steps, between which
// other readers have their turn. How far there is no match is remembered, so the
// same poll again reads only what is new. That stays true: labels never change, a
// confirmation is never undone, and a partner's messages commit in sequence.
func (x *Exchange) search(ctx context.Context, poll Poll) (Page, error) {
	if _, sufficient := poll.Index(); sufficient {
		return x.Store.MessagesPoll(ctx, poll)
	}
	key := poll.key(noMatch)
	// A position of the caller's may lie behind rows that match.
	fromCursor := poll.From == Position{}
	if fromCursor {
		poll.From = x.searched.recall(key)
	}
	for ; ; poll.Step++ {
		page, err := x.Store.MessagesPoll(ctx, poll)
		if err != nil || len(page.Messages) > 0 || page.Reached == (Position{}) {
			return page, err
		}
		poll.From = page.Reached
		if fromCursor {
			x.searched.note(key, page.Reached)
		}
	}
}

// skipReason says why all the rows between a poll's cursor and a position can be skipped.
type skipReason int

const (
	noMatch skipReason = iota
	noPayload
)

// maxSearches bounds a pollMemory to about a megabyte.
const maxSearches = 8192

// pollMemory keeps how far this node has searched for each poll. The zero value is ready.
type pollMemory struct {
	mu      sync.Mutex
	reached map[searchKey]Position
}

// searchKey is a hash, since a poll's filters can be kilobytes long. With 128 bits
// under secret seeds, no two polls share one.
type searchKey [2]uint64

var searchSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (p *Poll) key(reason skipReason) searchKey {
	poll := *p
	poll.Limit, poll.Fresh, poll.From, poll.Step = 0, false, Position{}, 0
	search := struct {
		Poll
		skipReason
	}{poll, reason}
	return searchKey{maphash.Comparable(searchSeeds[0], search), maphash.Comparable(searchSeeds[1], search)}
}

func (m *pollMemory) recall(key searchKey) Position {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reached[key]
}

// take is recall, and forgets the position.
func (m *pollMemory) take(key searchKey) Position {
	m.mu.Lock()
	defer m.mu.Unlock()
	reached := m.reached[key]
	delete(m.reached, key)
	return reached
}

func (m *pollMemory) note(key searchKey, reached Position) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reached == nil {
		m.reached = map[searchKey]Position{}
	}
	if _, known := m.reached[key]; !known && len(m.reached) == maxSearches {
		for random := range m.reached {
			delete(m.reached, random)
			break
		}
	}
	m.reached[key] = reached
}
