package sqlite

import (
	"context"
	"encoding/hex"
	"slices"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/store/fieldindex"
	"github.com/waybill/waybill/internal/store/paging"
	"github.com/waybill/waybill/internal/store/schema"
)

// The table entry_field is an index for each block of entries. So a commit writes few
// pages of it however large the ledger is, and a search looks into every block.
const (
	// blockSize is a stored format, and is in hasTerm too.
	blockSize = 1024
	// blockStride is how many blocks one read looks into. A checkpoint waits for reads.
	blockStride = 16
)

// amongKeys takes what [keysOf] gives, and hasTerm tests a row of entry for those keys.
const (
	amongKeys = `key IN (SELECT unhex(value) FROM json_each(?))`
	hasTerm   = `EXISTS (SELECT 1 FROM entry_field WHERE block = entry.seq / 1024 AND ` + amongKeys + ` AND seq = entry.seq)`
)

func keysOf(term fieldindex.Term) string {
	texts := make([]string, len(term))
	for i, key := range term {
		texts[i] = hex.EncodeToString(key)
	}
	return toJSON(texts)
}

func (c *conn) index(seq int64, keys []byte) {
	for key := range slices.Chunk(keys, fieldindex.KeySize) {
		c.exec(`INSERT OR IGNORE INTO entry_field (block, key, seq) VALUES (?, ?, ?)`, seq/blockSize, key, seq)
	}
}

func (c *conn) unindex(seq int64, keys []byte) {
	for key := range slices.Chunk(keys, fieldindex.KeySize) {
		c.exec(`DELETE FROM entry_field WHERE block = ? AND key = ? AND seq = ?`, seq/blockSize, key, seq)
	}
}

// fieldKeys returns the keys under which an entry is indexed.
func (c *conn) fieldKeys(seq int64) []byte {
	for r := range c.rows(`SELECT field_keys FROM entry WHERE seq = ?`, seq) {
		return r.bytes()
	}
	return nil
}

var updateFields = writing(`UPDATE entry SET {assignments} WHERE seq = ?`, schema.Fields)

func (c *conn) replaceFields(seq int64, fields *schema.StoredFields) {
	c.unindex(seq, c.fieldKeys(seq))
	updateFields.exec(c, fields, seq)
	c.index(seq, fields.Keys)
}

// lookUpFields returns the [fieldindex.Lookup] of a page. Each key that it looks for in a
// block counts as a row that was read.
func (s *Store) lookUpFields(ctx context.Context, page search.Page) fieldindex.Lookup {
	return func(term fieldindex.Term, limit int) (fieldindex.Candidates, error) {
		rest, err := readResult(ctx, s, func(c *conn) paging.Range {
			span, _ := pagingOf(c, selectEntries(search.Entries{}, nil), page).Span(page) // a fault stays on the connection
			span.Last = min(span.Last, c.number(`SELECT max(seq) FROM entry`))
			return span.Past(page)
		})
		var seqs []int64
		for keys, read := keysOf(term), 0; err == nil && rest.First <= rest.Last; read += blockStride * len(term) {
			if read >= page.Read {
				return fieldindex.Candidates{Seqs: seqs, StoppedAt: rest.Before(page)}, nil
			}
			err = s.read(ctx, func(c *conn) {
				seqs = append(seqs, c.strideOfFields(keys, &rest, page.OldestFirst, limit+1-len(seqs))...)
			})
			if len(seqs) > limit {
				break
			}
		}
		return fieldindex.First(seqs, limit), err
	}
}

// strideOfFields finds keys in the next blocks of a range, and takes those off it. It
// passes over the blocks that have no rows.
func (c *conn) strideOfFields(keys string, rest *paging.Range, oldestFirst bool, limit int) []int64 {
	direction, step := " DESC", int64(-1)
	if oldestFirst {
		direction, step = "", 1
	}
	first := list(c, (*row).int64, `SELECT block FROM entry_field WHERE block BETWEEN ? AND ? ORDER BY block`+direction+` LIMIT 1`,
		rest.First/blockSize, rest.Last/blockSize)
	if len(first) == 0 {
		*rest = paging.None
		return nil
	}
	blocks := make([]int64, blockStride)
	for i := range blocks {
		blocks[i] = first[0] + int64(i)*step
	}
	seqs := list(c, (*row).int64, `SELECT seq FROM entry_field WHERE block IN (SELECT value FROM json_each(?)) AND `+amongKeys+` AND `+inRange+`
		ORDER BY seq`+direction+limitClause, toJSON(blocks), keys, rest.First, rest.Last, limit)
	if last := blocks[blockStride-1]; oldestFirst {
		rest.First = (last + 1) * blockSize
	} else {
		rest.Last = last*blockSize - 1
	}
	return seqs
}
