package postgres

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/pressly/goose/v3"
)

// index is an index on a table that may be large and in use.
type index struct {
	table, name, definition string
	primaryKey              bool
}

var messageIndexes = []index{
	{outbound.name, "pk_sequenceid", `("sequenceId")`, true},
	{outbound.name, "b2bhub_db_table_bpid_idx", `("bpId")`, false},
	{outbound.name, "b2bhub_db_table_topicname_idx", `("topicName")`, false},
	{outbound.name, "b2bhub_db_table_groupid_idx", `("groupId")`, false},
	{outbound.name, "b2bhub_db_table_partnertopic_idx", `("partnerTopic")`, false},
	{outbound.name, "b2bhub_db_table_datepublished_idx", `("datePublished")`, false},
	{outbound.name, "b2bhub_db_table_partnerexternalreference_idx", `("partnerExternalReference")`, false},
	{outbound.name, "b2bhub_db_table_bpid_sequenceid_idx", `("bpId", "sequenceId")`, false},
	{outbound.name, "waybill_outbound_unacked", `("bpId", "sequenceId") WHERE waybill_acked_at IS NULL`, false},

	{inbound.name, "inbound_message_pkey", `("sequenceId")`, true},
	{inbound.name, "inbound_message_createdat_idx", `("createdAt")`, false},
	{inbound.name, "inbound_message_messageid_idx", `("messageId")`, false},
	{inbound.name, "inbound_message_bpid_messageid_idx", `("bpId", "messageId")`, false},
	{inbound.name, "waybill_inbound_blocked", `("scanStatus", "sequenceId") INCLUDE ("createdAt")
		WHERE "scanStatus" IN ('SCAN_PENDING', 'SCAN_FAILED', 'THREATS_FOUND')`, false},
	{inbound.name, "waybill_inbound_scan_due", `("bpId" COLLATE "C", (coalesce(waybill_scan_due, '-infinity')), "sequenceId")
		WHERE "scanStatus" = 'SCAN_PENDING'`, false},
}

// buildIndexes runs outside a transaction, and takes up where an interrupted
// run stopped.
func (s schemaName) buildIndexes(indexes []index) *goose.GoFunc {
	return &goose.GoFunc{RunDB: func(ctx context.Context, handle *sql.DB) error {
		for _, ix := range indexes {
			if err := s.buildIndex(ctx, handle, ix); err != nil {
				return fmt.Errorf("build the index %s: %w", ix.name, err)
			}
		}
		return nil
	}}
}

func (s schemaName) buildIndex(ctx context.Context, handle *sql.DB, ix index) error {
	table, name := s.qualify("{schema}."+ix.table), s.qualify("{schema}."+ix.name)
	var valid sql.NullBool // NULL if the index is absent
	var hasKey, hasRows bool
	err := handle.QueryRowContext(ctx, `SELECT
		(SELECT indisvalid FROM pg_catalog.pg_index WHERE indexrelid = to_regclass($1)),
		EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = to_regclass($2) AND indisprimary),
		EXISTS (SELECT FROM `+table+`)`, name, table).Scan(&valid, &hasKey, &hasRows)
	if err != nil || ix.primaryKey && hasKey {
		return err
	}

	var steps []string
	if valid.Valid && !valid.Bool {
		steps = append(steps, "DROP INDEX CONCURRENTLY IF EXISTS "+name)
	}
	create, target := "CREATE INDEX ", ix.name+" ON "+table+" "+ix.definition
	if ix.primaryKey {
		create = "CREATE UNIQUE INDEX "
	}
	switch {
	case valid.Bool:
	case hasRows:
		steps = append(steps, create+"CONCURRENTLY "+target)
	default:
		// A concurrent build waits for every older transaction in the database.
		steps = append(steps, s.ddlSettings()+create+target)
	}
	if ix.primaryKey {
		steps = append(steps, s.ddlSettings()+"ALTER TABLE "+table+" ADD CONSTRAINT "+ix.name+" PRIMARY KEY USING INDEX "+ix.name)
	}
	// The statements of one step form one transaction.
	for _, step := range steps {
		if _, err := handle.ExecContext(ctx, step); err != nil {
			return err
		}
	}
	return nil
}
