package sealed

import (
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
)

// EntryInsert implements relay.Store.
func (s *Store) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	given := entry
	if s.ring != nil {
		entry.Answer = nil // an insert keeps none
		s.sealEntry(&entry)
		entry.Reason = sealText(s, entry.Reason, reasonColumn, entry.GUID)
	}
	stored, inserted, err := s.db.EntryInsert(ctx, entry, window)
	switch {
	case err == nil && !inserted:
		err = s.openEntry(ctx, &stored, withAnswer)
	case err == nil && s.ring != nil:
		stored.Fingerprint, stored.Request, stored.Reason, stored.Sealed = given.Fingerprint, given.Request, column.Printable(given.Reason), relay.Sealed{}
		stored.Fields = given.Fields
	}
	if err != nil {
		return relay.Entry{}, false, err
	}
	return stored, inserted, nil
}

// EntryGet implements relay.Store.
func (s *Store) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	entry, err := s.db.EntryGet(ctx, guid)
	if err == nil {
		err = s.openEntry(ctx, &entry, whole)
	}
	if err != nil {
		return relay.Entry{}, err
	}
	return entry, nil
}

// EntryMove implements relay.Store.
func (s *Store) EntryMove(ctx context.Context, move relay.Move) error {
	if s.ring == nil {
		return s.db.EntryMove(ctx, move)
	}
	move.Sealed, move.Reason = true, sealText(s, move.Reason, reasonColumn, move.GUID)
	if move.Answer != nil {
		move.Answer = new(*move.Answer)
		answer.seal(s.ring, move.GUID, &move.Answer.Header, &move.Answer.Body)
	}
	if move.Request != nil {
		move.Request = &relay.Request{Header: move.Request.Header, Body: move.Request.Body}
		request.seal(s.ring, move.GUID, &move.Request.Header, &move.Request.Body)
	}
	s.sealFields(move.GUID, &move.Fields, &move.SealedFields)
	if move.Audit != nil {
		move.Audit = new(s.sealAudit(*move.Audit))
	}
	return s.db.EntryMove(ctx, move)
}

// EntryPostpone implements relay.Store. The database adds a step for a reason that
// differs from the entry's, and no text is sealed twice alike. So a reason that is
// unchanged is written as it is stored.
func (s *Store) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	if s.ring == nil {
		return s.db.EntryPostpone(ctx, p)
	}
	stored, err := s.storedAt(ctx, p.Seq)
	if err != nil {
		return err
	}
	earlier, err := openText(ctx, s, stored.Reason, reasonColumn, p.GUID)
	switch {
	case err != nil:
		return err
	case isSealedText(stored.Reason) && earlier == column.Printable(p.Reason):
		p.Reason = stored.Reason
	default:
		p.Reason = sealText(s, p.Reason, reasonColumn, p.GUID)
	}
	return s.db.EntryPostpone(ctx, p)
}

// storedAt returns an entry as it is listed and stored, or the zero Entry.
func (s *Store) storedAt(ctx context.Context, seq int64) (relay.Entry, error) {
	found, err := s.db.EntriesFind(ctx, search.Entries{Seqs: []int64{seq}}, search.Page{Limit: 1, Read: 1})
	if err != nil || len(found.Rows) == 0 {
		return relay.Entry{}, err
	}
	return found.Rows[0], nil
}

// EntryReplied implements relay.Store.
func (s *Store) EntryReplied(ctx context.Context, guid relay.GUID, seq int64, note string) error {
	if s.ring != nil {
		note = sealText(s, note, reasonColumn, guid)
	}
	return s.db.EntryReplied(ctx, guid, seq, note)
}

// EntrySteps implements relay.Store.
func (s *Store) EntrySteps(ctx context.Context, seq int64) ([]relay.Step, error) {
	steps, err := s.db.EntrySteps(ctx, seq)
	var entry relay.Entry
	for i := 0; i < len(steps) && err == nil; i++ {
		if isSealedText(steps[i].Reason) && entry.GUID == "" {
			entry, err = s.storedAt(ctx, seq)
		}
		if err == nil {
			steps[i].Reason, err = openText(ctx, s, steps[i].Reason, reasonColumn, entry.GUID)
		}
	}
	if err != nil {
		return nil, err
	}
	return steps, nil
}

// EntriesList implements relay.Store.
func (s *Store) EntriesList(ctx context.Context, filter relay.Filter) ([]relay.Entry, error) {
	entries, err := s.db.EntriesList(ctx, filter)
	return s.openList(ctx, entries, err)
}

// EntriesDue implements relay.Store.
func (s *Store) EntriesDue(ctx context.Context, due relay.Due) ([]relay.Entry, error) {
	entries, err := s.db.EntriesDue(ctx, due)
	return s.openList(ctx, entries, err)
}

// EntriesFailed implements relay.Store.
func (s *Store) EntriesFailed(ctx context.Context, target relay.TargetName, minAttempts, limit int) (int, []relay.Entry, error) {
	count, oldest, err := s.db.EntriesFailed(ctx, target, minAttempts, limit)
	oldest, err = s.openList(ctx, oldest, err)
	return count, oldest, err
}

// EntriesFind implements search.Store.
func (s *Store) EntriesFind(ctx context.Context, filter search.Entries, page search.Page) (search.Found[relay.Entry], error) {
	terms, err := s.terms(ctx, filter.Fields)
	if err != nil {
		return search.Found[relay.Entry]{}, err
	}
	found, err := s.db.EntriesFindByTerms(ctx, filter, terms, page)
	found.Rows, err = s.openList(ctx, found.Rows, err)
	return found, err
}

// EntriesByPrefix implements search.Store.
func (s *Store) EntriesByPrefix(ctx context.Context, prefix string, limit int) ([]relay.Entry, error) {
	entries, err := s.db.EntriesByPrefix(ctx, prefix, limit)
	return s.openList(ctx, entries, err)
}
