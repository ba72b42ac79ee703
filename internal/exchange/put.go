package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// ConflictError reports a message id that stands for something else.
type ConflictError struct{ Cause string }

func (e *ConflictError) Error() string { return "the message id is in use " + e.Cause }

// The conflicts.
var (
	ErrOtherPartner = &ConflictError{"by another partner"}
	ErrOtherLength  = &ConflictError{"for content of another length"}
	ErrOtherContent = &ConflictError{"for other content of the same length"}
)

// Upload is a message to store, in either direction.
type Upload struct {
	// Message brings what its sender said. Put sets Size and Status.
	Message     Message
	Content     blob.Content
	TraceParent string
	Wholeness   Wholeness
	// IsFile marks an id that follows from the content. Its sender may repeat it for months.
	IsFile bool
	// RepeatOnly makes it ErrNotFound, and no new message, if the id is free.
	RepeatOnly bool
	// Admit, if set, can refuse a new message. It is not asked about a repeat, and may be asked twice.
	Admit func(context.Context) error
}

// Put stores a message durably, with its event if one is due. An identical
// repeat succeeds and changes nothing. The errors that a retry cannot mend are
// *InvalidError and *ConflictError.
func (x *Exchange) Put(ctx context.Context, upload Upload) error {
	_, err := x.Receive(ctx, upload)
	return err
}

// Receive is Put that also returns, for a repeat, the message as it was stored before.
func (x *Exchange) Receive(ctx context.Context, upload Upload) (earlier *Message, err error) {
	m := &upload.Message
	if m.Direction == Inbound {
		m.Size, m.Status = upload.Content.Size(), x.initialStatus()
		upload.Wholeness.mark(m)
	}
	if err := x.Check(m); err != nil {
		return nil, err
	}
	unlock, err := x.writers.Lock(ctx, m.Key())
	if err != nil {
		return nil, err
	}
	defer unlock()
	earlier, err = retryRaces(ctx, func() (*Message, error) {
		record, err := x.Store.MessageGet(ctx, m.Key())
		if err != nil {
			return nil, err
		}
		return record.Message, x.put(ctx, &upload, record)
	})
	if earlier != nil && m.Direction == Inbound && !upload.RepeatOnly {
		x.Observer.Duplicate(m.Partner)
	}
	if err != nil {
		return nil, err
	}
	if earlier == nil {
		x.Observer.Stored(m.Direction, m.Door)
	}
	if m.Status == ScanPending && x.Scanner != nil {
		x.scans.Fire()
	}
	return earlier, nil
}

// Holds reports whether an id is in use for a partner, so that an upload under it may
// be a repeat. It waits for one that this node is storing.
func (x *Exchange) Holds(ctx context.Context, key Key, partner PartnerID) (bool, error) {
	unlock, err := x.writers.Lock(ctx, key)
	if err != nil {
		return false, err
	}
	defer unlock()
	record, err := x.Store.MessageGet(ctx, key)
	return record.Claim != nil && record.Claim.Owner == partner || record.Message != nil && record.Message.Partner == partner, err
}

func (x *Exchange) initialStatus() ScanStatus {
	if x.Scanning {
		return ScanPending
	}
	return NotScanned
}

// put stores an upload, given what the database knew of its key. ErrStale means
// that this has changed meanwhile.
func (x *Exchange) put(ctx context.Context, upload *Upload, record Record) error {
	if record.Claim == nil && record.Message == nil {
		if upload.RepeatOnly {
			return ErrNotFound
		}
		if err := upload.admit(ctx); err != nil {
			return err
		}
		return x.create(ctx, upload, record)
	}
	if record.Message != nil && record.Message.IsErased() {
		return x.putErased(ctx, upload, record)
	}
	if err := upload.conflict(record); err != nil {
		return err
	}
	if upload.IsFile && x.isOver(record) {
		return nil
	}
	// A claim without a row binds the content but no label, so the message is still a new one.
	if record.Message == nil {
		if err := upload.admit(ctx); err != nil {
			return err
		}
	}
	if record.Claim == nil {
		adopted, err := x.adopt(ctx, record)
		if errors.Is(err, blob.ErrNotFound) {
			return x.replace(ctx, upload, record)
		} else if err != nil {
			return err
		}
		return x.put(ctx, upload, adopted) // its digest is known only now
	}
	if !record.Claim.Stored || record.Message == nil {
		return x.replace(ctx, upload, record)
	}
	// The sender still has the bytes, so this is the moment to mend a damaged object.
	digest, _, err := blob.Hash(ctx, x.Blobs, record.Message.Object())
	if errors.Is(err, blob.ErrNotFound) || errors.Is(err, ErrAltered) || err == nil && digest != record.Claim.Digest {
		return x.replace(ctx, upload, record)
	} else if err != nil && !x.hiddenUntilClean(record.Message, err) {
		return err
	}
	if record.Message.Status == Waiting && upload.Wholeness == Whole {
		_, err := x.endWait(ctx, record, StepWhole, nil)
		return err
	}
	return x.checkUnchanged(ctx, upload.Message.Key(), record)
}

// isOver reports a message that an application has collected, and whose retention has ended.
// Stored again, it would be announced again. A route may still need its payload.
func (x *Exchange) isOver(record Record) bool {
	m := record.Message
	return m != nil && !m.CollectedAt.IsZero() && m.Route == nil && x.Expired(record)
}

// hiddenUntilClean reports whether a bucket's policy explains a failed read: it may
// deny an object that the scanner which reports has not called clean.
func (x *Exchange) hiddenUntilClean(m *Message, err error) bool {
	return errors.Is(err, blob.ErrDenied) && x.Reported && m.Direction == Inbound && m.Status != NoThreatsFound
}

func (u *Upload) admit(ctx context.Context) error {
	if u.Admit == nil {
		return nil
	}
	return u.Admit(ctx)
}

func (u *Upload) claim() Claim {
	return Claim{Owner: u.Message.Partner, Digest: u.Content.SHA256(), Size: u.Content.Size(), TraceParent: u.TraceParent}
}

func (u *Upload) conflict(record Record) error {
	mine, claim, row := u.claim(), record.Claim, record.Message
	switch {
	case claim != nil && claim.Owner != mine.Owner, row != nil && row.Partner != mine.Owner:
		return ErrOtherPartner
	case claim != nil && claim.Size != mine.Size, claim == nil && row.Direction == Inbound && row.Size != mine.Size:
		return ErrOtherLength
	case claim != nil && claim.Digest != mine.Digest:
		return ErrOtherContent
	}
	return nil
}

// create stores a new message. Without the claim it may only create the object,
// never replace one.
func (x *Exchange) create(ctx context.Context, upload *Upload, record Record) error {
	m, claim := &upload.Message, upload.claim()
	etag, err := x.Blobs.Create(ctx, m.Object(), upload.Content, x.attributes(m, time.Now()))
	if errors.Is(err, blob.ErrExists) {
		if upload, err = x.overObject(ctx, upload); err != nil {
			return err
		}
		return x.replace(ctx, upload, record)
	} else if err != nil {
		return fmt.Errorf("store the payload: %w", err)
	}
	claim.Stored, claim.ETag = true, etag
	_, err = x.write(ctx, Write{Key: m.Key(), Claim: &claim, Message: m, Event: m.announceStored()})
	return err
}

// replace claims the key, replaces the object and then marks it stored. The row
// is reset first, so that no old verdict covers the new object.
func (x *Exchange) replace(ctx context.Context, upload *Upload, record Record) error {
	m := upload.Message
	write := Write{Key: m.Key(), Expect: record.version(), Claim: new(upload.claim()), Renew: true}
	if row := record.Message; row != nil {
		m = row.storedAgain(x.besideRow(upload, row))
		write.Message, write.ExpectStatus = &m, row.Status
	}
	claim, err := x.write(ctx, write)
	if err != nil {
		return err
	}
	if claim.ETag, err = x.Blobs.Replace(ctx, m.Object(), upload.Content, x.attributes(&m, time.Now())); err != nil {
		return fmt.Errorf("store the payload: %w", err)
	}
	claim.Stored = true
	_, err = x.write(ctx, Write{
		Key: m.Key(), Expect: claim.Version, Claim: claim,
		Message: &m, ExpectStatus: m.Status, Renew: true, Event: m.announceStored(),
	})
	return err
}

// storedAgain returns the row whose payload an upload brings back. It keeps its
// first labels and its route: it has been listed and announced under them.
func (m *Message) storedAgain(upload *Message) Message {
	again := *m
	if m.Direction == Outbound {
		return again
	}
	if m.Type == "" { // an old MES kept no labels
		again = *upload
		again.Seq = m.Seq
	}
	again.ContentType = cmp.Or(again.ContentType, upload.ContentType)
	again.Size, again.Status, again.ScanReason = upload.Size, upload.Status, upload.ScanReason
	if m.Route == nil && m.Type != "" && m.Status.Deliverable(true) {
		again.RouteClosed = true // announced again, it must not look new to a route that was added since
	}
	if m.Status == ThreatsFound {
		again.Status, again.ScanReason = m.Status, m.ScanReason
	}
	return again
}

// checkUnchanged returns ErrStale unless the key is still as it was read.
func (x *Exchange) checkUnchanged(ctx context.Context, key Key, read Record) error {
	now, err := x.Store.MessageGet(ctx, key)
	if err != nil {
		return err
	}
	was, is := read.Message, now.Message
	if now.version() != read.version() || (was == nil) != (is == nil) || was != nil && (was.Seq != is.Seq || was.Status != is.Status) {
		return ErrStale
	}
	return nil
}
