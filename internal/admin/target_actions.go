package admin

import (
	"context"
	"slices"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

var targetActions = []*Action{Resume.Action, Pause.Action}

// Pause holds back a target's new work on every node.
var Pause = defineOnSubject(Action{
	Name: "pause", Path: "/targets/{target}/pause", On: OnTarget, OnlyStops: true, Audit: audit.TargetPause,
	Command: Command{
		Group: "ledger", Use: "pause TARGET", Short: "Hold back a target's new work on every node",
		Example: `  waybill ledger pause bank --reason "maintenance until 04:00"`, Done: "{subject} is paused: nothing new is sent to it until `waybill ledger resume`.",
	},
	Rows: []RowAction{{
		Title: "Pause", Label: "Paused", Done: "The target {subject} is paused. {detail}",
		Effect:     "No node sends to this target until it is resumed. Callers get 503 with code E902, and async and routed requests wait. No reversal is sent by itself. Calls under way finish.",
		fitsTarget: func(t Target) bool { return t.Configured },
	}},
}, func(ctx context.Context, v invocation) (Paused, error) {
	if _, err := v.Ledger.Policy(relay.TargetName(v.Subject)); err != nil {
		return Paused{}, err
	}
	if err := v.Control.Pause(ctx, v.Subject, v.intent); err != nil {
		return Paused{}, err
	}
	// The pause is in force, and must not be reported as failed for want of the others' reasons.
	pauses, _ := v.Pauses(ctx, v.Subject)
	return Paused{v.Subject, true, pauses}, nil
})

// Resume ends a pause, also that of a target which has left the config.
var Resume = defineOnSubject(Action{
	Name: "resume", Path: "/targets/{target}/resume", On: OnTarget, Audit: audit.TargetResume,
	Approve: []config.ApprovalWord{config.ApproveResume},
	Command: Command{
		Group: "ledger", Use: "resume TARGET", Short: "End a target's pause",
		Example: "  waybill ledger resume bank", Done: "{subject} takes work again.",
	},
	Rows: []RowAction{{
		Title: "Resume", Label: "Resumed", Done: "The target {subject} is resumed.",
		Effect:     "Every node sends to this target again, starting with the async and routed requests that have waited, and the reversals that are due.",
		fitsTarget: func(t Target) bool { return t.Pause != nil },
	}},
}, func(ctx context.Context, v invocation) (Paused, error) {
	view, err := v.Control.View(ctx)
	if err != nil {
		return Paused{}, err
	}
	_, unknown := v.Ledger.Policy(relay.TargetName(v.Subject))
	if unknown != nil && !slices.ContainsFunc(view.Pauses, func(p control.Pause) bool { return p.Target == v.Subject }) {
		return Paused{}, unknown
	}
	return Paused{Target: v.Subject}, v.Control.Resume(ctx, v.Subject, v.intent)
})

// Paused answers a pause or a resume.
type Paused struct {
	Target string `json:"target"`
	Paused bool   `json:"paused"`
	// Pauses are all that are in force, oldest first.
	Pauses []control.Pause `json:"pauses,omitempty"`
}
