package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/relay"
)

// Target is a backend's health. BreakerOpen, InFlight and Fault are this node's
// view; the pause and the counts are the whole hub's.
type Target struct {
	Name relay.TargetName `json:"name"`
	// Configured is false for a target that has left this node's config, but
	// still has unfinished transactions or a pause.
	Configured  bool `json:"configured"`
	HasLookup   bool `json:"hasLookup"`
	HasReversal bool `json:"hasReversal"`
	// Reprocesses is true where FAILED transactions are sent again on a schedule.
	Reprocesses bool `json:"reprocesses"`
	// NeedsCallers is true where no request is stored whole, so that only callers can send one again.
	NeedsCallers bool `json:"-"`
	// Pause is the first of Pauses, which are all that are in force.
	Pause       *control.Pause  `json:"pause,omitempty"`
	Pauses      []control.Pause `json:"pauses,omitempty"`
	BreakerOpen bool            `json:"breakerOpen"`
	InFlight    int             `json:"inFlight"`
	Fault       string          `json:"fault,omitempty"`
	Received    Waiting         `json:"received"`
	Sent        Waiting         `json:"sent"`
	Pending     Waiting         `json:"pending"`
	Unknown     Waiting         `json:"unknown"`
	Failed      Waiting         `json:"failed"`
	// Denied are among Pending, and Reversing among Unknown.
	Denied    int `json:"denied"`
	Reversing int `json:"reversing"`
}

// Targets returns every target by name.
func (r *Reader) Targets(ctx context.Context) ([]Target, error) {
	switches, err := r.Control.View(ctx)
	if err != nil {
		return nil, err
	}
	backlog, err := r.Store.EntriesBacklog(ctx)
	if err != nil {
		return nil, err
	}
	byName := map[relay.TargetName]*Target{}
	named := func(name relay.TargetName) *Target {
		byName[name] = cmp.Or(byName[name], &Target{Name: name})
		return byName[name]
	}
	for _, policy := range r.Ledger.Policies() {
		byName[policy.Name] = &Target{
			Name: policy.Name, Configured: true, HasLookup: policy.LookupEvery > 0, HasReversal: policy.Reversal != nil, Reprocesses: policy.ReprocessEvery > 0,
			NeedsCallers: len(policy.PassHeaders) > 0,
		}
	}
	for _, h := range r.Ledger.Health() {
		if t := byName[h.Name]; t != nil { // a reload may have come between
			t.BreakerOpen, t.InFlight, t.Fault = h.BreakerOpen, h.InFlight, h.Fault
		}
	}
	for _, pause := range switches.Pauses {
		t := named(relay.TargetName(pause.Target))
		t.Pause = &pause
		if t.Pauses, err = r.Pauses(ctx, pause.Target); err != nil {
			return nil, err
		}
	}
	for _, b := range backlog {
		switch waiting := (Waiting{b.Count, b.Oldest.Seconds()}); b.State {
		case relay.Received:
			named(b.Target).Received = waiting
		case relay.Sent:
			named(b.Target).Sent = waiting
		case relay.Unknown:
			named(b.Target).Unknown, named(b.Target).Reversing = waiting, b.Reversing
		case relay.Pending:
			named(b.Target).Pending, named(b.Target).Denied = waiting, b.Denied
		case relay.Failed:
			named(b.Target).Failed = waiting
		}
	}
	targets := make([]Target, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		targets = append(targets, *byName[name])
	}
	return targets, nil
}

// maxPauses is how many of a target's latest audit entries are searched for further pauses.
const maxPauses = 100

// Pauses returns who has paused a target and why, oldest first. The switches keep
// the first pause, and the later ones are on the audit trail.
func (r *Reader) Pauses(ctx context.Context, target string) ([]control.Pause, error) {
	view, err := r.Control.View(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(view.Pauses, func(p control.Pause) bool { return p.Target == target })
	if i < 0 {
		return nil, nil
	}
	pauses := []control.Pause{view.Pauses[i]}
	trail, err := r.Store.AuditList(ctx, audit.Filter{Subject: target, Limit: maxPauses})
	for _, entry := range slices.Backward(trail) {
		told := slices.ContainsFunc(pauses, func(p control.Pause) bool { return p.Actor == entry.Actor && p.Reason == entry.Reason })
		if entry.Action == audit.TargetPause && !entry.At.Before(pauses[0].Since) && !told {
			pauses = append(pauses, control.Pause{Target: target, Since: entry.At, Actor: entry.Actor, Reason: entry.Reason})
		}
	}
	return pauses, err
}
