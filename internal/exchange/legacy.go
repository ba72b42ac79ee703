package exchange

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Legacy is all that the exchange knows of MES, whose rows have no claim, may
// lack a status or a type, or may be only tags on an object. Package mes
// implements it.
//
// It writes nothing to the database. What it finds becomes an ordinary claim or
// verdict in this file, so that the gate needs no second path. For a message
// that the hub stored itself it reads nothing.
type Legacy interface {
	// Describe returns the inbound message of a record, with a status. If that
	// came from the object, so does the ETag. A record that stands for no message
	// gives ErrNoRow, and a missing object blob.ErrNotFound.
	Describe(ctx context.Context, id MessageID, record Record) (Message, blob.ETag, error)
	// ContentType returns a message's media type. With an error it returns a generic one.
	ContentType(ctx context.Context, m *Message) (string, error)
	// Claim derives a claim from a message's object, or returns blob.ErrNotFound.
	Claim(ctx context.Context, m *Message) (*Claim, error)
	// Verdict returns the verdict that MES has noted for a pending row, if any.
	Verdict(ctx context.Context, record Record) (verdict Verdict, found bool, err error)
	// HasVerdicts reports whether Verdict can ever find one.
	HasVerdicts() bool
	// Repeated looks at the object that an upload has met where there is no row.
	// It returns the message that the upload repeats, nil if the object was never
	// one, or a *ConflictError.
	Repeated(ctx context.Context, upload *Upload) (*Message, error)

	// Tags returns what a message's object must carry for MES, if anything.
	Tags(m *Message, savedAt time.Time) blob.Tags
	// StatusChanged tells MES of a status that has committed.
	StatusChanged(ctx context.Context, m *Message)
}

// ErrNoRow is how Legacy says that it cannot stand in for a missing row.
var ErrNoRow = errors.New("the message has no row")

// described returns a row's message, with a status.
func (x *Exchange) described(ctx context.Context, record Record) (Message, error) {
	m, _, err := x.Legacy.Describe(ctx, record.Message.ID, record)
	return m, err
}

// adopt gives a row a claim if it has none. It returns blob.ErrNotFound if the
// object, from which the claim is derived, is gone.
func (x *Exchange) adopt(ctx context.Context, record Record) (Record, error) {
	if record.Claim != nil {
		return record, nil
	}
	m := record.Message
	claim, err := x.Legacy.Claim(ctx, m)
	if err != nil {
		return record, err
	}
	// Writing the row too makes the claim depend on its still being there.
	record.Claim, err = x.write(ctx, Write{Key: m.Key(), Claim: claim, Message: m, ExpectStatus: m.Status})
	return record, err
}

// readInbound returns an inbound message's record, after applying any verdict
// that MES has noted for it.
func (x *Exchange) readInbound(ctx context.Context, id MessageID) (Record, error) {
	record, err := x.Store.MessageGet(ctx, Key{Inbound, id})
	if err != nil {
		return record, err
	}
	verdict, found, err := x.Legacy.Verdict(ctx, record)
	if found {
		record, err = x.adopt(ctx, record)
	}
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return record, nil
	case err != nil || !found:
		return record, err
	}
	if _, err := x.applyVerdict(ctx, record, verdict, nil); err != nil {
		return record, err
	}
	return x.Store.MessageGet(ctx, Key{Inbound, id})
}

// overObject returns what to store for an upload that has met an object without a row.
func (x *Exchange) overObject(ctx context.Context, upload *Upload) (*Upload, error) {
	earlier, err := x.Legacy.Repeated(ctx, upload)
	if err != nil || earlier == nil {
		return upload, err
	}
	m := earlier.storedAgain(&upload.Message)
	m.StoredAt = time.Time{} // the object is written anew, and its row must outlive it
	// It may be this very upload, whose row failed to commit. No tag keeps any of these.
	sent := &upload.Message
	m.RouteClosed, m.FileName, m.Door, m.SentBy = sent.RouteClosed, sent.FileName, sent.Door, sent.SentBy
	if m.ContentType == upload.Message.ContentType {
		m.TypeParameters = upload.Message.TypeParameters // MES keeps none
	}
	upload = new(*upload)
	upload.Message = m
	return upload, nil
}

// adoptReported writes row and claim for a scanned object that has neither. Its
// one commit also takes the report's verdict, unless it says that this is left to do.
func (x *Exchange) adoptReported(ctx context.Context, report Report) (verdictLeft bool, err error) {
	m, described, err := x.Legacy.Describe(ctx, report.ID, Record{})
	if errors.Is(err, ErrNoRow) {
		return false, ErrReportEarly
	} else if err != nil {
		return false, err
	}
	claim, err := x.Legacy.Claim(ctx, &m)
	switch {
	case err != nil:
		return false, err
	case !report.covers(claim.ETag) || described != claim.ETag:
		return false, otherVersion(report.ETag, claim.ETag)
	case x.Check(&m) != nil, m.Status == Waiting:
		return false, ErrReportEarly
	}
	changes, announced := m.Status.takes(report.Verdict.Status)
	// An upload that is still under way will find its row, and announce nothing.
	// So a message that was stored as NotScanned is announced as that.
	if changes && (announced || m.Status != NotScanned) {
		m.Status, m.ScanReason = report.Verdict.Status, report.Verdict.Reason
	}
	if m.Status != NotScanned && !m.Status.IsVerdict() {
		return false, &voidError{"the object's scanStatus tag is unknown"}
	}
	// The claim's version is zero, so the write expects that there is none.
	return m.Status == NotScanned, x.setStatus(ctx, Record{Claim: claim}, &m, StepVerdict, true, nil)
}
