package guidrule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// memory is a Store in which each step of a search takes a second.
type memory struct {
	records []Record
	written []string
	// used targets have an entry in the last of steps.
	used  []relay.TargetName
	steps int64
	// rival is called before the first search or write.
	rival func()
}

func (m *memory) GUIDRulesList(context.Context) ([]Record, error) {
	return slices.Clone(m.records), nil
}

func (m *memory) letRivalAct() {
	if rival := m.rival; rival != nil {
		m.rival = nil
		rival()
	}
}

func (m *memory) GUIDsOfTarget(_ context.Context, target relay.TargetName, below int64, _ int) (bool, int64, error) {
	m.letRivalAct()
	time.Sleep(time.Second)
	below = min(below, m.steps+1) - 1
	return below == 0 && slices.Contains(m.used, target), below, nil
}

func (m *memory) GUIDRuleChange(_ context.Context, change Change) error {
	if m.letRivalAct(); stored(m.records, change.Target) != change.Was {
		return ErrStale
	}
	m.records = append([]Record{change.Record}, m.records...)
	line := fmt.Sprint(change.Target, " ", change.Rule)
	if change.Audit != nil {
		line += fmt.Sprintf(" (%s: %s)", change.Audit.Reason, change.Audit.Detail)
	}
	m.written = append(m.written, line)
	return nil
}

func TestAChangeNeedsAnUnusedTargetOrAnOperatorsWord(t *testing.T) {
	const ref, id = "{header.X-Ref}", "{request.id}"
	for name, c := range map[string]struct {
		stored           Rule
		used             bool
		steps            int64
		from, was        string
		written, refusal string
	}{
		"never used":           {used: true},
		"the same":             {stored: ref, used: true, from: ref},
		"a header's case":      {stored: ref, used: true, from: "{header.x-ref}"},
		"spaces in a field":    {stored: "{request.a.b}", used: true, from: "{request.a. b}"},
		"a leftover word":      {stored: ref, used: true, from: ref, was: "none"},
		"a new target":         {steps: 3, from: ref, written: "bank '" + ref + "'"},
		"added":                {used: true, steps: 3, from: ref, refusal: "confirm_guid_change: {was: none, reason: "},
		"changed":              {stored: ref, used: true, from: id, refusal: "{was: '" + ref + "', "},
		"removed":              {stored: "it's " + ref, used: true, refusal: "is now none, and the ledger holds GUIDs"},
		"a field's case":       {stored: id, used: true, from: "{request.ID}", refusal: "executed again"},
		"the text's case":      {stored: "a" + id, used: true, from: "A" + id, refusal: "executed again"},
		"a placeholder's text": {stored: "{path}" + id, used: true, from: "{{path}}" + id, refusal: "executed again"},
		"another's word":       {stored: ref, used: true, from: id, was: "none", refusal: "executed again"},
		"a huge ledger":        {steps: 100, from: ref, refusal: "too large to rule out"},
		"confirmed":            {used: true, from: id, was: "none", written: "bank '" + id + "' (why: guid_from was none, and is '" + id + "')"},
		"confirmed, respelled": {stored: ref, used: true, was: "{header.X-REF}", written: "bank none (why: guid_from was '" + ref + "', and is none)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := &memory{steps: c.steps}
				if c.stored != "" {
					store.records = []Record{{"bank", c.stored}}
				}
				if c.used {
					store.used = []relay.TargetName{"bank"}
				}
				err := Adopt(t.Context(), store, []Target{{"bank", c.from, c.was, "why"}})
				if _, refused := errors.AsType[*RefusedError](err); refused != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
					t.Errorf("got %v, want a refusal with %q", err, c.refusal)
				}
				if written := strings.Join(store.written, ", "); written != c.written {
					t.Errorf("it wrote %q, want %q", written, c.written)
				}
			})
		})
	}
}

func TestOneRefusalRecordsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memory{used: []relay.TargetName{"b", "c"}}
		err := Adopt(t.Context(), store, []Target{{Name: "a", From: "{path}"}, {Name: "b", From: "{path}"}, {Name: "c", From: "{path}"}})
		if strings.Count(fmt.Sprint(err), "confirm_guid_change") != 2 || store.written != nil {
			t.Errorf("it wrote %q, and said %v", store.written, err)
		}
	})
}

func TestTwoNodesAdoptOneConfigAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, was := range []string{"", "none"} {
			store, targets := &memory{}, []Target{{Name: "bank", From: "{path}", Was: was}}
			store.rival = func() { // it wins, and takes a request
				if err := Adopt(t.Context(), store, targets); err != nil {
					t.Error(err)
				}
				store.used = []relay.TargetName{"bank"}
			}
			if err := Adopt(t.Context(), store, targets); err != nil || len(store.written) != 1 {
				t.Errorf("was %q: they wrote %q, and the loser said %v", was, store.written, err)
			}
		}
	})
}
