package relay

import (
	"bytes"
	"encoding/json"
	"strings"
)

// This file finds one value of a request in an answer.

// secret is a value of a request that must not be stored.
type secret struct {
	value string
	// name must stand before the value, and parent, if set, before that. Without a
	// name the value is an echo wherever it stands. Both are in lower case.
	parent, name string
}

// maskIn keeps the value's length, for records of fixed width. JSON stays JSON: a
// number that is the value becomes 0, and one that only holds its digits is left.
func (s secret) maskIn(text []byte, isJSON bool) []byte {
	value := []byte(s.value)
	if !bytes.Contains(text, value) {
		return text
	}
	var masked []byte
	done, place := 0, placeInJSON{text: text}
	for from := 0; ; {
		found := bytes.Index(text[from:], value)
		if found < 0 {
			return append(masked, text[done:]...)
		}
		start, end := from+found, from+found+len(value)
		switch from = end; {
		case !s.isEcho(text[:start], text[end:]):
		case !isJSON || place.isQuoted(start):
			masked, done = append(append(masked, text[done:start]...), strings.Repeat("*", len(value))...), end
		case start > 0 && end < len(text) && isGap(text[start-1]) && isGap(text[end]) && json.Valid(value):
			masked, done = append(append(masked, text[done:start]...), '0'), end
		}
	}
}

// isEcho judges one place at which the value stands, by the text around it.
func (s secret) isEcho(before, after []byte) bool {
	if s.name == "" {
		return true
	}
	if len(after) > 0 && isDigit(after[0]) && isDigit(s.value[len(s.value)-1]) {
		return false // it begins a longer number
	}
	lead := before[max(len(before)-maxLead, 0):]
	return followsNames(lead, s.parent, s.name) || isInElements(lead, s.parent, s.name)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isGap reports a byte that can stand beside a value in JSON.
func isGap(b byte) bool { return strings.IndexByte(" \t\r\n:,[]}", b) >= 0 }

// placeInJSON follows the strings of a valid document.
type placeInJSON struct {
	text   []byte
	at     int
	quoted bool
}

// isQuoted takes offsets in ascending order.
func (p *placeInJSON) isQuoted(offset int) bool {
	for ; p.at < offset; p.at++ {
		switch p.text[p.at] {
		case '\\':
			p.at++
		case '"':
			p.quoted = !p.quoted
		}
	}
	return p.quoted
}
