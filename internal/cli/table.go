package cli

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// widestColumn keeps one long cell from pushing every row apart. It is not cut.
const widestColumn = 48

// newTable returns a printer whose rows line up with those that it has printed
// before. Header has the columns' names with commas between them, and comes with the first row.
//
// text/tabwriter cannot do this: it forgets its widths at each flush, and has no widest column.
func newTable[Item any](s *session, header string, row func(Item) []string) func(items []Item) {
	rows := [][]string{strings.Split(header, ",")}
	widths := make([]int, len(rows[0]))
	return func(items []Item) {
		if len(items) == 0 {
			return
		}
		for _, item := range items {
			rows = append(rows, row(item))
		}
		for _, cells := range rows {
			for i, cell := range cells {
				cells[i] = cmp.Or(safe(cell), "-")
				widths[i] = max(widths[i], min(utf8.RuneCountInString(cells[i]), widestColumn))
			}
		}
		for _, cells := range rows {
			for i, cell := range cells[:len(cells)-1] {
				cells[i] = fmt.Sprintf("%-*s", widths[i], cell)
			}
			fmt.Fprintln(s.out, strings.Join(cells, "  "))
		}
		rows = nil
	}
}

// table prints a row for each item under a header, or nothing without items.
func table[Item any](s *session, header string, items []Item, row func(Item) []string) {
	newTable(s, header, row)(items)
}

// section is table under a title.
func section[Item any](s *session, title, header string, items []Item, row func(Item) []string) {
	if len(items) > 0 {
		fmt.Fprintf(s.out, "\n%s\n", title)
		table(s, header, items, row)
	}
}
