// Package job defines the record of an operator's action on chosen rows. It is
// kept in the database so that a request that comes twice runs once, and so that
// every node can show the results.
package job

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// Retention is how long a job is kept. What it changed stays on the audit trail.
const Retention = 7 * 24 * time.Hour

// ErrNotFound reports an id that no kept job has.
var ErrNotFound = errors.New("no job has this id: it never started, or is more than a week old")

// ID is a job's name, which whoever starts it chooses.
type ID string

// Action is the stored name of an action, such as what a job does to each of its rows.
type Action string

// Request is what was asked for. Its JSON is a stored format, as is that of Result.
type Request struct {
	Action Action `json:"action"`
	Rows   []Row  `json:"rows"`
	// Answer is for transactions that are settled as executed.
	Answer *Answer `json:"answer,omitempty"`
	Reason string  `json:"reason"`
	// Sealed, where it is set, holds all the rest encrypted. Only stores see it.
	Sealed []byte `json:"sealed,omitempty"`
}

// Row names one thing to act on.
type Row struct {
	// Subject is a GUID, a message id, a target or a sink.
	Subject string `json:"subject"`
	// Attempt is the transaction's latest attempt as the operator saw it.
	Attempt *int `json:"attempt,omitempty"`
	// ScanStatus is the message's as the operator saw it.
	ScanStatus exchange.ScanStatus `json:"scanStatus,omitempty"`
	// Direction is the message's, for an action that works on both. It may be left
	// out unless both have the id.
	Direction exchange.Direction `json:"direction,omitempty"`
	// Cursor names an event of the sink.
	Cursor wire.Cursor `json:"cursor,omitzero"`
}

// Answer is what a backend would have answered.
type Answer struct {
	Status      int    `json:"status"`
	Code        string `json:"code,omitempty"`
	ContentType string `json:"contentType,omitempty"`
	Body        string `json:"body,omitempty"`
}

// Effect says in short what became of a row.
type Effect string

// The effects.
const (
	Applied Effect = "applied"
	// LeftOut means that the row was not changed: it had moved on, or the action does not fit it.
	LeftOut Effect = "left_out"
	// Broken means that a part of the hub failed, so the row may or may not have been changed.
	Broken Effect = "broken"
	// UnderWay is no row's result, but a note on how far an approved action without rows has
	// come. Such notes follow that action's one result, and have the rows from 1 on.
	UnderWay Effect = "under_way"
)

// Result is what became of one row.
type Result struct {
	// Row counts the job's rows from zero.
	Row    int    `json:"row"`
	Effect Effect `json:"effect"`
	// Change is set for a transaction that the action was applied to, and
	// ScanStatus and Verdict for such a message.
	Change     *relay.Change       `json:"change,omitempty"`
	ScanStatus exchange.ScanStatus `json:"scanStatus,omitempty"`
	Verdict    exchange.ScanStatus `json:"verdict,omitempty"`
	// Status is the HTTP status that a request about this row alone would have
	// been refused with.
	Status int    `json:"status,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Sealed is as in Request.
	Sealed []byte `json:"sealed,omitempty"`
}

// Record is a stored job. Times are the database's.
type Record struct {
	Actor     string
	Request   Request
	StartedAt time.Time
	// Idle is the time since the job was inserted or last reported on.
	Idle  time.Duration
	Ended bool
	// Results come by rising Row.
	Results []Result
}

// Store keeps jobs. Each method is one atomic step on the primary.
type Store interface {
	// JobInsert stores a job unless its id is taken. Of concurrent inserts one
	// reports inserted. It also deletes a few jobs that are older than retention.
	JobInsert(ctx context.Context, id ID, actor string, request Request, retention time.Duration) (inserted bool, err error)
	// JobReport adds results, restarts the job's idle time, and sets Ended. A row
	// keeps its first result, so a report may be repeated.
	JobReport(ctx context.Context, id ID, results []Result, ended bool) error
	// JobGet returns ErrNotFound for an unknown id.
	JobGet(ctx context.Context, id ID) (Record, error)
}
