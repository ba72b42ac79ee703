package admin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// pinRow reads an item, and refuses it if the action would.
func (v invocation) pinRow(ctx context.Context, action RowAction, row job.Row, answer *Answer) (_ PlannedRow, err error) {
	if row.Subject, err = action.On.Parse(row.Subject); err != nil {
		return PlannedRow{}, err
	}
	v.Row = row
	switch {
	case action.On == OnTransaction:
		return v.pinTransaction(ctx, action, answer)
	case action.On == OnMessage:
		return v.pinMessage(ctx, action)
	case action.On == OnTarget:
		return v.pinPause(ctx, action)
	case action.OnParked():
		return v.pinParked(ctx, action)
	default:
		return v.pinSink(ctx, action)
	}
}

func (v invocation) pinTransaction(ctx context.Context, action RowAction, answer *Answer) (PlannedRow, error) {
	entry, err := v.Store.EntryGet(ctx, v.guid())
	if err != nil {
		return PlannedRow{}, err
	}
	if err := v.checkAttempt(&entry); err != nil {
		return PlannedRow{}, err
	}
	t := v.TransactionOf(&entry)
	if whyNot := v.whyNotTransaction(action, t); whyNot != "" {
		return PlannedRow{}, refused("%s", whyNot)
	}
	if answer != nil {
		if err := v.checkCode(entry.Target, relay.Code(strings.TrimSpace(answer.Code))); err != nil {
			return PlannedRow{}, refused("%v", err)
		}
	}
	return t.planned(action), nil
}

func (t Transaction) planned(action RowAction) PlannedRow {
	version := strconv.FormatInt(t.CreatedAt.UnixMicro(), 10)
	// Both begin within an attempt, and either changes what was agreed to.
	if t.State == relay.Pending || t.Reversing {
		version += " " + t.StateInWords()
	}
	return PlannedRow{
		Action: action.Name, Row: t.row(),
		About:   fmt.Sprintf("%s, from %s to %s: %s %s", t.StateInWords(), t.Caller, t.Target, t.Method, clipped(t.Path)),
		Version: version,
	}
}

// clipped keeps a plan of many rows small.
func clipped(text string) string { return fmt.Sprintf("%.200s", text) }

func (v invocation) pinMessage(ctx context.Context, action RowAction) (PlannedRow, error) {
	m, err := v.chosenMessage(ctx, action)
	if err != nil {
		return PlannedRow{}, err
	}
	row, fits := m.fit(v.service, action)
	// A repeated erasure deletes a payload that a fault has left behind.
	if !fits && action.Name != eraseName {
		return PlannedRow{}, refused("%s, and %s does not apply to it on this hub", m.stateInWords(), action.Name)
	}
	about := fmt.Sprintf("%s from %s, %s", m.Type, m.Partner, m.ScanStatus)
	if m.Direction == exchange.Outbound {
		about = fmt.Sprintf("%s to %s", m.Type, m.Partner)
	}
	if m.FileName != "" {
		about = fmt.Sprintf("%q, %s", m.FileName, about)
	}
	version := strconv.FormatInt(m.StoredAt.UnixMicro(), 10)
	if m.ScanStatus != exchange.ScanPending && m.ScanReason != "" {
		about, version = about+": "+clipped(m.ScanReason), version+" "+clipped(m.ScanReason)
	}
	if action.LetsThrough && m.ReplacedBy != "" {
		about, version = about+"; the later file "+string(m.ReplacedBy)+" has taken its name", version+" "+string(m.ReplacedBy)
	}
	if action.LetsThrough && m.Route != "" {
		about += "; the route " + m.Route + " sends it to its backend"
	}
	return PlannedRow{Action: action.Name, Row: row, About: about, Version: version}, nil
}

// pinPause pins a resume to the pauses that are in force.
func (v invocation) pinPause(ctx context.Context, action RowAction) (PlannedRow, error) {
	pauses, err := v.Pauses(ctx, v.Subject)
	if err != nil {
		return PlannedRow{}, err
	}
	if len(pauses) == 0 {
		if _, unknown := v.Ledger.Policy(relay.TargetName(v.Subject)); unknown != nil {
			return PlannedRow{}, unknown
		}
		return PlannedRow{}, refused("it is not paused")
	}
	var about []string
	for _, pause := range pauses {
		about = append(about, strings.TrimSuffix(fmt.Sprintf("paused by %s at %s: %s", pause.Actor, TimeText(pause.Since), pause.Reason), ": "))
		if pause.AfterRestore {
			about = append(about, "after this restore the ledger may lack requests that the backend has executed, and their resends would run again")
		}
	}
	latest := strconv.FormatInt(pauses[len(pauses)-1].Since.UnixMicro(), 10)
	return PlannedRow{Action: action.Name, Row: job.Row{Subject: v.Subject}, About: strings.Join(about, "; "), Version: latest}, nil
}

func (v invocation) pinParked(ctx context.Context, action RowAction) (PlannedRow, error) {
	sink := outbox.SinkName(v.Subject)
	parked, err := v.parked(ctx, outbox.ParkedRef{Sink: sink, Cursor: v.Cursor})
	switch {
	case err != nil:
		return PlannedRow{}, err
	case parked == nil:
		return PlannedRow{}, refused("its event %s is not parked: it may have been delivered or dropped", v.Cursor)
	case action.Name == retryEvent && !v.Outbox.Configured(sink):
		return PlannedRow{}, refused("the sink has left the config")
	}
	return Parked(*parked).planned(action), nil
}

func (p Parked) planned(action RowAction) PlannedRow {
	return PlannedRow{
		Action: action.Name, Row: job.Row{Subject: string(p.Sink), Cursor: p.Event.Cursor},
		About: fmt.Sprintf("%s of %s, parked: %s", p.Event.Type, p.Event.About(), clipped(p.Reason)),
	}
}

// pinSink pins the drop of a whole sink, or the parking of the event that holds it up.
func (v invocation) pinSink(ctx context.Context, action RowAction) (PlannedRow, error) {
	sinks, err := v.Sinks(ctx)
	if err != nil {
		return PlannedRow{}, err
	}
	i := slices.IndexFunc(sinks, func(s Sink) bool { return string(s.Name) == v.Subject })
	if i < 0 {
		return PlannedRow{}, outbox.ErrNoSink
	}
	sink := sinks[i]
	row, fits := sink.fit(v.service, action)
	about := fmt.Sprintf("not in the config, with %d waiting and %d parked events", sink.Waiting, sink.Parked)
	switch {
	case action.On == OnSink && !fits:
		return PlannedRow{}, errSinkStays
	case !fits:
		return PlannedRow{}, fmt.Errorf("%w, so there is no event to park", outbox.ErrNotHeld)
	case v.Cursor != 0 && v.Cursor != row.Cursor:
		return PlannedRow{}, fmt.Errorf("%w by the event %s, but by %s", outbox.ErrNotHeld, v.Cursor, row.Cursor)
	case action.On == OnEvent:
		about = fmt.Sprintf("%s of %s, which holds the sink up: %s", sink.HeldBy.Type, sink.HeldBy.About(), clipped(sink.Fault))
	}
	return PlannedRow{Action: action.Name, Row: row, About: about}, nil
}
