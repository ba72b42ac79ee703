package postgres

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/waybill/waybill/internal/exchange"
)

// messageTable describes one of MES's two tables. Its SQL calls the row m.
type messageTable struct {
	direction exchange.Direction
	name      string
	storedAt  string // a column without zone, in UTC
	status    string
	// columns are those of messageRow, alike for both tables.
	columns string
}

const sharedColumns = `m."sequenceId", m."messageId", m."bpId", m."messageType", m."contentType", m.waybill_type_parameters,
	m."partnerTopic", m."partnerExternalReference", m.waybill_collected_at, `

var (
	inbound = messageTable{
		direction: exchange.Inbound, name: "inbound_message", storedAt: `m."createdAt"`, status: `m."scanStatus"`,
		columns: sharedColumns + `m."createdAt" AT TIME ZONE 'UTC', m."contentLength"::bigint, m."scanStatus",
			m.waybill_scan_reason, m.waybill_route::text, m.waybill_route_closed IS TRUE, NULL::text, NULL::text, NULL::text, NULL::timestamptz`,
	}
	outbound = messageTable{
		direction: exchange.Outbound, name: "b2bhub_db_table", storedAt: `m."datePublished"`, status: `NULL`,
		columns: sharedColumns + `m."datePublished" AT TIME ZONE 'UTC', NULL::bigint, NULL::text,
			NULL::text, NULL::text, false, m."topicName", m."groupId", m."metadata"::text, m.waybill_acked_at`,
	}
)

func tableOf(direction exchange.Direction) *messageTable {
	if direction == exchange.Inbound {
		return &inbound
	}
	return &outbound
}

// sql fills in {table}, {columns} and {storedAt}.
func (t *messageTable) sql(text string) string {
	text = strings.ReplaceAll(text, "{table}", "{schema}."+t.name)
	text = strings.ReplaceAll(text, "{storedAt}", t.storedAt)
	return strings.ReplaceAll(text, "{columns}", t.columns)
}

// messageRow scans a table's columns, which an outer join may leave all NULL.
type messageRow struct {
	exchange.Message
	route, metadata string
}

func (r *messageRow) destinations() []any {
	return []any{
		(*zeronull.Int8)(&r.Seq), (*zeronull.Text)(&r.ID), (*zeronull.Text)(&r.Partner), orEmpty(&r.Type),
		orEmpty(&r.ContentType), orEmpty(&r.TypeParameters), orEmpty(&r.PartnerTopic), orEmpty(&r.PartnerReference), orZero(&r.CollectedAt),
		orZero(&r.StoredAt), (*zeronull.Int8)(&r.Size), (*zeronull.Text)(&r.Status), orEmpty(&r.ScanReason),
		orEmpty(&r.route), &r.RouteClosed, orEmpty(&r.Topic), orEmpty(&r.Group), orEmpty(&r.metadata), orZero(&r.AckedAt),
	}
}

// scan reads a row whose message columns are followed by others. The message
// is nil if its columns are NULL.
func (t *messageTable) scan(row pgx.CollectableRow, others ...any) (*exchange.Message, error) {
	var r messageRow
	if err := row.Scan(append(r.destinations(), others...)...); err != nil || r.Seq == 0 {
		return nil, err
	}
	r.Direction = t.direction
	if r.metadata != "" {
		if err := json.Unmarshal([]byte(r.metadata), &r.Metadata); err != nil {
			return nil, fmt.Errorf("the metadata of message %s: %w", r.ID, err)
		}
	}
	if r.route != "" {
		if err := json.Unmarshal([]byte(r.route), &r.Route); err != nil {
			return nil, fmt.Errorf("the route of message %s: %w", r.ID, err)
		}
	}
	return &r.Message, nil
}

// recordColumns follow a table's columns in a record. The claim is called c.
const recordColumns = `coalesce(c.version, 0), c.owner, c.digest, coalesce(c.size, 0),
	coalesce(c.stored, false), coalesce(c.adopted, false), c.etag, c.trace, clock_timestamp()`

func (t *messageTable) scanRecord(row pgx.CollectableRow, others ...any) (record exchange.Record, err error) {
	var claim exchange.Claim
	var digest []byte
	record.Message, err = t.scan(row, append([]any{
		&claim.Version, (*zeronull.Text)(&claim.Owner), &digest, &claim.Size,
		&claim.Stored, &claim.Adopted, (*zeronull.Text)(&claim.ETag), orEmpty(&claim.TraceParent), &record.Now,
	}, others...)...)
	if claim.Version != 0 {
		copy(claim.Digest[:], digest)
		record.Claim = &claim
	}
	return record, err
}

// newest joins the newest row of the message id that the SQL expression id gives.
func newest(id string) string {
	// OFFSET keeps the planner from walking the index on the time instead.
	return ` LEFT JOIN LATERAL (
		SELECT * FROM (SELECT * FROM {table} WHERE "messageId" = ` + id + ` OFFSET 0) m
		ORDER BY {storedAt} DESC, m."sequenceId" DESC LIMIT 1) m ON true `
}
