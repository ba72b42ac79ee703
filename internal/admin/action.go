package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/store/identity"
)

// Actions lists all that an operator can do.
var Actions = append(slices.Clone(subjectActions), RunJob.Action)

// subjectActions leaves out RunJob, whose definition is built on theirs. The
// console's buttons come in this order.
var subjectActions = slices.Concat(ledgerActions, messageActions, targetActions, outboxActions, tokenActions, accountActions, encryptionActions)

// Action is the definition of one thing that an operator can do.
type Action struct {
	// Name is stored, so it never changes.
	Name job.Action
	// Path is that of its endpoint, below the operators' API. If On is set, the
	// path's {parameter} and the command's argument name a subject of that kind.
	Path string
	On   Kind
	// NeedsReason refuses a request that does not say why.
	NeedsReason bool
	// OnlyStops marks an action that can do no harm, whatever the database has lost.
	OnlyStops bool
	// Approve has the words of operators.approve under which it waits for a second
	// person. Every action has one, unless it only stops things.
	Approve []config.ApprovalWord
	// Audit is what the trail calls it. Past puts that into an item's timeline,
	// after the operator's name.
	Audit audit.Action
	Past  string
	// Command is zero for an action without a command of its own.
	Command Command
	// Rows are its forms for jobs and the console.
	Rows []RowAction

	// NewRequest returns an empty request, and ParseResult reads the JSON of what Do returns.
	NewRequest  func() Request
	ParseResult func([]byte) (any, error)
	// check returns the work that a request asks for, and changes nothing.
	check func(request Request, badReason error) (checkedRequest, error)
	// runPinned does the approved work of an action that has no rows.
	runPinned func(context.Context, invocation, []byte) (done string, err error)
}

// Command is how the command line presents an action.
type Command struct {
	// Group is the command that it stands below.
	Group, Use, Short, Long, Example string
	// Done is printed afterwards, unless the command line has a table for the result.
	Done Words
}

// Request is the input of an action: a pointer to a struct that JSON keeps whole.
type Request interface{ reason() string }

// WithReason is the part of every request that goes on the audit trail.
type WithReason struct {
	Reason string `json:"reason,omitempty"`
}

func (w *WithReason) reason() string { return w.Reason }

// invocation is what an action's work is told beside its request.
type invocation struct {
	*Reader
	// Row has the Subject. In a job it also says how the operator saw that.
	job.Row
	action *Action
	intent audit.Intent
	// answer and explain are a job's.
	answer  *job.Answer
	explain Explain
	// checked is the subject as checkRow has read it, if that is a message.
	checked *Message
	// askedAt is set for an approved action, by this node's clock.
	askedAt time.Time
	// progress is set for an approved action without rows, which may tell how far it has come.
	progress func(words string)
}

// checkedRequest is an action whose request has passed its check.
type checkedRequest struct {
	// run returns the action's result.
	run func(context.Context, invocation) (any, error)
	// words is nil where the action's Approve holds for every request.
	words func(context.Context, invocation) ([]config.ApprovalWord, error)
	// pin says exactly what would run. It is nil for an action that never waits.
	pin func(context.Context, invocation) (draft, error)
}

// Typed is an action with the types of its request and result, for callers that name it.
type Typed[In Request, Out any] struct{ *Action }

// With returns the action as it is requested with this input.
func (t Typed[In, Out]) With(subject string, request In) RequestedAction {
	return RequestedAction{t.Name, subject, request}
}

// define completes a definition. check refuses what can never succeed, and changes
// nothing. run does the work, and gets only what check has made of the request.
//
// Of several mistakes in a request the first is told, so check is handed the
// reason's, to rank it among its own. Do refuses a bad reason whatever check returns.
func define[Body, Checked, Out any, In interface {
	*Body
	Request
}](a Action, check func(request In, badReason error) (Checked, error), run func(context.Context, invocation, Checked) (Out, error)) Typed[In, Out] {
	return defineWaiting(a, check, run, nil, nil)
}

// defineWaiting is define with the two steps by which an action waits for approval.
func defineWaiting[Body, Checked, Out any, In interface {
	*Body
	Request
}](a Action, check func(In, error) (Checked, error), run func(context.Context, invocation, Checked) (Out, error),
	words func(context.Context, invocation, Checked) ([]config.ApprovalWord, error), pin func(context.Context, invocation, Checked) (draft, error),
) Typed[In, Out] {
	a.NewRequest = func() Request { return In(new(Body)) }
	a.ParseResult = func(data []byte) (any, error) {
		var result Out
		err := json.Unmarshal(data, &result)
		return result, err
	}
	a.check = func(request Request, badReason error) (checkedRequest, error) {
		typed, fits := request.(In)
		if !fits {
			return checkedRequest{}, invalid("the action %s takes another request", a.Name)
		}
		checked, err := check(typed, badReason)
		return checkedRequest{
			run:   func(ctx context.Context, v invocation) (any, error) { return run(ctx, v, checked) },
			words: bound(words, checked), pin: bound(pin, checked),
		}, err
	}
	for i := range a.Rows {
		row := &a.Rows[i]
		row.of, row.Name, row.On = &a, cmp.Or(row.Name, a.Name), cmp.Or(row.On, a.On)
	}
	return Typed[In, Out]{&a}
}

// bound gives a step of an action its checked request. An absent step stays nil.
func bound[Checked, Out any](step func(context.Context, invocation, Checked) (Out, error), checked Checked) func(context.Context, invocation) (Out, error) {
	if step == nil {
		return nil
	}
	return func(ctx context.Context, v invocation) (Out, error) { return step(ctx, v, checked) }
}

// defineOnSubject is define for an action that takes only its subject and a reason, and
// has one RowAction. A job does the same work on each row that is still as it was chosen.
func defineOnSubject[Out any](a Action, run func(context.Context, invocation) (Out, error)) Typed[*WithReason, Out] {
	a.Rows[0].apply = func(ctx context.Context, v invocation) (job.Result, error) {
		if err := v.checkRow(ctx, v.action.Rows[0]); err != nil {
			return job.Result{}, err
		}
		out, err := run(ctx, v)
		return ResultOf(out), err
	}
	return defineOnRows(a,
		func(request *WithReason, _ error) (*WithReason, error) { return request, nil },
		func(ctx context.Context, v invocation, _ *WithReason) (Out, error) { return run(ctx, v) },
		func(ctx context.Context, v invocation, _ *WithReason) (draft, error) {
			return v.pinNamed(ctx, v.action.Rows[0], []job.Row{v.Row}, nil)
		})
}

func actionNamed(name job.Action) (*Action, error) {
	i := slices.IndexFunc(Actions, func(a *Action) bool { return a.Name == name })
	if i < 0 {
		return nil, invalid("there is no action %.64q", name)
	}
	return Actions[i], nil
}

// RequestedAction is an action with its input. It is a plain value: its JSON can
// be stored, read back on any node and handed to Do.
type RequestedAction struct {
	Action job.Action `json:"action"`
	// Subject is for an action whose definition has On.
	Subject string  `json:"subject,omitempty"`
	Request Request `json:"request"`
}

// UnmarshalJSON refuses a member that it does not know. One that a later release
// has stored may narrow the action, which must not run without it.
func (r *RequestedAction) UnmarshalJSON(data []byte) error {
	var head struct{ Action job.Action }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	action, err := actionNamed(head.Action)
	if err != nil {
		return err
	}
	type members RequestedAction // without this method
	*r = RequestedAction{Request: action.NewRequest()}
	return decodeStrictly(data, (*members)(r))
}

// Do checks the principal's role, whether the hub may act, the subject, the reason and the
// request, and then runs the action. The result is of the type that the action's definition
// names, or [Asked] if the action needs approval. explain words the errors that a job stores for its rows.
func (s *Service) Do(ctx context.Context, principal *auth.Principal, requested RequestedAction, explain Explain) (any, error) {
	if err := CheckOperator(principal); err != nil {
		return nil, err
	}
	action, err := actionNamed(requested.Action)
	if err != nil {
		return nil, err
	}
	if requested.Request == nil {
		return nil, invalid("the request is missing")
	}
	// A job counts as the action that it applies to its rows.
	counted := action
	if request, isJob := requested.Request.(*JobRequest); isJob {
		counted = cmp.Or(RowActionNamed(request.Action).of, action)
	}
	// That the hub has stopped is told before any mistake in the request.
	if err := s.Allows(ctx, counted); err != nil {
		return nil, err
	}
	subject, err := action.On.Parse(requested.Subject)
	if err != nil {
		return nil, err
	}
	reason := requested.Request.reason()
	badReason := s.checkReason(reason, action.NeedsReason)
	checked, err := action.check(requested.Request, badReason)
	if err = cmp.Or(err, badReason); err != nil {
		return nil, err
	}
	v := invocation{
		Reader: &Reader{s, principal}, Row: job.Row{Subject: subject}, action: counted,
		intent: audit.Intent{Actor: principal.Subject, Reason: strings.TrimSpace(reason)}, explain: explain,
	}
	// Up to here nothing has changed, and all is refused that can never succeed.
	switch waits, err := v.mustWait(ctx, requested.Request, checked); {
	case err != nil:
		return nil, err
	case waits:
		return v.ask(ctx, requested, checked)
	}
	return checked.run(ctx, v)
}

// ErrNoReason reports a request that must say why, and does not.
var ErrNoReason = invalid("reason is missing: say why, for the audit trail")

func (s *Service) checkReason(reason string, needed bool) error {
	if len(s.Operators.Approve) > 0 && strings.Contains(personOf(reason), approvedBy) {
		return invalid("reason must not hold %q, with which the hub names an approver", approvedBy)
	}
	if needed && strings.TrimSpace(reason) == "" {
		return ErrNoReason
	}
	return cmp.Or(checkText("reason", reason), CheckNoKey("reason", reason))
}

// Allows refuses most actions while the database is behind: a cancellation, say,
// would then tell a caller "never executed" of a payment that ran.
func (s *Service) Allows(ctx context.Context, action *Action) error {
	if action.OnlyStops {
		return nil
	}
	return s.Control.Guard.Allows(ctx, identity.Act)
}
