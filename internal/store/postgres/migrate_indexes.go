package postgres

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/pressly/goose/v3"
)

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
