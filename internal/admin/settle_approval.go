package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
)

// settlementWords also asks for the word reverse if a finding would record a transaction
// as reversed. Otherwise one person could declare what two must agree to.
func settlementWords(ctx context.Context, v invocation, request *SettleRequest) ([]config.ApprovalWord, error) {
	if v.Waits(v.action) || !v.Operators.NeedApproval(config.ApproveReverse) {
		return v.action.Approve, nil
	}
	report, err := settleAll(ctx, v, &SettleRequest{Findings: request.Findings, DryRun: true})
	// A finding that is refused now could pass a moment later, so it has to wait too, and is refused then.
	if report.Errors > 0 || slices.ContainsFunc(report.Results, func(r Settled) bool { return r.Class == relay.ClassReversed && !r.Skipped }) {
		return []config.ApprovalWord{config.ApproveReverse}, err
	}
	return v.action.Approve, err
}

// pinSettlement refuses all findings for one bad one, as settleAll does.
func pinSettlement(ctx context.Context, v invocation, request *SettleRequest) (draft, error) {
	// The attempts are read before the dry run. Afterwards, one could be pinned that it has not checked.
	parsed, faults := parseFindings(request.Findings)
	seen := make([]Transaction, len(parsed))
	err := chore.Each(parsed, settleWidth, func(i int, finding relay.Settlement) error {
		if faults[i] != nil {
			return nil //nolint:nilerr // the dry run reports it, with its place
		}
		entry, err := v.Store.EntryGet(ctx, finding.GUID)
		if errors.Is(err, relay.ErrNotFound) {
			return nil
		}
		seen[i] = v.TransactionOf(&entry)
		return err
	})
	if err != nil {
		return draft{}, err
	}
	report, err := settleAll(ctx, v, &SettleRequest{Findings: request.Findings, DryRun: true})
	if err != nil || report.Errors > 0 {
		return draft{result: report}, err
	}
	var d draft
	done, failed, reversed := v.action.Rows[0], v.action.Rows[1], v.action.Rows[2]
	for i, f := range request.Findings {
		switch result := report.Results[i]; {
		case result.Skipped:
			d.left.leaveOut(string(result.GUID), result.Reason)
		case seen[i].State != result.From || f.Attempt != nil && *f.Attempt != seen[i].Attempts:
			return draft{}, refused("%s changed meanwhile: look at it again", result.GUID)
		case parsed[i].Answer == nil && seen[i].Reversing:
			d.Rows = append(d.Rows, seen[i].planned(reversed))
		case parsed[i].Answer == nil:
			d.Rows = append(d.Rows, seen[i].planned(failed))
		default:
			row := seen[i].planned(done)
			row.Answer = &Answer{f.Status, f.Code, f.ContentType, ContentOf(f.Bytes())}
			d.Rows = append(d.Rows, row)
		}
	}
	if len(d.Rows) == 0 {
		report.Applied = true
		return draft{result: report}, nil
	}
	return d.describedAsSettlement(v.action.Rows), nil
}

// describedAsSettlement words a plan whose rows may have several of Settle's forms.
func (d draft) describedAsSettlement(forms []RowAction) draft {
	counts := map[job.Action]int{}
	for _, row := range d.Rows {
		counts[row.Action]++
	}
	var parts, effects []string
	for _, form := range forms {
		switch n, finding := counts[form.Name], strings.TrimPrefix(form.Title, "Settle as "); {
		case n == len(d.Rows):
			return d.describedAs(form)
		case n > 0:
			parts = append(parts, fmt.Sprintf("%d as %s", n, finding))
			effects = append(effects, strings.ToUpper(finding[:1])+finding[1:]+": "+form.Effect)
		}
	}
	d.Shown = Shown{Summary: "Settle " + strings.Join(parts, " and "), Effect: strings.Join(effects, " "), Final: true}
	return d
}
