package admin

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
)

const (
	// MaxFindings bounds one settlement.
	MaxFindings = 10_000
	maxCode     = 64
	settleWidth = 16
)

// The forms of Settle on rows.
const (
	settleDone     job.Action = "settle-done"
	settleFailed   job.Action = "settle-failed"
	settleReversed job.Action = "settle-reversed"
)

// Settle records what became of UNKNOWN and PENDING transactions.
var Settle = defineWaiting(Action{
	Name: "settle", Path: "/ledger/settle", NeedsReason: true, Audit: audit.LedgerSettle, Past: "settled it",
	Approve: []config.ApprovalWord{config.ApproveSettle},
	Command: Command{
		Group: "ledger", Use: "settle (GUID --done --status N [--body FILE] | GUID --failed | --file FILE) --reason TEXT",
		Short: "Record what the backend's staff say became of UNKNOWN or PENDING transactions",
		Long: `Record what the backend's staff say became of UNKNOWN or PENDING transactions.

"done" means that the backend executed or declined the request: callers get the
given answer from now on. "failed" means that it never did and never will, so
the GUID may be sent again. A wrong "failed" can execute a request twice.

A PENDING transaction can only be "done". One whose reversal has begun can be
settled while its target is paused, once no reversal can still land; "failed"
then makes it DONE and reversed.

A file is CSV, as "ledger list --csv" prints it, or JSON Lines. All of it is
checked first: one bad line, and nothing is changed.`,
		Example: `  waybill ledger settle transfer-4711 --done --status 200 --body answer.json --reason "ticket 815"
  waybill ledger settle transfer-4712 --failed --attempt 1 --reason "not in the bank's journal"

  waybill ledger list --state UNKNOWN --csv > findings.csv
  waybill ledger settle --file findings.csv --reason "the bank's statement of 3 May"`,
	},
	Rows: []RowAction{{
		Name: settleDone, On: OnTransaction, Title: "Settle as executed", Final: true,
		States: []relay.State{relay.Unknown, relay.Pending}, NeedsAttempt: true, NeedsAnswer: true, apply: settleRow,
		Effect: "The transaction becomes DONE, and its caller gets the answer below on every resend. A decline by the backend counts as executed too.",
	}, {
		Name: settleFailed, On: OnTransaction, Title: "Settle as not executed", Final: true,
		States: []relay.State{relay.Unknown}, reversal: notReversing, NeedsAttempt: true, afterWait: true, apply: settleAbsentRow(false),
		Effect: "The request may then be sent again, by its caller or by the hub. If the backend did execute it, it will run twice: go on only if the backend has confirmed that it has no record of this GUID.",
	}, {
		Name: settleReversed, On: OnTransaction, Title: "Settle as reversed", Final: true, alsoApprove: []config.ApprovalWord{config.ApproveReverse},
		States: []relay.State{relay.Unknown}, reversal: onlyReversing, NeedsAttempt: true, apply: settleAbsentRow(true),
		Effect: "The transaction becomes DONE with code E907, a resend is answered 410, and no further reversal is sent. Go on only if the backend has confirmed that nothing of this request stands in its books.",
	}},
}, func(r *SettleRequest, badReason error) (*SettleRequest, error) {
	if n := len(r.Findings); badReason == nil && (n == 0 || n > MaxFindings) {
		return nil, invalid("a settlement has 1 to %d findings, not %d", MaxFindings, n)
	}
	return r, badReason
}, settleAll, settlementWords, pinSettlement)

// SettleRequest asks to settle transactions, all for one reason.
type SettleRequest struct {
	Findings []Finding `json:"findings"`
	DryRun   bool      `json:"dryRun,omitempty"`
	WithReason
}

func (r *SettleRequest) dryRun() bool { return r.DryRun }

// Settled is the result of one finding.
type Settled struct {
	relay.Change
	// Error says why this finding was refused or could not be applied.
	Error string `json:"error,omitempty"`
}

// SettleReport has one result for each finding, in their order.
type SettleReport struct {
	Results []Settled `json:"results"`
	// Errors counts the results that have one.
	Errors int `json:"errors"`
	// Applied is false if nothing was changed: in a dry run, or because the
	// check of all findings, which comes first, found an error.
	Applied bool `json:"applied"`
}

// settleAll checks every finding by a dry run, and applies them only if all pass.
// One that then fails, by a race or a fault, has its error in the report.
func settleAll(ctx context.Context, v invocation, request *SettleRequest) (SettleReport, error) {
	parsed, faults := parseFindings(request.Findings)
	run := func(dryRun bool) (SettleReport, error) {
		report := SettleReport{Results: make([]Settled, len(parsed)), Applied: !dryRun}
		err := chore.Each(parsed, settleWidth, func(i int, finding relay.Settlement) error {
			result, err := &report.Results[i], faults[i]
			var outage error
			if err == nil {
				result.Change, err = v.Ledger.Settle(ctx, finding, v.intent, dryRun)
				if _, refused := errors.AsType[*relay.RefusedError](err); dryRun && !refused && !errors.Is(err, relay.ErrNotFound) {
					outage = err // nothing is applied yet, so the whole request can fail
				}
			}
			if err == nil && dryRun && !result.Skipped {
				err = v.checkCode(result.Target, finding.Code)
			}
			if err != nil {
				result.GUID, result.Error = finding.GUID, err.Error()
			}
			return outage
		})
		for _, result := range report.Results {
			if result.Error != "" {
				report.Errors++
			}
		}
		return report, err
	}
	if report, err := run(true); err != nil || report.Errors > 0 || request.DryRun {
		return report, err
	}
	return run(false)
}

func (s *Service) checkCode(target relay.TargetName, code relay.Code) error {
	if policy, err := s.Ledger.Policy(target); err == nil { // a target that has left the config names no codes
		return checkZeros(code, policy.Codes)
	}
	return nil
}
