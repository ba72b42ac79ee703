package sftp

import "slices"

// maxSpans is far more gaps than a client leaves that reads a file in parallel.
const maxSpans = 1024

type span struct{ from, to int64 }

// spans are the parts of a file that have been read: in order, and none touches the next.
type spans []span

// add notes the bytes from one offset up to another. Past maxSpans it notes none that
// would add a span, so the file may fail to count as read, but never the reverse.
func (s *spans) add(from, to int64) {
	if from == to {
		return
	}
	first := 0
	for first < len(*s) && (*s)[first].to < from {
		first++
	}
	last := first
	for ; last < len(*s) && (*s)[last].from <= to; last++ {
		from, to = min(from, (*s)[last].from), max(to, (*s)[last].to)
	}
	if last > first || len(*s) < maxSpans {
		*s = slices.Replace(*s, first, last, span{from, to})
	}
}

// reach reports whether the spans have no gap, and end at that offset.
func (s spans) reach(end int64) bool { return len(s) == 1 && s[0].to == end }
