package relay

import (
	"slices"
	"time"
)

// Step is one line of an entry's history.
type Step struct {
	At    time.Time `json:"at"`
	State State     `json:"state"`
	// Attempt is the one that the step is about: for Sent, the one that begins.
	// An attempt that was given back leaves its number to the next.
	Attempt int    `json:"attempt"`
	Reason  string `json:"reason"`
	// Note marks a step that left the state as it was. Only History sets it.
	Note bool `json:"note,omitempty" db:"-"`
}

// History makes an entry's stored steps its whole story, oldest first. For the
// sake of speed no step is stored for the claim of a new GUID or for the
// backend's own answer, since the entry itself tells when those were.
func (e *Entry) History(stored []Step) []Step {
	history := make([]Step, 0, len(stored)+2)
	if first, missing := e.firstStep(stored); missing {
		history = append(history, first)
	}
	history = append(history, stored...)
	if e.State == Done && e.SettledBy == "" {
		at := slices.IndexFunc(history, func(s Step) bool { return s.State == Done })
		if at < 0 {
			at = len(history)
		}
		history = slices.Insert(history, at, Step{At: e.UpdatedAt, State: Done, Attempt: e.Attempts, Reason: "the backend answered"})
	}
	for i := 1; i < len(history); i++ {
		history[i].Note = history[i].State == history[i-1].State && history[i].State != Sent
	}
	return history
}

// firstStep tells how an entry began from what came next.
func (e *Entry) firstStep(stored []Step) (first Step, missing bool) {
	queued := e.Attempts == 0
	if len(stored) > 0 {
		next := stored[0]
		if len(stored) >= MaxSteps || next.Attempt == 0 && next.State != Received && next.At.Equal(e.CreatedAt) {
			return Step{}, false // the beginning has been dropped, or has its step
		}
		queued = next.State == Sent || next.Attempt == 0
	}
	if queued {
		return Step{At: e.CreatedAt, State: Received, Reason: "queued for the hub to send"}, true
	}
	return Step{At: e.CreatedAt, State: Sent, Attempt: 1, Reason: "sent by its caller"}, true
}
