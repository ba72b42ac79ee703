package relay

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestHistoryAddsWhatHasNoStoredStep(t *testing.T) {
	created := time.Unix(100, 0)
	step := func(state State, attempt int) Step {
		return Step{At: created.Add(time.Second), State: state, Attempt: attempt}
	}
	for want, c := range map[string]struct {
		entry  Entry
		stored []Step
	}{
		"SENT1":                           {Entry{State: Sent, Attempts: 1}, nil},
		"RECEIVED0":                       {Entry{State: Received}, nil},
		"SENT1 DONE1":                     {Entry{State: Done, Attempts: 1}, nil},
		"SENT1 FAILED1":                   {Entry{State: Failed}, []Step{step(Failed, 1)}}, // given back
		"SENT1 FAILED1 SENT2 DONE2":       {Entry{State: Done, Attempts: 2}, []Step{step(Failed, 1), step(Sent, 2)}},
		"FAILED0 SENT1":                   {Entry{State: Sent, Attempts: 1}, []Step{{At: created, State: Failed}, step(Sent, 1)}},
		"RECEIVED0 DONE0":                 {Entry{State: Done, SettledBy: ByOperator}, []Step{step(Done, 0)}},
		"RECEIVED0 SENT1 DONE1 (DONE1)":   {Entry{State: Done, Attempts: 1}, []Step{step(Sent, 1), step(Done, 1)}}, // replied
		"SENT1 UNKNOWN1 (UNKNOWN1) DONE1": {Entry{State: Done, Attempts: 1, SettledBy: ByLookup}, []Step{step(Unknown, 1), step(Unknown, 1), step(Done, 1)}},
	} {
		c.entry.CreatedAt = created
		var told []string
		for _, s := range c.entry.History(c.stored) {
			told = append(told, fmt.Sprintf(map[bool]string{false: "%s%d", true: "(%s%d)"}[s.Note], s.State, s.Attempt))
		}
		if got := strings.Join(told, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
