package mes

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/waybill/waybill/internal/exchange"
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

// Tags implements [exchange.Legacy].
func (l Legacy) Tags(m *exchange.Message, savedAt time.Time) blob.Tags {
	if !l.UseTags || m.Direction != exchange.Inbound {
		return nil
	}
	tags := blob.Tags{
		tagPartner: string(m.Partner), tagType: m.Type, tagStatus: string(m.Status),
		tagSaved: strconv.FormatInt(savedAt.UnixMilli(), 10),
	}
	for name, value := range map[string]string{tagTopic: m.PartnerTopic, tagReference: m.PartnerReference} {
		if value != "" {
			tags[name] = value
		}
	}
	return tags
}

// StatusChanged implements [exchange.Legacy]. The database decides, so a failure
// only costs a log line.
func (l Legacy) StatusChanged(ctx context.Context, m *exchange.Message) {
	if !l.UseTags {
		return
	}
	if err := l.Blobs.SetTag(ctx, m.Object(), tagStatus, string(m.Status)); err != nil {
		l.Log.Warn("the object's scanStatus tag could not be updated", "messageId", m.ID, "error", err)
	}
}

// HasVerdicts implements [exchange.Legacy].
func (l Legacy) HasVerdicts() bool { return l.UseTags }

// Verdict implements [exchange.Legacy]. It believes the tag only for a row that
// MES wrote: the right to tag objects must not release the hub's own messages.
func (l Legacy) Verdict(ctx context.Context, record exchange.Record) (exchange.Verdict, bool, error) {
	m := record.Message
	if !l.UseTags || m == nil || m.Status != exchange.ScanPending || record.Claim != nil && !record.Claim.Adopted {
		return exchange.Verdict{}, false, nil
	}
	tags, err := l.Blobs.Tags(ctx, m.Object())
	verdict := exchange.Verdict{Status: exchange.ScanStatus(tags[tagStatus]), Reason: "taken from the object's tag"}
	return verdict, err == nil && verdict.Status.IsVerdict(), err
}

// fromTags completes a message that has no status from its object. The status
// is then never empty: an object that MES described before it scanned anything
// is NotScanned, and one without a description is ScanPending.
func (l Legacy) fromTags(ctx context.Context, m exchange.Message) (exchange.Message, blob.ETag, error) {
	info, err := l.Blobs.Stat(ctx, m.Object())
	if err != nil {
		return m, "", err
	}
	tags, err := l.Blobs.Tags(ctx, m.Object())
	if err != nil {
		return m, "", err
	}
	m.Partner = cmp.Or(m.Partner, exchange.PartnerID(tags[tagPartner]))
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
		m.Status = exchange.ScanStatus(tags[tagStatus])
	case tags[tagPartner] != "" || tags[tagType] != "":
		m.Status = exchange.NotScanned
	default:
		m.Status = exchange.ScanPending
	}
	return m, info.ETag, nil
}
