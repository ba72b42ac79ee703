package column

import (
	"slices"
	"strings"
)

// List is some columns of one row. They are set in their order. No method changes
// the list, and one that is given a name which the list lacks panics, so lists
// belong in package-level variables.
type List[R any] []Column[R]

// Within makes the columns of a struct those of the row that holds it. Where at
// gives nil, they are written as NULL and not set.
func Within[R, T any](at func(*R) *T, columns ...Column[T]) List[R] {
	list := make(List[R], len(columns))
	for i, c := range columns {
		list[i].Spec = c.Spec
		list[i].Get = func(row *R) Value {
			if inner := at(row); inner != nil {
				return c.Get(inner)
			}
			return Value{Null: true}
		}
		list[i].Set = func(row *R, v Value) error {
			if inner := at(row); inner != nil {
				return c.Set(inner, v)
			}
			return nil
		}
	}
	return list
}

// Optional is [Within] for a struct that a row has only if the first of the
// columns is not NULL.
func Optional[R, T any](at func(*R) **T, columns ...Column[T]) List[R] {
	first := columns[0]
	presence := Field(first.Name, KindPresence, at, nil, func(v Value) *T {
		if v.Bool {
			return new(T)
		}
		return nil
	}).InPostgres(first.Postgres).Derived()
	return append(List[R]{presence}, Within(func(row *R) *T { return *at(row) }, columns...)...)
}

// Named returns the column of that name.
func (l List[R]) Named(name string) Column[R] { return l[l.index(name)] }

func (l List[R]) index(name string) int {
	i := slices.IndexFunc(l, func(c Column[R]) bool { return c.Name == name && c.Kind != KindPresence })
	if i < 0 {
		panic("no column is named " + name)
	}
	return i
}

// Pick returns the named columns.
func (l List[R]) Pick(names ...string) (picked List[R]) {
	for _, name := range names {
		picked = append(picked, l.Named(name))
	}
	return picked
}

// Without returns all but the named columns.
func (l List[R]) Without(names ...string) List[R] {
	l = slices.Clone(l)
	for _, name := range names {
		i := l.index(name)
		l = slices.Delete(l, i, i+1)
	}
	return l
}

// Where returns the columns of which keep holds.
func (l List[R]) Where(keep func(Spec) bool) List[R] {
	return slices.DeleteFunc(slices.Clone(l), func(c Column[R]) bool { return !keep(c.Spec) })
}

// Given returns the columns that an insert takes from the struct.
func (l List[R]) Given() List[R] { return l.Where(func(c Spec) bool { return c.Origin == Given }) }

// SQL gives one dialect's expressions by the names of their columns.
type SQL map[string]string

// Computing returns the list with a [Spec.Expression] for some columns.
func (l List[R]) Computing(expressions SQL) List[R] {
	l = slices.Clone(l)
	for name, expression := range expressions {
		l[l.index(name)].Expression = expression
	}
	return l
}

// In returns the list with a [Spec.Table] for every column.
func (l List[R]) In(table string) List[R] {
	l = slices.Clone(l)
	for i := range l {
		l[i].Table = table
	}
	return l
}

// Join returns a piece of SQL for each column, with commas between them.
func (l List[R]) Join(piece func(Spec) string) string {
	pieces := make([]string, len(l))
	for i, c := range l {
		pieces[i] = piece(c.Spec)
	}
	return strings.Join(pieces, ", ")
}
