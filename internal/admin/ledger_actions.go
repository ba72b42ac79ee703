package admin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

var ledgerActions = []*Action{Resolve.Action, Settle.Action, Reverse.Action, Reprocess.Action, Cancel.Action, Purge.Action}

// Cancel ends a FAILED or RECEIVED transaction for good.
var Cancel = defineOnSubject(Action{
	Name: "cancel", Path: "/transactions/{guid}/cancel", On: OnTransaction, NeedsReason: true, Audit: audit.LedgerCancel, Past: "cancelled it",
	Approve: []config.ApprovalWord{config.ApproveCancel},
	Command: Command{
		Group: "ledger", Use: "cancel GUID --reason TEXT", Short: "End a FAILED or RECEIVED transaction for good",
		Example: `  waybill ledger cancel transfer-4711 --reason "the customer paid at the counter"`,
	},
	Rows: []RowAction{{
		Title: "Cancel the transaction", Final: true, States: []relay.State{relay.Failed, relay.Received},
		Effect: "The request is never sent. The transaction becomes DONE with code E906, and a resend is answered 410.",
	}},
}, func(ctx context.Context, v invocation) (relay.Change, error) {
	return v.Ledger.Cancel(ctx, v.guid(), v.intent)
})

// Resolve looks UNKNOWN transactions up, and PENDING ones that are named.
var Resolve = defineOnRows(Action{
	Name: "resolve", Path: "/ledger/resolve", Audit: audit.LedgerResolve, Past: "had it looked up",
	Approve: []config.ApprovalWord{config.ApproveResolve},
	Command: Command{
		Group: "ledger", Use: "resolve [GUID]", Short: "Ask the backend what became of UNKNOWN transactions, or of a PENDING one",
		Example: "  waybill ledger resolve\n  waybill ledger resolve --target bank --min-age 10m --dry-run",
	},
	Rows: []RowAction{{
		On: OnTransaction, Title: "Resolve by lookup", States: []relay.State{relay.Unknown, relay.Pending}, reversal: notReversing, needsLookup: true, afterWait: true,
		Effect: "The hub asks the target's lookup now. If the backend has decided, the transaction becomes DONE; if it surely lacks the GUID, an UNKNOWN one counts as not executed. The request is not sent.",
		apply: func(ctx context.Context, v invocation) (job.Result, error) {
			return changed(v.Ledger.ResolveOne(ctx, v.guid(), v.scope(&LedgerRequest{}), 0))
		},
	}},
}, func(r *LedgerRequest, badReason error) (selection, error) {
	minAge, err := config.ParseDuration(cmp.Or(r.MinAge, "0s"))
	if err != nil {
		return selection{}, invalid("minAge: %v", err)
	}
	return r.parse(minAge.Std(), badReason)
}, func(ctx context.Context, v invocation, s selection) (Changes, error) {
	if s.guid != "" {
		return s.one(v.Ledger.ResolveOne(ctx, s.guid, v.scope(s.LedgerRequest), s.minAge))
	}
	return s.page(v.Ledger.Resolve(ctx, v.scope(s.LedgerRequest), s.minAge))
}, pinSelection)

// Reprocess sends FAILED transactions again.
var Reprocess = defineOnRows(Action{
	Name: "reprocess", Path: "/ledger/reprocess", Audit: audit.LedgerReprocess, Past: "sent it again",
	Approve: []config.ApprovalWord{config.ApproveReprocess},
	Command: Command{
		Group: "ledger", Use: "reprocess [GUID]", Short: "Send FAILED transactions again, under the same GUID",
		Example: "  waybill ledger reprocess --target bank --dry-run\n  waybill ledger reprocess transfer-4711",
	},
	Rows: []RowAction{{
		On: OnTransaction, Title: "Reprocess", Final: true, States: []relay.State{relay.Failed}, sends: true,
		Effect: "The hub sends the stored request to the backend now, under the same GUID. Its caller was told that it failed, and may have paid another way.",
		apply: func(ctx context.Context, v invocation) (job.Result, error) {
			return changed(v.Ledger.ReprocessOne(ctx, v.guid(), v.scope(&LedgerRequest{})))
		},
	}},
}, func(r *LedgerRequest, badReason error) (selection, error) {
	if r.MinAge != "" {
		return selection{}, invalid("minAge is for resolve only: reprocess would send the younger transactions too")
	}
	return r.parse(0, badReason)
}, func(ctx context.Context, v invocation, s selection) (Changes, error) {
	if s.guid != "" {
		return s.one(v.Ledger.ReprocessOne(ctx, s.guid, v.scope(s.LedgerRequest)))
	}
	return s.page(v.Ledger.Reprocess(ctx, v.scope(s.LedgerRequest)))
}, pinSelection)

// Purge deletes the DONE transactions that are older than the retention.
var Purge = defineApprovable(Action{
	Name: "purge", Path: "/ledger/purge", Audit: audit.LedgerPurge,
	Approve: []config.ApprovalWord{config.ApprovePurge},
	Command: Command{
		Group: "ledger", Use: "purge", Short: "Delete the DONE transactions that are older than relay.retention",
		Example: "  waybill ledger purge --dry-run",
	},
}, func(r *LedgerRequest, badReason error) (*LedgerRequest, error) {
	err := cmp.Or(badReason, checkText("target", r.Target))
	if err == nil && (r.GUID != "" || r.MinAge != "") {
		err = invalid("a purge goes by relay.retention alone, and takes no guid or minAge")
	}
	return r, err
}, func(ctx context.Context, v invocation, r *LedgerRequest) (Purged, error) {
	purged, err := v.Ledger.Purge(ctx, v.scope(r))
	return Purged{purged, r.DryRun}, err
}, approvable[*LedgerRequest, relay.TargetName]{pin: pinPurge, run: runPinnedPurge})

func pinPurge(ctx context.Context, v invocation, r *LedgerRequest) (pinned[relay.TargetName], error) {
	scope := v.scope(r)
	scope.DryRun = true
	count, err := v.Ledger.Purge(ctx, scope)
	return pinned[relay.TargetName]{value: scope.Target, Shown: Shown{
		Summary: "Purge the expired transactions of " + cmp.Or(string(scope.Target), "all targets"), Final: true,
		Effect: "The DONE transactions that were older than relay.retention at the asking are deleted. A resend under one of their GUIDs then runs again.",
		Facts:  []Fact{{Name: "Transactions", Text: strconv.Itoa(count)}, {Name: "Retention", Text: v.Ledger.Retention.String()}},
	}}, err
}

func runPinnedPurge(ctx context.Context, v invocation, target relay.TargetName) (string, error) {
	count, err := v.Ledger.Purge(ctx, relay.ActionRequest{Target: target, AskedAgo: time.Since(v.askedAt), Intent: v.intent})
	return fmt.Sprintf("Transactions purged: %d.", count), err
}

// LedgerRequest asks for one page of Resolve or Reprocess, or for a Purge.
type LedgerRequest struct {
	Target string `json:"target,omitempty"`
	// GUID, if set, limits resolve or reprocess to that transaction.
	GUID string `json:"guid,omitempty"`
	// MinAge, such as "10m", lengthens the wait before resolve looks a transaction up.
	MinAge string `json:"minAge,omitempty"`
	// After is the Next of the previous page.
	After  int64 `json:"after,omitempty,string"`
	DryRun bool  `json:"dryRun,omitempty"`
	WithReason
}

func (r *LedgerRequest) dryRun() bool { return r.DryRun }

// Changes answers an action on transactions.
type Changes struct {
	Changes []relay.Change `json:"changes"`
	// Next is set while there are more pages.
	Next   int64 `json:"next,omitempty,string"`
	DryRun bool  `json:"dryRun"`
}

// Purged answers a purge.
type Purged struct {
	Purged int  `json:"purged"`
	DryRun bool `json:"dryRun"`
}

// selection is a LedgerRequest that has passed its check.
type selection struct {
	*LedgerRequest
	guid   relay.GUID
	minAge time.Duration
}

func (r *LedgerRequest) parse(minAge time.Duration, badReason error) (selection, error) {
	s, err := selection{LedgerRequest: r, minAge: minAge}, cmp.Or(badReason, checkText("target", r.Target))
	if err == nil && r.GUID != "" {
		s.guid, err = relay.ParseGUID(r.GUID)
	}
	return s, err
}

// pinSelection pins the named transaction, or all that the pages of the action would
// work on, which are those in the first of its states.
func pinSelection(ctx context.Context, v invocation, s selection) (draft, error) {
	action, target := v.action.Rows[0], v.scope(s.LedgerRequest).Target
	if s.guid != "" {
		entry, err := v.Store.EntryGet(ctx, s.guid)
		switch tooYoung := s.whyTooYoung(&entry); {
		case err != nil:
			return draft{}, err
		case target != "" && target != entry.Target:
			return draft{}, refused("its target is %s", entry.Target)
		case tooYoung != "":
			return draft{}, refused("%s", tooYoung)
		}
		return v.pinNamed(ctx, action, []job.Row{{Subject: string(s.guid), Attempt: &entry.Attempts}}, nil)
	}
	if _, err := v.Ledger.Policy(target); err != nil && target != "" {
		return draft{}, err
	}
	c, err := v.chooseTransactions(ctx, action, TransactionQuery{State: string(action.States[0]), Target: string(target)}, s)
	if err == nil && len(c.Rows) == 0 && c.LeftOut > 0 {
		err = refused("the action fits none of the %d transactions; of the first, %s, %s", c.LeftOut, c.Unfit[0].Subject, c.Unfit[0].Why)
	}
	return pinChosen(action, c, Changes{Changes: []relay.Change{}}), err
}

func (s selection) whyTooYoung(e *relay.Entry) string {
	return onlyIf(e.State == relay.Unknown && s.minAge > 0 && e.Now.Before(e.SentAt.Add(s.minAge)), "it was sent less than "+s.minAge.String()+" ago")
}

func (s selection) one(change relay.Change, err error) (Changes, error) {
	return Changes{Changes: []relay.Change{change}, DryRun: s.DryRun}, err
}

func (s selection) page(report relay.Report, err error) (Changes, error) {
	return Changes{report.Changes, report.Next, s.DryRun}, err
}

func (v invocation) guid() relay.GUID { return relay.GUID(v.Subject) }

// scope tells the ledger which entries to work on, and for whom.
func (v invocation) scope(r *LedgerRequest) relay.ActionRequest {
	return relay.ActionRequest{Target: relay.TargetName(strings.TrimSpace(r.Target)), PastSeq: r.After, Attempt: v.Attempt, DryRun: r.DryRun, Intent: v.intent}
}
