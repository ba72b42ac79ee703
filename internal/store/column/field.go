package column

import (
	"encoding/json"
	"strings"
	"time"
)

// Param is a value that a statement takes from R, and that is never read back.
func Param[R any](name string, kind Kind, get func(*R) Value) Column[R] {
	return Column[R]{Spec: Spec{Name: name, Postgres: name, Kind: kind}, Get: get}
}

// Field is the column for the field that at points to. It suits a type that the
// functions below do not know.
func Field[R, T any](name string, kind Kind, at func(*R) *T, encode func(*T) Value, decode func(Value) T) Column[R] {
	c := Param(name, kind, func(row *R) Value { return encode(at(row)) })
	c.Set = func(row *R, v Value) error {
		*at(row) = decode(v)
		return nil
	}
	return c
}

// Name is a column of [KindName].
func Name[R any, T ~string](name string, at func(*R) *T) Column[R] {
	return Field(name, KindName, at, func(t *T) Value { return Value{Text: string(*t)} }, func(v Value) T { return T(v.Text) })
}

// Prose is a column of [KindProse].
func Prose[R any, T ~string](name string, at func(*R) *T) Column[R] {
	c := Name(name, at)
	c.Kind = KindProse
	return c
}

// Printable replaces what a text column of PostgreSQL cannot hold, as in [KindProse].
func Printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Int is a column of [KindInt].
func Int[R any, T ~int | ~int64](name string, at func(*R) *T) Column[R] {
	return Field(name, KindInt, at, func(n *T) Value { return Value{Int: int64(*n)} }, func(v Value) T { return T(v.Int) })
}

// Bool is a column of [KindBool].
func Bool[R any](name string, at func(*R) *bool) Column[R] {
	return Field(name, KindBool, at, func(b *bool) Value { return Value{Bool: *b} }, func(v Value) bool { return v.Bool })
}

// Bytes is a column of [KindBytes]. A nil slice is NULL.
func Bytes[R any](name string, at func(*R) *[]byte) Column[R] {
	return Field(name, KindBytes, at, func(b *[]byte) Value { return Value{Bytes: *b} }, func(v Value) []byte { return v.Bytes })
}

// Hash is a column of [KindBytes] that holds a SHA-256. Its value points into the row.
func Hash[R any, T ~[32]byte](name string, at func(*R) *T) Column[R] {
	return Field(name, KindBytes, at, func(hash *T) Value { return Value{Bytes: (*hash)[:]} }, func(v Value) (hash T) {
		copy(hash[:], v.Bytes)
		return hash
	})
}

// Time is a column of [KindTime].
func Time[R any](name string, at func(*R) *time.Time) Column[R] {
	return Field(name, KindTime, at, func(t *time.Time) Value { return Value{Time: *t} }, func(v Value) time.Time { return v.Time })
}

// Age is a column of [KindAge], which is only read.
func Age[R any](name string, at func(*R) *time.Duration) Column[R] {
	return Field(name, KindAge, at, nil, func(v Value) time.Duration { return time.Duration(v.Int) }).Derived()
}

// Clock fills a field with the database's clock at the read.
func Clock[R any](at func(*R) *time.Time) Column[R] {
	return Field("now", KindClock, at, nil, func(v Value) time.Time { return v.Time }).Derived()
}

// Constant fills a field with the same value in every row.
func Constant[R, T any](at func(*R) *T, value T) Column[R] {
	return Field("", KindConstant, at, nil, func(Value) T { return value }).Derived()
}

// JSON is a column of [KindJSON]. A value that cannot be encoded is written as
// NULL, so the column must refuse NULL unless its type always encodes.
func JSON[R, T any](name string, at func(*R) *T) Column[R] {
	c := Param(name, KindJSON, func(row *R) Value {
		encoded, err := json.Marshal(at(row))
		return Value{Bytes: encoded, Null: err != nil}
	})
	c.Set = func(row *R, v Value) error {
		if len(v.Bytes) == 0 {
			return nil
		}
		return json.Unmarshal(v.Bytes, at(row))
	}
	return c
}

// Document is [JSON] for a column of [KindDocument], which is NULL in the rows of
// which absent holds.
func Document[R, T any](name string, at func(*R) *T, absent func(*R) bool) Column[R] {
	c := JSON(name, at)
	encode := c.Get
	c.Kind, c.Get = KindDocument, func(row *R) Value {
		if absent(row) {
			return Value{Null: true}
		}
		return encode(row)
	}
	return c
}
