package wire

import (
	"fmt"
	"slices"
	"strings"
)

// Feed is a page of the event feed. Next and More are only for a reader that names types.
type Feed struct {
	// Events are in the order of their cursors.
	Events []Event `json:"events"`
	// Next is where to go on once the events are handled. It also lies past those that are not the reader's.
	Next *Cursor `json:"next,omitempty"`
	// More is true if the page ends before the feed does. It may then be empty.
	More bool `json:"more,omitempty"`
}

// EventTypes are the types that a reader or a webhook asks for. None stands for the four
// about messages, so that a new type reaches nobody who was not written for it.
type EventTypes []EventType

var (
	messageEvents = EventTypes{EventMessageReceived, EventMessageSent, EventMessageAcknowledged, EventMessageExpired}
	knownEvents   = append(slices.Clone(messageEvents), EventTransactionDone)
)

// ParseEventTypes reads types with commas between them, and drops repeats. Blank text names none.
func ParseEventTypes(text string) (types EventTypes, _ error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	for name := range strings.SplitSeq(text, ",") {
		t := EventType(strings.TrimSpace(name))
		if !slices.Contains(knownEvents, t) {
			return nil, fmt.Errorf("%.60q is not a type of event; these are: %s", t, knownEvents)
		}
		types = append(types, t)
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}

// String is the inverse of [ParseEventTypes].
func (types EventTypes) String() string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = string(t)
	}
	return strings.Join(names, ",")
}

// Includes reports whether events of a type are asked for.
func (types EventTypes) Includes(t EventType) bool {
	if len(types) == 0 {
		types = messageEvents
	}
	return slices.Contains(types, t)
}

// IncludesMessages reports whether any event about a message is asked for.
func (types EventTypes) IncludesMessages() bool {
	return slices.ContainsFunc(messageEvents, types.Includes)
}
