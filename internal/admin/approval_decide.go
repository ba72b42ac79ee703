package admin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/store/identity"
)

// Approve runs what another person has asked for, once. Like RunJob, it returns when
// the work has ended or after a few seconds, and the work goes on if the caller leaves.
func (s *Service) Approve(ctx context.Context, principal *auth.Principal, id approval.ID, why WithReason, explain Explain) (ApprovalDetail, error) {
	r, record, err := s.beforeDecision(ctx, principal, id, why)
	if err != nil {
		return ApprovalDetail{}, err
	}
	switches, err := s.Control.View(ctx)
	if err != nil {
		return ApprovalDetail{}, err
	}
	if err := cmp.Or(r.checkApprover(&record, switches), s.Control.Guard.Allows(ctx, identity.Act)); err != nil {
		return ApprovalDetail{}, err
	}
	run, err := r.runOf(&record, explain)
	if err != nil {
		return ApprovalDetail{}, err
	}
	if !s.jobs.enter() {
		return ApprovalDetail{}, ErrJobsBusy
	}
	// Only the call that is told that it has decided starts the work. If that word is
	// lost, or the node dies, nobody does, and the approval is shown as interrupted.
	detached := context.WithoutCancel(ctx)
	if err := r.decide(detached, &record, approval.Approved, audit.ApprovalApprove, why); err != nil {
		s.jobs.leave()
		return ApprovalDetail{}, err
	}
	select {
	case <-run.start(detached):
	case <-ctx.Done():
	case <-time.After(answerWithin):
	}
	return r.Approval(ctx, record.ID)
}

// Reject ends an approval that waits. That only stops something, so any operator may, the asker too.
func (s *Service) Reject(ctx context.Context, principal *auth.Principal, id approval.ID, why WithReason) (ApprovalDetail, error) {
	r, record, err := s.beforeDecision(ctx, principal, id, why)
	if err == nil {
		err = r.decide(ctx, &record, approval.Rejected, audit.ApprovalReject, why)
	}
	if err != nil {
		return ApprovalDetail{}, err
	}
	return r.Approval(ctx, record.ID)
}

// beforeDecision returns an approval that still waits.
func (s *Service) beforeDecision(ctx context.Context, principal *auth.Principal, id approval.ID, why WithReason) (*Reader, approval.Record, error) {
	if err := cmp.Or(CheckOperator(principal), s.checkReason(why.Reason, false)); err != nil {
		return nil, approval.Record{}, err
	}
	record, err := s.approvalRecord(ctx, id)
	if err == nil && !record.Waits() {
		err = errDecided(&record)
	}
	return &Reader{s, principal}, record, err
}

func (r *Reader) decide(ctx context.Context, record *approval.Record, decision approval.Decision, action audit.Action, why WithReason) error {
	intent := audit.Intent{Actor: r.principal.Subject, Reason: strings.TrimSpace(why.Reason)}
	decided, err := r.Store.ApprovalDecide(ctx, decision, *intent.Entry(action, string(record.ID), record.Summary+", asked by "+record.Asker))
	if decided || err != nil {
		return err
	}
	now, err := r.Store.ApprovalGet(ctx, record.ID)
	return cmp.Or(err, errDecided(&now))
}

// errDecided says why an approval no longer waits.
func errDecided(record *approval.Record) error {
	switch by := fmt.Sprintf("by %s at %s", record.DecidedBy, TimeText(record.DecidedAt)); record.Decision {
	case approval.Undecided:
		return refused("it expired at %s, and has not run: ask for it again", TimeText(record.ExpiresAt))
	case approval.Approved:
		return refused("it was approved %s, and runs only once", by)
	case approval.Voided:
		return refused("it was voided %s, since it may have run before the restore: look at its rows, and ask for it again", by)
	default:
		return refused("it was %s %s, and has not run", record.Decision, by)
	}
}

// checkApprover refuses a pair of people that does not count as two.
func (r *Reader) checkApprover(record *approval.Record, revocations auth.Revocations) error {
	if err := cmp.Or(CheckOperator(r.principal), r.checkIssuer(r.principal)); err != nil {
		return err
	}
	switch {
	case personOf(record.Asker) == personOf(r.principal.Subject):
		return refused("it was asked for by %s, and another person must approve it", record.Asker)
	case r.Operators.Issuer != "" && record.Issuer != r.Operators.Issuer:
		return refused("it was asked for with a token of %q, which is not operators.issuer: reject it", record.Issuer)
	case askerRevoked(record, revocations):
		return refused("the tokens of %s have been revoked since, so it may not have been that person who asked: reject it", record.Asker)
	}
	return nil
}

// personOf makes one name of all spellings that read alike. It leaves the issuer out
// on purpose: one name at two issuers is far more likely one person than two.
func personOf(subject string) string {
	return cases.Fold().String(norm.NFKC.String(Visible(subject)))
}

func (s *Service) checkIssuer(principal *auth.Principal) error {
	if s.Operators.Issuer != "" && principal.Issuer != s.Operators.Issuer {
		return ErrOtherIssuer
	}
	return nil
}

// askerRevoked also goes by the time of the asking, since a token's own may lie ahead.
func askerRevoked(record *approval.Record, revocations auth.Revocations) bool {
	at, found := revocations.RevokedAt(auth.Operator, record.Asker)
	return found && (!record.TokenIssuedAt.After(at) || at.After(record.AskedAt))
}

// approvedBy begins the note that puts the approver on each audit entry of an
// action. The entry's actor stays one name, the asker's.
const approvedBy = "[approved by "

// runOf prepares an approval's work, and refuses what this node could not do exactly.
func (r *Reader) runOf(record *approval.Record, explain Explain) (*jobRun, error) {
	var p plan
	action, err := actionNamed(record.Action)
	err = cmp.Or(err, decodeStrictly(record.Body, &p))
	for _, row := range p.Rows {
		if RowActionNamed(row.Action).Name == "" {
			err = fmt.Errorf("there is no action %q", row.Action)
		}
	}
	if err != nil || len(p.Rows) == 0 && action.runPinned == nil {
		return nil, refused("this node does not understand what was asked, which a later release may have stored: approve it on another node")
	}
	reason := strings.TrimSpace(fmt.Sprintf("%s %s%s, approval %s]", record.Reason, approvedBy, r.principal.Subject, record.ID))
	v := invocation{
		Reader: r, action: action, intent: audit.Intent{Actor: record.Asker, Reason: reason}, explain: explain,
		askedAt: time.Now().Add(record.AskedAt.Sub(record.Now)),
	}
	run := newJobRun(v, string(record.ID), func(ctx context.Context, results []job.Result, ended bool) error {
		return r.Store.ApprovalReport(ctx, record.ID, results, ended)
	})
	for _, row := range p.Rows {
		each := RowActionNamed(row.Action)
		run.add(each.On.logged(row.Subject), func(ctx context.Context) (job.Result, error) {
			return v.applyPlanned(ctx, each, row, cmp.Or(row.Answer, p.Answer))
		})
	}
	if len(p.Rows) == 0 {
		v.progress = run.progressNotes()
		run.add("", func(ctx context.Context) (job.Result, error) {
			done, err := action.runPinned(ctx, v, p.Pinned)
			return job.Result{Detail: done}, err
		})
	}
	return run, nil
}

// applyPlanned works on a row, if pinning it once more gives the same.
func (v invocation) applyPlanned(ctx context.Context, each RowAction, row PlannedRow, answer *Answer) (job.Result, error) {
	now, err := v.pinRow(ctx, each, row.Row, answer)
	if err != nil {
		return job.Result{}, err
	}
	if now.Version != row.Version {
		return job.Result{}, refused("it has changed since the asking, and is now: %s", now.About)
	}
	v.action, v.Row, v.answer = each.of, row.Row, answer.forJob()
	return each.applyTo(ctx, v)
}
