package admin

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/relay"
)

// settleRow refuses a doubtful code by a dry run, which names the transaction's target.
func settleRow(ctx context.Context, v invocation) (job.Result, error) {
	settlement, err := findingOf(v.Row, v.answer).parse()
	if err != nil {
		return job.Result{}, invalid("%v", err)
	}
	if !v.askedAt.IsZero() {
		settlement.AskedAgo = time.Since(v.askedAt)
	}
	if settlement.Code != "" {
		trial, err := v.Ledger.Settle(ctx, settlement, v.intent, true)
		if err != nil || trial.Skipped {
			return changed(trial, err)
		}
		if err := v.checkCode(trial.Target, settlement.Code); err != nil {
			return job.Result{}, refused("%v", err)
		}
	}
	return changed(v.Ledger.Settle(ctx, settlement, v.intent, false))
}

// settleAbsentRow records "not executed". That is FAILED before a reversal has begun, and DONE
// for good afterwards, so a row must be on the side for which the operator was shown the effect.
func settleAbsentRow(reversed bool) func(context.Context, invocation) (job.Result, error) {
	return func(ctx context.Context, v invocation) (job.Result, error) {
		entry, err := v.Store.EntryGet(ctx, v.guid())
		switch begun := entry.Reversal == relay.ReversalBegun; {
		case err != nil:
			return job.Result{}, err
		case begun && !reversed:
			return job.Result{}, refused("its reversal has begun, so it can only be settled as executed or as reversed")
		case !begun && reversed && entry.Class != relay.ClassReversed:
			return job.Result{}, refused("it is %s, and no reversal of it is under way", entry.State)
		}
		return settleRow(ctx, v)
	}
}

func findingOf(row job.Row, answer *job.Answer) Finding {
	if answer == nil {
		return Finding{GUID: row.Subject, Attempt: row.Attempt, Outcome: "failed"}
	}
	return Finding{
		GUID: row.Subject, Attempt: row.Attempt, Outcome: "done",
		Status: answer.Status, Code: answer.Code, ContentType: answer.ContentType, Content: Content{Body: answer.Body},
	}
}
