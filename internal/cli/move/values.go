package move

import (
	"bytes"
	"crypto/sha256"
	"database/sql/driver"
	encoding "encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// kind says how a value of SQLite becomes one of PostgreSQL. NULL stays NULL.
type kind int

const (
	integer kind = iota
	boolean
	binary
	// An instant is microseconds since the Unix epoch in SQLite.
	instant
	instantOrNull // zero becomes NULL
	// A name arrives as it is, or the move is refused.
	name
	nameOrNull // empty becomes NULL
	// In prose, what PostgreSQL cannot hold becomes U+FFFD, as in its own store.
	prose
	proseOrNull // empty becomes NULL
	// A document is JSON for a jsonb column. Its strings are prose.
	document
)

var errNotText = errors.New("it holds a NUL or bytes that are not UTF-8, which PostgreSQL cannot store")

func storable(text string) bool { return utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 }

// convert returns the value to store, and whether characters were replaced in it.
func (k kind) convert(value driver.Value) (converted driver.Value, replaced bool, err error) {
	switch v := value.(type) {
	case nil:
		return nil, false, nil
	case int64:
		switch {
		case k == integer:
			return value, false, nil
		case k == boolean:
			return v != 0, false, nil
		case k == instantOrNull && v == 0:
			return nil, false, nil
		case k == instant || k == instantOrNull:
			return time.UnixMicro(v).UTC(), false, nil
		}
	case []byte:
		if k == binary {
			return value, false, nil
		}
		return k.convertText(string(v))
	case string:
		return k.convertText(v)
	}
	return nil, false, fmt.Errorf("it holds an unexpected %T", value)
}

func (k kind) convertText(text string) (converted driver.Value, replaced bool, err error) {
	switch {
	case text == "" && (k == nameOrNull || k == proseOrNull || k == document):
		return nil, false, nil
	case k == document:
		return normalJSON(text)
	case k != name && k != nameOrNull && k != prose && k != proseOrNull:
		return nil, false, errors.New("it holds unexpected text")
	case storable(text):
		return text, false, nil
	case k == name || k == nameOrNull:
		return nil, false, errNotText
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"), true, nil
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
func (c column) readBack() string {
	quoted := `"` + c.to + `"`
	switch c.kind {
	case integer:
		return quoted + "::bigint"
	case prose, document:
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
func (h *hasher) add(row []driver.Value) (size int) {
	h.buffer.Reset()
	// Each value begins with a letter for its type and a number, so no two rows read alike.
	begin := func(letter byte, number int64) {
		h.buffer.Write(encoding.AppendVarint(append(h.buffer.AvailableBuffer(), letter), number))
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
			if v {
				begin('b', 1)
			} else {
				begin('b', 0)
			}
		default:
			begin('n', 0)
		}
	}
	hash := sha256.Sum256(h.buffer.Bytes())
	for i := range h.sum {
		h.sum[i] += encoding.LittleEndian.Uint64(hash[8*i:])
	}
	h.rows++
	return h.buffer.Len()
}
