package postgres

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
	"github.com/waybill/waybill/internal/store/sealed"
)

var _ sealed.Database = (*Store)(nil)

// fenceIf is the SQL that keeps a running node of an earlier release from reading
// the entry e, once a write for which sealing holds has put ciphertext there. That
// node would serve it, or send it. It fails on a method that is NULL.
func fenceIf(sealing string) string {
	return `method = CASE WHEN ` + sealing + ` THEN NULL ELSE e.method END,
		fenced_method = coalesce(e.fenced_method, CASE WHEN ` + sealing + ` THEN e.method END)`
}

func isSealedText(text string) string {
	return `starts_with(` + text + `, '` + schema.SealedText + `')`
}

func isClearText(text string) string {
	return `(` + text + ` <> '' AND NOT ` + isSealedText(text) + `)`
}

// EntriesClear implements [sealed.Database].
func (s *Store) EntriesClear(ctx context.Context, pastSeq int64, read int) (found []relay.Entry, lastSeq int64, err error) {
	err = s.primary.read(ctx, query(`
		SELECT seq, guid, sealed_head IS NULL OR NOT request_sealed OR fields IS NOT NULL
			OR answer_status IS NOT NULL AND NOT answer_sealed OR `+isClearText("reason")+`
			OR EXISTS (SELECT FROM jsonb_array_elements(steps) step WHERE `+isClearText("step->>'reason'")+`)
		FROM {schema}.waybill_ledger WHERE seq > $1::bigint ORDER BY seq LIMIT $2::bigint`, pastSeq, read,
	).each(func(row pgx.Rows) error {
		var guid string
		var inClear bool
		err := row.Scan(&lastSeq, &guid, &inClear)
		if inClear {
			found = append(found, relay.Entry{Seq: lastSeq, GUID: relay.GUID(guid)})
		}
		return err
	}).afresh(func() { found, lastSeq = nil, 0 }))
	return found, lastSeq, err
}

var (
	sealingSets    = slices.Concat(schema.EntrySealing, schema.EntryRequest, schema.EntryAnswer)
	sealingColumns = slices.Concat(sealingSets, schema.EntryVersion)
	// sealEntrySQL has the steps' reasons in its last parameter.
	sealEntrySQL = overRows(`
		UPDATE {schema}.waybill_ledger e SET
			`+sealingSets.Join(func(c column.Spec) string { return quotedName(c) + " = w." + quotedName(c) })+`, `+fenceIf("true")+`,
			steps = (SELECT coalesce(jsonb_agg(step || jsonb_build_object('reason', ($`+strconv.Itoa(len(sealingColumns)+1)+`::text[])[place]) ORDER BY place), '[]')
				FROM jsonb_array_elements(e.steps) WITH ORDINALITY AS history (step, place))
		FROM {rows}
		WHERE e.seq = w.seq AND (e.guid = w.guid AND e.state = w.state AND e.attempts = w.attempts AND e.updated_at = w.updated_at
			AND e.postponed = w.postponed AND e.reply = coalesce(w.reply, '')) IS TRUE`, sealingColumns)
)

// EntrySeal implements [sealed.Database].
func (s *Store) EntrySeal(ctx context.Context, entry relay.Entry, stepReasons []string) error {
	seal := sealEntrySQL.query([]*relay.Entry{&entry})
	seal.args = append(seal.args, stepReasons)
	return s.changeUnlessLocked(ctx, seal)
}

// documentTables name each table, the SQL for the two parts of its key, and the type of its body.
var documentTables = map[sealed.Table]struct {
	name, owner, number string
	isJSON              bool
}{
	sealed.Jobs:            {"waybill_jobs", "id", "0", true},
	sealed.JobResults:      {"waybill_job_results", "job", "number", true},
	sealed.Approvals:       {"waybill_approvals", "id", "0", false},
	sealed.ApprovalResults: {"waybill_approval_results", "approval", "number", true},
}

// DocumentsAfter implements [sealed.Database].
func (s *Store) DocumentsAfter(ctx context.Context, table sealed.Table, past sealed.DocumentKey, limit int) ([]sealed.Document, error) {
	t := documentTables[table]
	return rowsOf(ctx, s.primary.read, func(row pgx.CollectableRow) (d sealed.Document, err error) {
		err = row.Scan(&d.Owner, &d.Number, &d.Body)
		return d, err
	}, `SELECT `+t.owner+`, `+t.number+`, body FROM {schema}.`+t.name+`
		WHERE (`+t.owner+`, `+t.number+`) > ($1::text, $2::bigint) ORDER BY 1, 2 LIMIT $3::bigint`, printable(past.Owner), past.Number, limit)
}

// DocumentsReplace implements [sealed.Database].
func (s *Store) DocumentsReplace(ctx context.Context, table sealed.Table, documents []sealed.Document) error {
	t, body := documentTables[table], `$3::bytea`
	if t.isJSON {
		body = `convert_from($3::bytea, 'UTF8')::json`
	}
	return s.primary.write(ctx, mapped(documents, func(d sealed.Document) statement {
		return query(`UPDATE {schema}.`+t.name+` SET body = `+body+` WHERE `+t.owner+` = $1::text AND `+t.number+` = $2::bigint`, d.Owner, d.Number, d.Body)
	})...)
}

// AuditReplaceDetail implements [sealed.Database].
func (s *Store) AuditReplaceDetail(ctx context.Context, seq int64, detail string) error {
	return s.primary.write(ctx, query(`UPDATE {schema}.waybill_audit SET detail = $2::text WHERE seq = $1::bigint`, seq, detail))
}

// Scrub implements [sealed.Database], and can do nothing: PostgreSQL's old row versions,
// its log and its archives are beyond a user who owns no table. The manual has the steps.
func (s *Store) Scrub(context.Context, bool) error { return nil }
