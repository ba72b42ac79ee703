package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/relay"
)

// Paused answers a pause or a resume.
type Paused struct {
	Target string `json:"target"`
	Paused bool   `json:"paused"`
	// Pauses are all that are in force, oldest first.
	Pauses []control.Pause `json:"pauses,omitempty"`
}

// Pause holds back a target's new work on every node.
func (s *Service) Pause(ctx context.Context, actor, target string, why Why) (Paused, error) {
	intent, err := why.intent(actor)
	if _, unknown := s.Ledger.Policy(relay.TargetName(target)); err != nil || unknown != nil {
		return Paused{}, cmp.Or(err, unknown)
	}
	if err := s.Control.Pause(ctx, target, intent); err != nil {
		return Paused{}, err
	}
	// The pause is in force, and must not be reported as failed for want of the others' reasons.
	pauses, _ := s.Pauses(ctx, target)
	return Paused{target, true, pauses}, nil
}

// maxPauses is how many of a target's latest audit entries are searched for further pauses.
const maxPauses = 100

// Pauses returns who has paused a target and why, oldest first. The switches keep
// the first pause, and the later ones are on the audit trail.
func (s *Service) Pauses(ctx context.Context, target string) ([]control.Pause, error) {
	view, err := s.Control.View(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(view.Pauses, func(p control.Pause) bool { return p.Target == target })
	if i < 0 {
		return nil, nil
	}
	pauses := []control.Pause{view.Pauses[i]}
	trail, err := s.Store.AuditList(ctx, audit.Filter{Subject: target, Limit: maxPauses})
	for _, entry := range slices.Backward(trail) {
		told := slices.ContainsFunc(pauses, func(p control.Pause) bool { return p.Actor == entry.Actor && p.Reason == entry.Reason })
		if entry.Action == audit.TargetPause && !entry.At.Before(pauses[0].Since) && !told {
			pauses = append(pauses, control.Pause{Target: target, Since: entry.At, Actor: entry.Actor, Reason: entry.Reason})
		}
	}
	return pauses, err
}

// Resume ends a pause, also that of a target which has left the config.
func (s *Service) Resume(ctx context.Context, actor, target string, why Why) (Paused, error) {
	intent, err := why.intent(actor)
	if err != nil {
		return Paused{}, err
	}
	view, err := s.Control.View(ctx)
	if err != nil {
		return Paused{}, err
	}
	_, unknown := s.Ledger.Policy(relay.TargetName(target))
	if unknown != nil && !slices.ContainsFunc(view.Pauses, func(p control.Pause) bool { return p.Target == target }) {
		return Paused{}, unknown
	}
	return Paused{Target: target}, s.Control.Resume(ctx, target, intent)
}
