package move

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/store/column"
)

var errNotText = errors.New("it holds a NUL or bytes that are not UTF-8, which PostgreSQL cannot store")

// convert makes a value of SQLite one of PostgreSQL, and says whether characters
// were replaced in it. NULL stays NULL.
func convert(c column.Spec, value any) (converted any, replaced bool, err error) {
	switch v := value.(type) {
	case nil:
		return nil, false, nil
	case int64:
		switch {
		case v == 0 && c.ZeroIsNull:
			return nil, false, nil
		case c.Kind == column.KindInt:
			return value, false, nil
		case c.Kind == column.KindBool:
			return v != 0, false, nil
		case c.Kind == column.KindTime:
			return time.UnixMicro(v).UTC(), false, nil
		}
	case []byte:
		if c.Kind == column.KindBytes {
			return value, false, nil
		}
		return convertText(c, string(v))
	case string:
		return convertText(c, v)
	}
	return nil, false, fmt.Errorf("it holds an unexpected %T", value)
}

// convertText refuses a name that PostgreSQL cannot hold. Other text is mended as
// its own store would mend it.
func convertText(c column.Spec, text string) (converted any, replaced bool, err error) {
	switch {
	case text == "" && (c.ZeroIsNull || c.Kind == column.KindDocument):
		return nil, false, nil
	case c.Kind == column.KindDocument:
		return normalJSON(text)
	case c.Kind != column.KindName && c.Kind != column.KindProse && c.Kind != column.KindJSON:
		return nil, false, errors.New("it holds unexpected text")
	}
	mended := column.Printable(text)
	if mended != text && c.Kind == column.KindName {
		return nil, false, errNotText
	}
	return mended, mended != text, nil
}

// An escaped backslash is passed over, so that the u0000 after it stays text.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

// normalJSON spells a document in one way, since jsonb keeps neither its spaces
// nor the order of its members. It replaces the characters that jsonb refuses.
func normalJSON(text string) (normal string, replaced bool, err error) {
	if text == "[]" {
		return text, false, nil // the history of most transactions
	}
	clean := withoutNUL.Replace(text)
	decoder := json.NewDecoder(strings.NewReader(clean))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return "", false, fmt.Errorf("it is not JSON: %w", err)
	}
	encoded, err := json.Marshal(value)
	return string(encoded), clean != text || !utf8.ValidString(text), err
}

// readBack returns the SQL that reads a column of PostgreSQL in the type that convert gives.
func readBack(c column.Spec) string {
	quoted := `"` + c.Postgres + `"`
	switch c.Kind {
	case column.KindInt:
		return quoted + "::bigint"
	case column.KindJSON, column.KindDocument:
		return quoted + "::text"
	}
	return quoted
}

// digest stands for a table's rows in any order: it is their number and the sum
// of their SHA-256.
type digest struct {
	rows int64
	sum  [sha256.Size / 8]uint64
}

// hasher adds rows to a digest.
type hasher struct {
	digest
	buffer bytes.Buffer
}

// add takes a row of converted values, and returns about how many bytes it has.
func (h *hasher) add(row []any) (size int) {
	h.buffer.Reset()
	// Each value begins with a letter for its type and says where it ends, so no two rows read alike.
	begin := func(letter byte, number int64) {
		h.buffer.Write(binary.AppendVarint(append(h.buffer.AvailableBuffer(), letter), number))
	}
	for _, value := range row {
		switch v := value.(type) {
		case int64:
			begin('i', v)
		case time.Time:
			begin('t', v.UnixMicro())
		case string:
			begin('s', int64(len(v)))
			h.buffer.WriteString(v)
		case []byte:
			if v == nil {
				begin('n', 0) // the driver stores it as NULL
				continue
			}
			begin('x', int64(len(v)))
			h.buffer.Write(v)
		case bool:
			fmt.Fprintf(&h.buffer, "b%t", v)
		default:
			begin('n', 0)
		}
	}
	hash := sha256.Sum256(h.buffer.Bytes())
	for i := range h.sum {
		h.sum[i] += binary.LittleEndian.Uint64(hash[8*i:])
	}
	h.rows++
	return h.buffer.Len()
}
