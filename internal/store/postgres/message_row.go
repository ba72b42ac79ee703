package postgres

import (
	"strings"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

// messageTable describes one of MES's two tables. Its SQL calls the row m.
type messageTable struct {
	direction exchange.Direction
	name      string
	storedAt  string // a column without zone, in UTC
	status    string
	messages  reader[exchange.Message]
	// records need the claims joined, and a row of NULLs where there is no message.
	records reader[exchange.Record]
}

var (
	inbound  = newMessageTable(exchange.Inbound, "inbound_message", `m."scanStatus"`, schema.Inbound.Computing(column.SQL{"size": `"contentLength"::bigint`}))
	outbound = newMessageTable(exchange.Outbound, "b2bhub_db_table", `NULL`, schema.Outbound)
)

func newMessageTable(direction exchange.Direction, name, status string, columns column.List[exchange.Message]) *messageTable {
	storedAt := "m." + quotedName(columns.Named("stored_at").Spec)
	columns = columns.Computing(column.SQL{"stored_at": storedAt + ` AT TIME ZONE 'UTC'`})
	return &messageTable{
		direction: direction, name: name, storedAt: storedAt, status: status, messages: reading(columns), records: readingRecords(columns),
	}
}

// readingRecords names the claims' table, since a site may have added a column such as
// "version" to MES's.
func readingRecords(message column.List[exchange.Message]) reader[exchange.Record] {
	return reading(
		column.Optional(func(r *exchange.Record) **exchange.Message { return &r.Message }, message...),
		column.Optional(func(r *exchange.Record) **exchange.Claim { return &r.Claim }, schema.Claim...).In("c"),
		column.List[exchange.Record]{column.Clock(func(r *exchange.Record) *time.Time { return &r.Now })})
}

func tableOf(direction exchange.Direction) *messageTable {
	if direction == exchange.Inbound {
		return inbound
	}
	return outbound
}

// sql fills in {table} and {storedAt}.
func (t *messageTable) sql(text string) string {
	text = strings.ReplaceAll(text, "{table}", "{schema}."+t.name)
	return strings.ReplaceAll(text, "{storedAt}", t.storedAt)
}

// newest joins the newest row of the message id that the SQL expression id gives.
func newest(id string) string {
	// OFFSET keeps the planner from walking the index on the time instead.
	return ` LEFT JOIN LATERAL (
		SELECT * FROM (SELECT * FROM {table} WHERE "messageId" = ` + id + ` OFFSET 0) m
		ORDER BY {storedAt} DESC, m."sequenceId" DESC LIMIT 1) m ON true `
}
