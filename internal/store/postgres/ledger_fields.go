package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/store/fieldindex"
)

// indexInserted follows an insert of entries, called "inserted", that returns their
// field_keys. A trigger would cost each entry more; one keeps the index after that.
const indexInserted = `indexed AS (
	INSERT INTO {schema}.waybill_ledger_fields (seq, key)
	SELECT seq, substring(field_keys FROM place FOR 8)
	FROM (SELECT seq, field_keys, generate_series(1, length(field_keys), 8) AS place FROM inserted) places)`

// hasTerm tests the entry m for a [fieldindex.Term]. OFFSET keeps the planner from
// joining with all entries that have it.
const hasTerm = `EXISTS (SELECT FROM {schema}.waybill_ledger_fields f WHERE f.key = ANY (?::bytea[]) AND f.seq = m.seq OFFSET 0)`

// lookUpFields returns the [fieldindex.Lookup] of a page. One statement reads all of a term's
// keys, so an entry that a rotation takes from one to another is found under one of them.
func (s *Store) lookUpFields(ctx context.Context, page search.Page) fieldindex.Lookup {
	return func(term fieldindex.Term, limit int) (fieldindex.Candidates, error) {
		span, err := pagingOf(ctx, s.primary, selectEntries(search.Entries{}, nil), page).Span(page)
		if err != nil {
			return fieldindex.Candidates{}, err
		}
		span, first := span.Past(page), ` ORDER BY seq DESC LIMIT $4::bigint`
		if page.OldestFirst {
			first = ` ORDER BY seq LIMIT $4::bigint`
		}
		lookup := query(`SELECT seq FROM unnest($1::bytea[]) wanted, LATERAL (
			SELECT seq FROM {schema}.waybill_ledger_fields WHERE key = wanted AND seq BETWEEN $2::bigint AND $3::bigint`+first+`) f`+first,
			[][]byte(term), span.First, span.Last, limit+1)
		lookup.followsIndex = true
		var seqs []int64
		err = s.primary.read(ctx, collect(lookup, &seqs, pgx.RowTo[int64]))
		return fieldindex.First(seqs, limit), err
	}
}
