// Package column ties a struct's fields to a table's columns by name. One [List]
// gives a store its select list, its scan and the arguments of its insert, so no
// two lists have to agree in their order.
//
// It knows no driver: each store converts between its own values and [Value].
// Start reading at [Column]. The lists themselves are in package schema.
package column

import "time"

// Kind says what a column holds, and so which member of [Value] carries it.
type Kind uint8

// The kinds.
const (
	// KindName is text that is stored as it is, or refused.
	KindName Kind = iota
	// KindProse is text in which U+FFFD may stand for what PostgreSQL cannot hold,
	// since an odd byte must not keep an outcome from being recorded.
	KindProse
	KindInt
	KindBool
	KindBytes
	// KindTime is microseconds since the Unix epoch in SQLite, where zero is "never".
	KindTime
	// KindJSON keeps its spelling. KindDocument is PostgreSQL's jsonb, which does not.
	KindJSON
	KindDocument
	// KindAge is a time that is read as how long ago it was, by the database's clock.
	KindAge
	// KindClock is the database's clock.
	KindClock
	// KindPresence is read as whether the column of its name is not NULL.
	KindPresence
	// KindConstant is not read at all.
	KindConstant
)

// Value is one column of one row. A NULL that was read is the zero Value.
type Value struct {
	Text  string
	Bytes []byte // also JSON
	Int   int64  // also an age, in nanoseconds
	Time  time.Time
	Bool  bool
	// Null asks for NULL to be written.
	Null bool
}

// Origin says where a column's value comes from.
type Origin uint8

// The origins.
const (
	// Given is a column that an insert takes from the struct.
	Given Origin = iota
	// Managed is a column that only the store's own SQL, or a default, sets.
	Managed
	// Derived is no column of the table: a query computes it.
	Derived
)

// Spec is what can be said of a column without its struct.
type Spec struct {
	// Name is the column's name in SQLite and in this package's methods.
	Name     string
	Postgres string
	Kind     Kind
	Origin   Origin
	// ZeroIsNull means that PostgreSQL holds NULL where SQLite holds the zero value.
	ZeroIsNull bool
	// Table, if set, is the alias by which a PostgreSQL query knows the column's table.
	Table string
	// Expression, if set, is the SQL that is selected in the column's place.
	Expression string
}

// Column is a column, and the field of R that holds it.
type Column[R any] struct {
	Spec
	Get func(*R) Value
	Set func(*R, Value) error
}

// InPostgres gives the column another name in PostgreSQL.
func (c Column[R]) InPostgres(name string) Column[R] {
	c.Postgres = name
	return c
}

// OrNull sets [Spec.ZeroIsNull].
func (c Column[R]) OrNull() Column[R] {
	c.ZeroIsNull = true
	return c
}

// Managed gives the column the origin [Managed].
func (c Column[R]) Managed() Column[R] {
	c.Origin = Managed
	return c
}

// Derived gives the column the origin [Derived].
func (c Column[R]) Derived() Column[R] {
	c.Origin = Derived
	return c
}
