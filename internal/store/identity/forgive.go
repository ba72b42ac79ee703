package identity

import (
	"cmp"
	"context"

	"github.com/waybill/waybill/internal/audit"
)

// Forgivable returns the Stop that Forgive would lift, or nil if there is none.
// A Stop that has another cure comes as the error: a move must be finished or
// undone, and a database that is behind is still the hub's own.
func Forgivable(ctx context.Context, e Evidence) (*Stop, error) {
	if found := cmp.Or(e.checkPhases(), checkPhase(e.Marks[buckets[0]].Phase, e.Names.Payloads), checkPhase(e.Marks[buckets[1]].Phase, e.Names.Payloads)); found != nil {
		return nil, found
	}
	found, err := Check(ctx, e)
	if err != nil || found == nil || found.Reason != DatabaseBehind {
		return found, err
	}
	id, _ := e.Claim()
	if missing, err := e.Payloads.checkUnmarked(ctx, e.Database.Newest, unmarked(e.Marks, id), e.Names); err != nil || missing != nil {
		return missing, err
	}
	return nil, found
}

// Forgive makes the payloads and the data folder the database's own, and returns
// its id. The audit entry commits before any evidence is written over.
func Forgive(ctx context.Context, e Evidence, db Database, notePath string, entry audit.Entry) (ID, error) {
	id := NewID()
	if noted, _ := e.Claim(); noted != "" && len(e.Marks) == 0 {
		id = noted // an old copy of the note's own store, whose payloads are missing too
	}
	if err := db.IdentityClaim(ctx, id, ""); err != nil {
		return "", err
	}
	state, err := db.IdentityGet(ctx, "")
	if err != nil {
		return "", err
	}
	if e.Database.Used || state.Behind != "" || e.Note.ID == state.ID {
		// A new epoch would void the notes that may yet show it to be behind.
		err = db.AuditAppend(ctx, entry)
	} else {
		// The other nodes of the earlier store may join without a word of their own.
		err = db.IdentityRenew(ctx, Renewal{Former: cmp.Or(e.Note.ID, e.Marks[buckets[0]].ID, e.Beside.ID), Audit: entry})
	}
	if err != nil {
		return "", err
	}
	if err := ReplaceMarks(ctx, e.Payloads.Store, Mark{ID: state.ID}); err != nil || e.Note.ID == state.ID {
		return state.ID, err
	}
	return state.ID, Note{ID: state.ID, Node: newNodeID()}.Write(notePath)
}

// Database is a Store with its audit trail.
type Database interface {
	Store
	audit.Store
}
