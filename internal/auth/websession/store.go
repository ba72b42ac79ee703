package websession

import (
	"context"
	"errors"
	"time"
)

// ErrEnded reports a session that has run out, was signed out of, or never was.
var ErrEnded = errors.New("the session has ended")

// ID names a session's row. It does not lead back to the Secret.
type ID string

// Row is a session as it is stored.
type Row struct {
	ID      ID
	Partner string
	// Proof is encrypted.
	Proof []byte
}

// Limits bound sessions.
type Limits struct {
	// A session ends when it has not been used for Idle, and after Total in any case.
	Idle, Total time.Duration
	// PerPartner is how many sessions one partner can have.
	PerPartner int
}

// Store keeps sessions by the database's clock. Every read is of the primary.
type Store interface {
	// WebSessionInsert also deletes every session that is older than limits.Total, and
	// those of the row's partner that were used least recently, beyond limits.PerPartner.
	WebSessionInsert(ctx context.Context, row Row, limits Limits) error
	// WebSessionGet returns a session that is within the limits, and how long it has not been used. Any other is ErrEnded.
	WebSessionGet(ctx context.Context, id ID, limits Limits) (row Row, idle time.Duration, err error)
	// WebSessionUse notes that a session is used now. It is no error if there is none.
	WebSessionUse(ctx context.Context, id ID) error
	// WebSessionDelete is no error either if there is none.
	WebSessionDelete(ctx context.Context, id ID) error
	// WebSessionsClear ends every session. A restored database may hold one that was signed out of since.
	WebSessionsClear(ctx context.Context) error
}
