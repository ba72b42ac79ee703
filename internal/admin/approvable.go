package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/config"
)

// Asked is what Do returns in place of the result of an action that was stored
// for a second person's approval, and has not run.
type Asked struct {
	ApprovalID approval.ID `json:"approvalId"`
	Summary    string      `json:"summary"`
	ExpiresAt  time.Time   `json:"expiresAt"`
	// Repeated means that the same request was waiting already.
	Repeated bool `json:"repeated,omitempty"`
	// APIKey is a key that works once the action has run. The hub does not keep it,
	// so a repeated request gets none.
	APIKey string `json:"apiKey,omitempty"`
	// LeftOut counts the rows that the request matches and the approval does not
	// hold, and Unfit names the first of them. More means that further rows
	// match than one approval holds.
	LeftOut int     `json:"leftOut,omitempty"`
	Unfit   []Unfit `json:"unfit,omitempty"`
	More    bool    `json:"more,omitempty"`
}

// Shown is what the approver is told. It holds no body and no secret.
type Shown struct {
	// Summary is one line for lists and the audit trail, such as "Add the partner acme".
	Summary string `json:"summary"`
	// Effect is what the approver agrees to, and Final marks what cannot be taken back.
	Effect string `json:"effect"`
	Final  bool   `json:"final,omitempty"`
	Facts  []Fact `json:"facts,omitempty"`
}

// approvable says how an action that works on no rows waits for approval.
// Pinned is the exact thing that will run. JSON must keep it whole, and no door
// ever decodes one, so it may hold what a caller must not choose.
type approvable[Checked, Pinned any] struct {
	// words, if set, takes the place of the action's Approve for one request and its
	// asker, who is the invocation's principal. config.ApprovalWords means any word.
	words func(context.Context, invocation, Checked) ([]config.ApprovalWord, error)
	// pin refuses what could not succeed now, and changes nothing.
	pin func(context.Context, invocation, Checked) (pinned[Pinned], error)
	// run does the work up to a day later, at most once, and says in a sentence what
	// it did. It must refuse if what was shown no longer holds. The invocation's
	// intent names both people, and its principal is the approver.
	run func(context.Context, invocation, Pinned) (done string, err error)
}

// pinned is an action as it is stored.
type pinned[Pinned any] struct {
	Shown
	value Pinned
	// apiKey goes to the asker, and is not stored.
	apiKey string
	// result is as in a draft. Nothing is stored then.
	result any
}

// defineApprovable is define for an action that can wait, and works on no rows.
func defineApprovable[Body, Checked, Pinned, Out any, In interface {
	*Body
	Request
}](a Action, check func(In, error) (Checked, error), run func(context.Context, invocation, Checked) (Out, error), later approvable[Checked, Pinned]) Typed[In, Out] {
	a.runPinned = func(ctx context.Context, v invocation, stored []byte) (string, error) {
		var value Pinned
		if err := decodeStrictly(stored, &value); err != nil {
			return "", refused("this node cannot read what was asked, which a later release may have stored: %v", err)
		}
		return later.run(ctx, v, value)
	}
	return defineWaiting(a, check, run, later.words, func(ctx context.Context, v invocation, checked Checked) (draft, error) {
		p, err := later.pin(ctx, v, checked)
		if err != nil {
			return draft{}, err
		}
		if p.result != nil {
			return draft{result: p.result}, nil
		}
		stored, err := json.Marshal(p.value)
		return draft{plan: plan{Shown: p.Shown, Pinned: stored}, apiKey: p.apiKey}, err
	})
}

// defineOnRows is define for an action that, once approved, works on the rows that pin has chosen.
func defineOnRows[Body, Checked, Out any, In interface {
	*Body
	Request
}](a Action, check func(In, error) (Checked, error), run func(context.Context, invocation, Checked) (Out, error), pin func(context.Context, invocation, Checked) (draft, error)) Typed[In, Out] {
	return defineWaiting(a, check, run, nil, pin)
}

// decodeStrictly refuses a member that it does not know. One that a later release
// has stored may narrow an action, which must not run without it.
func decodeStrictly[T any](data []byte, value *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value)
}

// Waits foresees whether an action needs approval, for a form to say so. What a
// request names can make further actions wait.
func (s *Service) Waits(action *Action) bool { return s.Operators.NeedApproval(action.Approve...) }

// RowsWait is Waits for an action's form on rows. The form can do without the answer, so a fault counts as yes.
func (r *Reader) RowsWait(ctx context.Context, action RowAction, rows ...job.Row) bool {
	words, err := r.wordsOnRows(ctx, action, rows)
	return err != nil || r.Operators.NeedApproval(words...)
}

func (r *Reader) wordsOnRows(ctx context.Context, action RowAction, rows []job.Row) ([]config.ApprovalWord, error) {
	if action.wordsFor != nil {
		return action.wordsFor(r, ctx, rows)
	}
	return slices.Concat(action.of.Approve, action.alsoApprove), nil
}

// dryRunner is a request that can ask to change nothing.
type dryRunner interface{ dryRun() bool }

// mustWait decides whether a request is stored in place of being run.
func (v invocation) mustWait(ctx context.Context, request Request, checked checkedRequest) (bool, error) {
	if trial, can := request.(dryRunner); len(v.Operators.Approve) == 0 || can && trial.dryRun() {
		return false, nil
	}
	if checked.words == nil {
		return v.Waits(v.action), nil
	}
	words, err := checked.words(ctx, v)
	return v.Operators.NeedApproval(words...), err
}
