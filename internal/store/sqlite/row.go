package sqlite

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// instant is a time as it is stored: microseconds since the Unix epoch, and
// zero for the zero time.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMicro())
}

func (i instant) add(d time.Duration) instant { return i + instant(d.Microseconds()) }

// since returns the time that has passed from earlier to i, at least zero.
func (i instant) since(earlier instant) time.Duration {
	return time.Duration(max(i-earlier, 0)) * time.Microsecond
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

// row hands out its columns from left to right. NULL is the zero value. It is for
// queries of up to three columns: a [reader] takes more, by name.
type row struct {
	conn   *conn
	values []driver.Value
	column int
}

func next[T any](r *row) T {
	value := r.values[r.column]
	r.column++
	typed, ok := value.(T)
	if !ok && value != nil {
		r.conn.fail(fmt.Errorf("column %d holds %T, not %T", r.column, value, typed))
	}
	return typed
}

func (r *row) text() string     { return next[string](r) }
func (r *row) bytes() []byte    { return next[[]byte](r) }
func (r *row) int64() int64     { return next[int64](r) }
func (r *row) int() int         { return int(r.int64()) }
func (r *row) bool() bool       { return r.int64() != 0 }
func (r *row) instant() instant { return instant(r.int64()) }
func (r *row) time() time.Time  { return r.instant().time() }

// toJSON encodes numbers, texts, or numbers by name, for json_each.
func toJSON[T any](value T) string {
	encoded, _ := json.Marshal(value) // these always encode
	return string(encoded)
}
