package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// snapshot is a set of transactions that have ended on one server: all whose
// ids are below next, except the open ones. The zero value is the empty set.
type snapshot struct {
	next int64
	open []int64 // ascending; never changed in place
}

// parseSnapshot reads the text of a pg_snapshot, such as "10:20:10,14,15".
func parseSnapshot(text string) (snapshot, error) {
	fields := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == ',' })
	ids := make([]int64, len(fields))
	for i, field := range fields {
		id, err := strconv.ParseUint(field, 10, 62)
		if err != nil {
			return snapshot{}, fmt.Errorf("read a snapshot: %w", err)
		}
		ids[i] = int64(id)
	}
	if len(ids) < 2 || !slices.IsSorted(ids[2:]) {
		return snapshot{}, fmt.Errorf("%q is not a snapshot", text)
	}
	return snapshot{next: ids[1], open: ids[2:]}, nil
}

func (s snapshot) has(id int64) bool {
	_, open := slices.BinarySearch(s.open, id)
	return id < s.next && !open
}

func (s snapshot) union(other snapshot) snapshot {
	if s.next < other.next {
		s, other = other, s
	}
	return snapshot{s.next, slices.DeleteFunc(slices.Clone(s.open), other.has)}
}

// beyond lists the transactions of s that other lacks. It stops at limit.
func (s snapshot) beyond(other snapshot, limit int) (ids []int64) {
	for _, id := range other.open {
		if len(ids) < limit && s.has(id) {
			ids = append(ids, id)
		}
	}
	for id := other.next; id < s.next && len(ids) < limit; id++ {
		if s.has(id) {
			ids = append(ids, id)
		}
	}
	return ids
}
