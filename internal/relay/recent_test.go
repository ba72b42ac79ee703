package relay

import (
	"fmt"
	"testing"
	"time"
)

func TestTheMemoryOfAnswersIsBoundedAndKeepsTheLatest(t *testing.T) {
	for name, answer := range map[string]*Answer{
		"empty":        {Status: 204},
		"large body":   {Status: 200, Body: make([]byte, recentAnswer)},
		"large buffer": {Status: 200, Body: make([]byte, 1, 1<<20)},
		"large header": {Status: 200, Header: Header{"X": {string(make([]byte, 60<<10))}}},
	} {
		var memory recent
		size := recentOverhead + cap(answer.Header.Encode()) + cap(answer.Body)
		generation := recentBytes/size + 1
		count := 2*generation + 1
		entry := func(i int) *Entry { return &Entry{GUID: GUID(fmt.Sprint(i))} }
		for i := range count {
			memory.put(entry(i), Summary{State: Done, Answer: answer}, time.Hour)
			if held := len(memory.young) + len(memory.old); held > 2*generation {
				t.Fatalf("%s: it holds %d answers of %d bytes", name, held, size)
			}
		}
		for i, want := range map[int]bool{0: false, count - generation: true, count - 1: true} {
			if _, known := memory.replay(entry(i)); known != want {
				t.Errorf("%s: answer %d of %d is known: %t", name, i, count, known)
			}
		}
	}
}

func TestOnlyACallersSmallAndFinalAnswerIsRemembered(t *testing.T) {
	small := &Answer{Status: 200}
	for name, c := range map[string]struct {
		routing *Routing
		summary Summary
	}{
		"not final": {nil, Summary{State: Unknown, Answer: small}},
		"cancelled": {nil, Summary{State: Done, Code: CodeCancelled}},
		"not kept":  {nil, Summary{State: Done, Answer: &Answer{Status: 200, TooLarge: true}}},
		"large":     {nil, Summary{State: Done, Answer: &Answer{Status: 200, Body: make([]byte, recentAnswer+1)}}},
		"routed":    {&Routing{}, Summary{State: Done, Answer: small}},
	} {
		var memory recent
		memory.put(&Entry{GUID: "g", Routing: c.routing}, c.summary, time.Hour)
		if got, known := memory.replay(&Entry{GUID: "g"}); known {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
