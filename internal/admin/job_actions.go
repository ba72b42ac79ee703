package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// The actions of a job.
const (
	Resolve      job.Action = "resolve"
	SettleDone   job.Action = "settle-done"
	SettleFailed job.Action = "settle-failed"
	Reprocess    job.Action = "reprocess"
	Cancel       job.Action = "cancel"
	Rescan       job.Action = "rescan"
	Release      job.Action = "release"
	MarkSeen     job.Action = "seen"
	Pause        job.Action = "pause"
	Resume       job.Action = "resume"
	ParkEvent    job.Action = "park"
	RetryEvent   job.Action = "retry-event"
	DropEvent    job.Action = "drop-event"
	DropSink     job.Action = "drop-sink"
)

// Kind is what the rows of an action are.
type Kind string

// The kinds of row.
const (
	OnTransaction Kind = "transaction"
	OnMessage     Kind = "message"
	OnTarget      Kind = "target"
	OnSink        Kind = "sink"
	OnEvent       Kind = "event"
)

// jobAction applies an action to one row, and commits the row's own audit entry with it.
type jobAction struct {
	on    Kind
	apply func(context.Context, *jobRun, job.Row) (job.Result, error)
}

var jobActions = map[job.Action]jobAction{
	Resolve:      onTransaction(resolveRow),
	SettleDone:   onTransaction(settleRow),
	SettleFailed: onTransaction(settleRow),
	Reprocess:    onTransaction(reprocessRow),
	Cancel:       onTransaction(cancelRow),
	Rescan:       onMessage(rescanRow),
	Release:      onMessage(releaseRow),
	MarkSeen:     onMessage(markRow),
	Pause:        {OnTarget, pauseRow},
	Resume:       {OnTarget, resumeRow},
	ParkEvent:    {OnEvent, parkRow},
	RetryEvent:   onParked((*Service).RetryParked),
	DropEvent:    onParked((*Service).DropParked),
	DropSink:     {OnSink, dropSinkRow},
}

// JobActions returns the actions by name.
func JobActions() []job.Action { return slices.Sorted(maps.Keys(jobActions)) }

// KindOf returns what an action works on, or "" for an unknown one.
func KindOf(action job.Action) Kind { return jobActions[action].on }

// check refuses a row that lacks what the action needs, or has what it would ignore.
func (k Kind) check(row job.Row, action job.Action) error {
	switch {
	case strings.TrimSpace(row.Subject) == "":
		return errors.New("subject is missing")
	case row.Attempt == nil && (action == SettleDone || action == SettleFailed):
		return errors.New("attempt is missing: name the one that the backend was asked about")
	case row.Cursor == 0 && k == OnEvent:
		return errors.New("cursor is missing")
	case row.Attempt != nil && k != OnTransaction, row.ScanStatus != "" && k != OnMessage, row.Cursor != 0 && k != OnEvent:
		return fmt.Errorf("it has a member that does not apply to the action %s", action)
	}
	return nil
}

func (r *jobRun) why() Why { return Why{r.Reason} }

func (r *jobRun) intent() audit.Intent {
	return audit.Intent{Actor: r.actor, Reason: strings.TrimSpace(r.Reason)}
}

func onTransaction(do func(context.Context, *jobRun, relay.GUID, job.Row) (relay.Change, error)) jobAction {
	return jobAction{OnTransaction, func(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
		guid, err := relay.ParseGUID(row.Subject)
		if err != nil {
			return job.Result{}, err
		}
		change, err := do(ctx, r, guid, row)
		if err == nil && change.Skipped {
			err = refused("it is %s, and this did nothing: %s", change.State, change.Reason)
		}
		return job.Result{Change: &change}, err
	}}
}

func resolveRow(ctx context.Context, r *jobRun, guid relay.GUID, row job.Row) (relay.Change, error) {
	return r.Ledger.ResolveOne(ctx, guid, relay.Pass{Attempt: row.Attempt, Intent: r.intent()}, 0)
}

func reprocessRow(ctx context.Context, r *jobRun, guid relay.GUID, row job.Row) (relay.Change, error) {
	return r.Ledger.ReprocessOne(ctx, guid, relay.Pass{Attempt: row.Attempt, Intent: r.intent()})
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

func settleRow(ctx context.Context, r *jobRun, _ relay.GUID, row job.Row) (relay.Change, error) {
	settlement, err := findingOf(row, r.Answer).parse()
	if err != nil {
		return relay.Change{}, invalid("%v", err)
	}
	if settlement.Code != "" {
		trial, err := r.Ledger.Settle(ctx, settlement, r.intent(), true)
		if err != nil || trial.Skipped {
			return trial, err
		}
		if err := r.questionCode(trial.Target, settlement.Code); err != nil {
			return relay.Change{}, refused("%v", err)
		}
	}
	return r.Ledger.Settle(ctx, settlement, r.intent(), false)
}

// cancelRow checks the attempt a moment before the ledger reads the entry. An
// attempt that begins and fails in between was not executed either.
func cancelRow(ctx context.Context, r *jobRun, guid relay.GUID, row job.Row) (relay.Change, error) {
	entry, err := r.Store.EntryGet(ctx, guid)
	if err != nil {
		return relay.Change{}, err
	}
	if row.Attempt != nil && *row.Attempt != entry.Attempts {
		return relay.Change{}, refused("it was chosen at attempt %d, but the latest is attempt %d: look at it again", *row.Attempt, entry.Attempts)
	}
	return r.Ledger.Cancel(ctx, guid, r.intent())
}

func onMessage(do func(context.Context, *jobRun, Message) (job.Result, error)) jobAction {
	return jobAction{OnMessage, func(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
		id, err := exchange.ParseMessageID(row.Subject)
		if err != nil {
			return job.Result{}, invalid("the message id is %v", err)
		}
		m, err := r.inbound(ctx, id)
		if err != nil {
			return job.Result{}, err
		}
		if row.ScanStatus != "" && row.ScanStatus != m.ScanStatus {
			return job.Result{}, refused("it was chosen as %.32s, but has become %s: look at it again", row.ScanStatus, m.ScanStatus)
		}
		return do(ctx, r, m)
	}}
}

func rescanRow(ctx context.Context, r *jobRun, m Message) (job.Result, error) {
	after, err := r.Rescan(ctx, r.actor, m.ID, r.why())
	return job.Result{ScanStatus: after.ScanStatus, Verdict: after.Verdict, Detail: after.VerdictReason}, err
}

func releaseRow(ctx context.Context, r *jobRun, m Message) (job.Result, error) {
	after, err := r.Release(ctx, r.actor, m.ID, r.why())
	return job.Result{ScanStatus: after.ScanStatus}, err
}

func markRow(ctx context.Context, r *jobRun, m Message) (job.Result, error) {
	_, err := r.markSeen(ctx, r.actor, m, r.why())
	return job.Result{ScanStatus: m.ScanStatus}, err
}

func pauseRow(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
	paused, err := r.Pause(ctx, r.actor, row.Subject, r.why())
	if len(paused.Pauses) > 1 {
		return job.Result{Detail: "it was paused already, by " + paused.Pauses[0].Actor + ", and a resume ends all its pauses"}, err
	}
	return job.Result{}, err
}

func resumeRow(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
	_, err := r.Resume(ctx, r.actor, row.Subject, r.why())
	return job.Result{}, err
}

func parkRow(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
	_, err := r.ParkEvent(ctx, r.actor, ParkOrder{row.Subject, row.Cursor, r.why()})
	return job.Result{}, err
}

func onParked(do func(*Service, context.Context, string, ParkedOrder) (ParkedResults, error)) jobAction {
	return jobAction{OnEvent, func(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
		after, err := do(r.Service, ctx, r.actor, ParkedOrder{[]ParkedRef{{Sink: outbox.SinkName(row.Subject), Cursor: row.Cursor}}, r.why()})
		if err == nil && !after.Results[0].Done {
			err = refused("%s", after.Results[0].Error)
		}
		return job.Result{}, err
	}}
}

// dropSinkRow never turns into a drop of parked events that nobody has counted.
func dropSinkRow(ctx context.Context, r *jobRun, row job.Row) (job.Result, error) {
	if r.Outbox.Configured(outbox.SinkName(strings.TrimSpace(row.Subject))) {
		return job.Result{}, refused("the sink is in this node's config, so it stays")
	}
	_, err := r.DropSink(ctx, r.actor, SinkOrder{row.Subject, r.why()})
	return job.Result{}, err
}
