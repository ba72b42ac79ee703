package exchange

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// The tags in which MES keeps an inbound message's row beside its object.
const (
	tagPartner   = "bpId"
	tagType      = "messageType"
	tagStatus    = "scanStatus"
	tagSaved     = "saveTimeInMillis"
	tagTopic     = "partnerTopic"
	tagReference = "partnerExternalReference"
)

func (x *Exchange) attributes(m *Message) blob.Attributes {
	attributes := blob.Attributes{ContentType: m.ContentType}
	if !x.LegacyTags || m.Direction != Inbound {
		return attributes
	}
	attributes.Tags = blob.Tags{
		tagPartner: string(m.Partner), tagType: m.Type, tagStatus: string(m.Status),
		tagSaved: strconv.FormatInt(time.Now().UnixMilli(), 10),
	}
	for name, value := range map[string]string{tagTopic: m.PartnerTopic, tagReference: m.PartnerReference} {
		if value != "" {
			attributes.Tags[name] = value
		}
	}
	return attributes
}

// fromTags completes a message that has no status from its object. The status
// is then never empty: an object that MES described before it scanned anything
// is NotScanned, and one without a description is ScanPending.
func (x *Exchange) fromTags(ctx context.Context, m Message) (Message, blob.Info, error) {
	info, err := x.Blobs.Stat(ctx, m.object())
	if err != nil {
		return m, info, err
	}
	tags, err := x.Blobs.Tags(ctx, m.object())
	if err != nil {
		return m, info, err
	}
	m.Partner = cmp.Or(m.Partner, PartnerID(tags[tagPartner]))
	m.Type = cmp.Or(m.Type, tags[tagType])
	m.ContentType = cmp.Or(m.ContentType, bareType(info.ContentType))
	m.PartnerTopic = cmp.Or(m.PartnerTopic, tags[tagTopic])
	m.PartnerReference = cmp.Or(m.PartnerReference, tags[tagReference])
	m.Size = info.Size
	if millis, err := strconv.ParseInt(tags[tagSaved], 10, 64); err == nil && m.StoredAt.IsZero() && millis > 0 && millis <= time.Now().UnixMilli() {
		m.StoredAt = time.UnixMilli(millis).UTC()
	}
	switch {
	case tags[tagStatus] != "":
		m.Status = ScanStatus(tags[tagStatus])
	case tags[tagPartner] != "" || tags[tagType] != "":
		m.Status = NotScanned
	default:
		m.Status = ScanPending
	}
	return m, info, nil
}

func bareType(contentType string) string {
	bare, _, _ := strings.Cut(contentType, ";")
	return cmp.Or(strings.TrimSpace(bare), "application/octet-stream")
}

// described returns the record's inbound message, with a status.
func (x *Exchange) described(ctx context.Context, record Record) (Message, error) {
	if record.Message.Status != "" {
		return *record.Message, nil
	}
	m, _, err := x.fromTags(ctx, *record.Message)
	return m, err
}

// overTagged checks an upload against an object without a row, which is a
// message of its own where tags describe it. It returns the upload to store.
func (x *Exchange) overTagged(ctx context.Context, upload *Upload) (*Upload, error) {
	if !x.LegacyTags || upload.Message.Direction != Inbound {
		return upload, nil
	}
	old, _, err := x.fromTags(ctx, Message{Direction: Inbound, ID: upload.Message.ID})
	var digest Digest
	switch {
	case err != nil:
	case old.Partner != "" && old.Partner != upload.Message.Partner:
		return nil, errOtherPartner
	case old.Partner == "" || old.Status != ThreatsFound && !old.Status.Deliverable(!x.GateOpen):
		return upload, nil // it was never served
	default:
		digest, _, err = x.hashObject(ctx, old.object())
	}
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return nil, ErrStale
	case err != nil:
		return nil, err
	case digest != upload.Content.SHA256():
		return nil, errOtherContent
	}
	m := old.storedAgain(&upload.Message)
	m.StoredAt = time.Time{} // the object is written anew, and its row must outlive it
	m.RouteClosed = false    // it may be this very upload, whose row failed to commit
	if m.ContentType == upload.Message.ContentType {
		m.TypeParameters = upload.Message.TypeParameters // tags have none
	}
	upload = new(*upload)
	upload.Message = m
	return upload, nil
}

// heal lets a pending row that MES wrote take the verdict in its tag, and then
// returns ErrStale. For Waybill's own rows the right to tag releases nothing.
func (x *Exchange) heal(ctx context.Context, record Record) error {
	if !x.LegacyTags || record.Message.Status != ScanPending || record.Claim != nil && !record.Claim.Adopted {
		return nil
	}
	tags, err := x.Blobs.Tags(ctx, record.Message.object())
	verdict := Verdict{Status: ScanStatus(tags[tagStatus]), Reason: "taken from the object's tag"}
	if err == nil && verdict.Status.isVerdict() {
		if record, err = x.adopt(ctx, record); err == nil {
			_, err = x.judge(ctx, record, verdict, nil)
			return cmp.Or(err, ErrStale)
		}
	}
	if errors.Is(err, blob.ErrNotFound) {
		return nil
	}
	return err
}

// retag tells MES of a new status. The database decides, so a failure only
// costs a log line.
func (x *Exchange) retag(ctx context.Context, m *Message) {
	if !x.LegacyTags {
		return
	}
	if err := x.Blobs.SetTag(ctx, m.object(), tagStatus, string(m.Status)); err != nil {
		x.Log.Warn("the object's scanStatus tag could not be updated", "messageId", m.ID, "error", err)
	}
}
