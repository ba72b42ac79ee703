package telemetry

import (
	"strings"
	"sync"
)

// otherLabel stands for every value that a label has no room for.
const otherLabel = "other"

// memo remembers the value of each key. On the path of every request, that is
// cheaper than hashing label values.
type memo[Key comparable, Value any] struct {
	create func(Key) Value
	// limit, if set, bounds the keys. Any further one gets overflow.
	limit    int
	overflow Value

	mu    sync.RWMutex
	known map[Key]Value
}

func newMemo[Key comparable, Value any](create func(Key) Value) *memo[Key, Value] {
	return &memo[Key, Value]{create: create, known: map[Key]Value{}}
}

func (m *memo[Key, Value]) get(key Key) Value {
	m.mu.RLock()
	value, found := m.known[key]
	m.mu.RUnlock()
	if found {
		return value
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, found := m.known[key]; !found && m.limit > 0 && len(m.known) >= m.limit {
		return m.overflow
	}
	m.known[key] = m.create(key)
	return m.known[key]
}

// firstFew bounds a label whose values come from outside.
type firstFew struct{ *memo[string, string] }

// newFirstFew has room for limit values beside the given ones.
func newFirstFew[Value ~string](limit int, always ...Value) firstFew {
	labels := newMemo(func(value string) string { return value })
	labels.limit, labels.overflow = limit+len(always), otherLabel
	for _, value := range always {
		labels.get(string(value))
	}
	return firstFew{labels}
}

func (f firstFew) label(value string) string {
	return f.get(strings.ToValidUTF8(value, "\uFFFD")) // the client library panics on anything else
}
