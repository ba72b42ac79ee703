package sealed

import (
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/fieldindex"
)

// Database is a store that gives and takes values as they are stored. Beside
// that it has what a rotation needs. Each method is one atomic step on the primary.
type Database interface {
	store.Store
	encryption.Store

	// EntriesFindByTerms is EntriesFind with terms in place of the filter's Fields.
	EntriesFindByTerms(ctx context.Context, filter search.Entries, terms []fieldindex.Term, page search.Page) (search.Found[relay.Entry], error)

	// EntriesClear examines up to read entries after pastSeq, by rising Seq, and
	// returns the Seq and GUID of those with any part in clear. lastSeq is that of
	// the last one examined, or zero if there was none.
	EntriesClear(ctx context.Context, pastSeq int64, read int) (found []relay.Entry, lastSeq int64, err error)
	// EntrySeal overwrites an entry's Fingerprint, Path, Reason, Fields and Sealed, the headers
	// and bodies, and the reasons of all its steps, oldest first. It is no move, and
	// changes no time. It returns relay.ErrStale if the entry has been written to since
	// it was read, or is locked.
	EntrySeal(ctx context.Context, entry relay.Entry, stepReasons []string) error

	// DocumentsAfter returns up to limit documents that follow past, by rising key.
	DocumentsAfter(ctx context.Context, table Table, past DocumentKey, limit int) ([]Document, error)
	// DocumentsReplace overwrites the bodies of those documents that are still there.
	DocumentsReplace(ctx context.Context, table Table, documents []Document) error
	// AuditReplaceDetail overwrites the Detail of one entry.
	AuditReplaceDetail(ctx context.Context, seq int64, detail string) error

	// Scrub removes from the database's files what has been overwritten, as far as
	// the hub can. With all, that includes what was overwritten or deleted long ago,
	// which may hold up writes for a time that grows with the database.
	Scrub(ctx context.Context, all bool) error
}

// Table names a table whose rows hold one document each, which never changes.
// The name is part of the place that a document is sealed for, and so a stored format.
type Table string

// The tables.
const (
	Jobs            Table = "job"
	JobResults      Table = "job result"
	Approvals       Table = "approval"
	ApprovalResults Table = "approval result"
)

// DocumentKey names a document in its table.
type DocumentKey struct {
	// Owner is the id of a job or an approval.
	Owner string
	// Number is the row that a result is about, and otherwise zero.
	Number int
}

// Document is the stored body of a job, an approval, or one of their results.
type Document struct {
	DocumentKey
	Body []byte
}
