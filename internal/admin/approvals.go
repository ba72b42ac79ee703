package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/lib/chore"
)

// ApprovalState says where an approval stands.
type ApprovalState string

// The states. Only a waiting approval can be decided, and only a running one gets further results.
const (
	ApprovalWaiting  ApprovalState = "waiting"
	ApprovalExpired  ApprovalState = "expired"
	ApprovalRejected               = ApprovalState(approval.Rejected)
	ApprovalVoided                 = ApprovalState(approval.Voided)
	// These three are approved, and mean what they do for a job.
	ApprovalRunning     = ApprovalState(JobRunning)
	ApprovalEnded       = ApprovalState(JobEnded)
	ApprovalInterrupted = ApprovalState(JobInterrupted)
)

// Approval is an action that needs a second person, as lists show it.
type Approval struct {
	ID             approval.ID   `json:"id"`
	State          ApprovalState `json:"state"`
	Action         job.Action    `json:"action"`
	Summary        string        `json:"summary"`
	AskedBy        string        `json:"askedBy"`
	Issuer         string        `json:"issuer"`
	Reason         string        `json:"reason,omitempty"`
	AskedAt        time.Time     `json:"askedAt"`
	ExpiresAt      time.Time     `json:"expiresAt"`
	DecidedBy      string        `json:"decidedBy,omitempty"`
	DecidedAt      time.Time     `json:"decidedAt,omitzero"`
	DecisionReason string        `json:"decisionReason,omitempty"`
}

func approvalOf(r *approval.Record) Approval {
	a := Approval{
		ID: r.ID, Action: r.Action, Summary: r.Summary, AskedBy: r.Asker, Issuer: r.Issuer, Reason: r.Reason,
		AskedAt: r.AskedAt, ExpiresAt: r.ExpiresAt, DecidedBy: r.DecidedBy, DecidedAt: r.DecidedAt, DecisionReason: r.DecisionReason,
	}
	switch {
	case r.Waits():
		a.State = ApprovalWaiting
	case r.Decision == approval.Undecided:
		a.State = ApprovalExpired
	case r.Decision == approval.Approved:
		a.State = ApprovalState(jobState(r.Ended, r.Idle))
	default:
		a.State = ApprovalState(r.Decision)
	}
	return a
}

// ApprovalQuery selects approvals.
type ApprovalQuery struct {
	// All adds those that no longer wait.
	All bool
	// Before is the Next of the previous page.
	Before approval.ID
	// Size is DefaultPage if zero, and MaxPage at most.
	Size int
}

// ApprovalList is one page of approvals.
type ApprovalList struct {
	Approvals []Approval  `json:"approvals"`
	Next      approval.ID `json:"next,omitempty"`
}

// Approvals lists the newest first.
func (r *Reader) Approvals(ctx context.Context, query ApprovalQuery) (_ ApprovalList, err error) {
	size := Page{Size: query.Size}.limit()
	filter := approval.Filter{Waiting: !query.All, Limit: size + 1}
	if query.Before != "" {
		if filter.Before, err = ParseApprovalID(string(query.Before)); err != nil {
			return ApprovalList{}, invalid("before must be the next member of the previous page")
		}
	}
	records, err := r.Store.ApprovalsList(ctx, filter)
	list := ApprovalList{Approvals: mapped(records[:min(len(records), size)], approvalOf)}
	if len(records) > size {
		list.Next = records[size-1].ID
	}
	return list, err
}

// ApprovalsWaiting counts the approvals that wait, and tells the age of the oldest.
func (s *Service) ApprovalsWaiting(ctx context.Context) (count int, oldest time.Duration, err error) {
	if len(s.Operators.Approve) == 0 {
		return 0, 0, nil
	}
	backlog, err := s.Store.ApprovalsBacklog(ctx)
	return backlog.Count, backlog.Oldest, err
}

// ApprovalDetail is an approval with exactly what it does, and with its results so far.
type ApprovalDetail struct {
	Approval
	Effect string `json:"effect"`
	Final  bool   `json:"final"`
	Facts  []Fact `json:"facts,omitempty"`
	// Answer is for the rows that have none of their own. An auditor gets no answer's body.
	Answer *Answer       `json:"answer,omitempty"`
	Rows   []ApprovalRow `json:"rows,omitempty"`
	// Result is that of an action without rows.
	Result *job.Result `json:"result,omitempty"`
	// Progress says how far a long one has come, while it has no Result.
	Progress string `json:"progress,omitempty"`
	// CannotApprove says why the reader may not approve it, although it waits.
	CannotApprove string `json:"cannotApprove,omitempty"`
}

// ApprovalRow is one item of an approval.
type ApprovalRow struct {
	PlannedRow
	Result *job.Result `json:"result,omitempty"`
}

// Approval returns one approval, or approval.ErrNotFound.
func (r *Reader) Approval(ctx context.Context, id approval.ID) (ApprovalDetail, error) {
	record, err := r.approvalRecord(ctx, id)
	if err != nil {
		return ApprovalDetail{}, err
	}
	var p plan
	if err := json.Unmarshal(record.Body, &p); err != nil {
		return ApprovalDetail{}, fmt.Errorf("read the approval %s: %w", record.ID, err)
	}
	detail := ApprovalDetail{Approval: approvalOf(&record), Effect: p.Effect, Final: p.Final, Facts: p.Facts, Answer: r.mayRead(p.Answer)}
	for _, row := range p.Rows {
		row.Version, row.Answer = "", r.mayRead(row.Answer)
		detail.Rows = append(detail.Rows, ApprovalRow{PlannedRow: row})
	}
	for _, result := range record.Results {
		switch {
		case result.Row < len(detail.Rows):
			detail.Rows[result.Row].Result = &result
		case result.Effect != job.UnderWay:
			detail.Result = &result
		case detail.Result == nil:
			detail.Progress = result.Detail
		}
	}
	if record.Waits() {
		switches, err := r.Control.View(ctx)
		if err != nil {
			return ApprovalDetail{}, err
		}
		if refusal := r.checkApprover(&record, switches); refusal != nil {
			detail.CannotApprove = refusal.Error()
		}
	}
	return detail, nil
}

func (r *Reader) mayRead(answer *Answer) *Answer {
	if answer == nil || r.CanAct() {
		return answer
	}
	return &Answer{Status: answer.Status, Code: answer.Code, ContentType: answer.ContentType}
}

// ParseApprovalID takes an id as it may have been pasted. What is no id names no approval.
func ParseApprovalID(text string) (approval.ID, error) {
	id, err := uuid.Parse(strings.ToLower(Visible(text)))
	if err != nil {
		return "", approval.ErrNotFound
	}
	return approval.ID(id.String()), nil
}

func (s *Service) approvalRecord(ctx context.Context, given approval.ID) (approval.Record, error) {
	id, err := ParseApprovalID(string(given))
	if err != nil {
		return approval.Record{}, err
	}
	return s.Store.ApprovalGet(ctx, id)
}

// ApprovalsChore deletes old approvals, and with them the answers that they hold.
func (s *Service) ApprovalsChore() chore.Chore {
	const batch = 20 // each may be large
	return chore.Chore{Name: "purge approvals", Every: time.Hour, Do: func(ctx context.Context) error {
		_, err := chore.InBatches(ctx, batch, func() (int, error) { return s.Store.ApprovalsPurge(ctx, approval.Retention, batch) })
		return err
	}}
}
