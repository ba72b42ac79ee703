// Package guidrule keeps a target's guid_from from changing unnoticed. Under another
// one, a resend of an earlier request gets a new GUID and is executed again. So the
// store remembers each target's, and a config that differs needs an operator's word.
//
// Start reading at [Adopt].
package guidrule

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

// Record is a target's rule as it is stored. A target without a record has [None].
type Record struct {
	Target relay.TargetName
	Rule   Rule
}

// Change replaces a target's record.
type Change struct {
	Record
	// Was is the guard: the stored rule is spelled exactly so.
	Was Rule
	// Audit, if set, commits with the change.
	Audit *audit.Entry
}

// ErrStale reports that another node has changed the record meanwhile. Nothing was written.
var ErrStale = errors.New("the target's guid_from was changed meanwhile")

// Reader is what a check needs.
type Reader interface {
	GUIDRulesList(ctx context.Context) ([]Record, error)
	// GUIDsOfTarget looks for an entry of the target below a Seq, from the newest on. A store without
	// an index for that examines read entries at most; stoppedAt is then the last one's Seq, if more follow.
	GUIDsOfTarget(ctx context.Context, target relay.TargetName, below int64, read int) (found bool, stoppedAt int64, err error)
}

// Store keeps the records. Each method is one atomic step on the primary.
type Store interface {
	Reader
	// GUIDRuleChange returns ErrStale if the guard does not hold.
	GUIDRuleChange(ctx context.Context, change Change) error
}

// Target is what a config says of one target.
type Target struct {
	Name relay.TargetName
	// From is guid_from, or empty.
	From string
	// Was and Reason are those of confirm_guid_change, or empty.
	Was, Reason string
}

// Changed is the action of a confirmed change in the audit trail.
const Changed audit.Action = "target.guid-change"

const (
	// actor stands in the audit trail for whoever wrote the config.
	actor = "config"
	// maxRaces bounds how often Adopt begins again after another node's change.
	maxRaces = 5
	// lookFor bounds the search for a target's entries, of which one step reads readStep.
	// PostgreSQL has no index on the target, since every request would pay for it.
	lookFor  = 5 * time.Second
	readStep = 50_000
)

// Adopt records the targets' rules, unless one of them is refused: the error then holds
// a *RefusedError for each, and nothing is written. It must have returned before the
// targets take requests. While no rule changes, it costs one read.
func Adopt(ctx context.Context, store Store, targets []Target) (err error) {
	for range maxRaces {
		var changes []Change
		changes, err = Check(ctx, store, targets)
		for i := 0; i < len(changes) && err == nil; i++ {
			if err = store.GUIDRuleChange(ctx, changes[i]); err != nil {
				err = fmt.Errorf("record the guid_from of the target %s: %w", changes[i].Target, err)
			}
		}
		if !errors.Is(err, ErrStale) {
			break
		}
	}
	return err
}

// Check returns the changes that [Adopt] would record, or its refusals. It writes nothing.
func Check(ctx context.Context, store Reader, targets []Target) (changes []Change, _ error) {
	records, err := store.GUIDRulesList(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the targets' earlier guid_from: %w", err)
	}
	var refusals []error
	for _, target := range targets {
		change := Change{Record: Record{target.Name, ruleOf(target.From)}, Was: stored(records, target.Name)}
		switch {
		case change.Rule.sameAs(change.Was):
			continue
		case target.Was != "" && ruleOf(target.Was).sameAs(change.Was):
			intent := audit.Intent{Actor: actor, Reason: target.Reason}
			change.Audit = intent.Entry(Changed, string(target.Name), fmt.Sprintf("guid_from was %s, and is %s", change.Was, change.Rule))
		default:
			if refusal, err := refuseIfUsed(ctx, store, change); err != nil {
				return nil, err
			} else if refusal != nil {
				refusals = append(refusals, refusal)
			}
		}
		changes = append(changes, change)
	}
	if refusals == nil {
		return changes, nil
	}
	// Another node may have adopted the same config meanwhile, and stored the entries that were found.
	if again, err := store.GUIDRulesList(ctx); err == nil && !slices.Equal(again, records) {
		return nil, ErrStale
	}
	return nil, errors.Join(refusals...)
}

func stored(records []Record, target relay.TargetName) Rule {
	if i := slices.IndexFunc(records, func(r Record) bool { return r.Target == target }); i >= 0 {
		return records[i].Rule
	}
	return None
}

// refuseIfUsed reads from the newest entry on, where a target that is in use shows at once.
func refuseIfUsed(ctx context.Context, store Reader, change Change) (*RefusedError, error) {
	for began, below := time.Now(), int64(math.MaxInt64); below != 0; {
		found, stoppedAt, err := store.GUIDsOfTarget(ctx, change.Target, below, readStep)
		if err != nil {
			return nil, fmt.Errorf("look for the GUIDs of the target %s: %w", change.Target, err)
		}
		if below = stoppedAt; found || below != 0 && time.Since(began) > lookFor {
			return &RefusedError{Target: change.Target, Was: change.Was, Is: change.Rule, Unsure: !found}, nil
		}
	}
	return nil, nil
}
