package admin

import (
	"context"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// Reverse asks the backend to undo an UNKNOWN transaction. Its result is DONE
// if the backend has confirmed that, and else still UNKNOWN.
var Reverse = defineOnRows(Action{
	Name: "reverse", Path: "/transactions/{guid}/reverse", On: OnTransaction, NeedsReason: true, Audit: audit.LedgerReverse, Past: "asked for its reversal",
	Approve: []config.ApprovalWord{config.ApproveReverse},
	Command: Command{
		Group: "ledger", Use: "reverse GUID --reason TEXT", Short: "Ask the backend to undo an UNKNOWN transaction",
		Long: `Ask the backend to undo whatever an UNKNOWN transaction may have done.

The target needs a reversal in its config, and the transaction must be past its
resolve_after. From then on no late answer or lookup settles it: the hub repeats
the reversal until the backend confirms it, and callers then get 410, E907.

The exit code is 0 if the backend has confirmed it, and 6 if it has not yet.`,
		Example: `  waybill ledger reverse card-4711 --reason "the terminal gave no cash"
  waybill ledger reverse card-4711 --attempt 1 --reason "ticket 815" --dry-run`,
	},
	Rows: []RowAction{{
		Title: "Reverse", Final: true, States: []relay.State{relay.Unknown}, afterWait: true, reverses: true,
		Effect: "The hub asks the backend now to undo whatever this request did, and asks again until it confirms. " +
			"No late answer or lookup settles the transaction any more. Once confirmed it is DONE with code E907, and a resend is answered 410.",
		apply: func(ctx context.Context, v invocation) (job.Result, error) {
			return changed(v.Ledger.Reverse(ctx, v.guid(), v.scope(&LedgerRequest{})))
		},
	}},
}, func(r *ReverseRequest, badReason error) (*ReverseRequest, error) {
	return r, badReason
}, func(ctx context.Context, v invocation, r *ReverseRequest) (relay.Change, error) {
	return v.Ledger.Reverse(ctx, v.guid(), relay.ActionRequest{Attempt: r.Attempt, DryRun: r.DryRun, Intent: v.intent})
}, pinReversal)

// ReverseRequest asks for the reversal of one transaction.
type ReverseRequest struct {
	// Attempt, if set, must be the transaction's latest.
	Attempt *int `json:"attempt,omitempty"`
	DryRun  bool `json:"dryRun,omitempty"`
	WithReason
}

func (r *ReverseRequest) dryRun() bool { return r.DryRun }

// pinReversal answers for a transaction that is reversed already as it would be without approvals.
func pinReversal(ctx context.Context, v invocation, r *ReverseRequest) (draft, error) {
	trial, err := v.Ledger.Reverse(ctx, v.guid(), relay.ActionRequest{Attempt: r.Attempt, DryRun: true})
	if err != nil || trial.Skipped {
		return draft{result: trial}, err
	}
	return v.pinNamed(ctx, v.action.Rows[0], []job.Row{{Subject: v.Subject, Attempt: r.Attempt}}, nil)
}
