package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill/waybill/internal/admin"
)

// writeSheet prints the file that readSheet reads, with the outcomes left open.
func writeSheet(out io.Writer, transactions []admin.Transaction) error {
	rows := [][]string{slices.Concat(findingColumns, contextColumns)}
	for _, t := range transactions {
		rows = append(rows, []string{
			escapeCell(string(t.GUID)), "", "", "", "", strconv.Itoa(t.Attempts),
			escapeCell(t.StateInWords()), escapeCell(string(t.Target)), escapeCell(string(t.Caller)), escapeCell(t.Method + " " + t.Path), moment(t.SentAt), moment(t.ResolveAfter), "",
		})
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// notText matches what a spreadsheet would run as a formula, or rewrite as a
// number, a date or a truth value.
var notText = regexp.MustCompile(`(?i)^\s*[-=+@'"]|^[-+\d.,:/%$()]+(e[-+]?\d+)?$|^(true|false)$`)

// escapeCell puts an apostrophe before such text. It does so after a semicolon too,
// where a spreadsheet in many countries starts a new cell.
func escapeCell(text string) string {
	parts := strings.Split(safe(text), ";")
	for i, part := range parts {
		if notText.MatchString(part) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func unescapeCell(cell string) string {
	return strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(cell), "'"), ";'", ";")
}

// headerLines is how far down a sheet's header is looked for.
const headerLines = 20

// findHeader returns the first line that names both guid and outcome, and the
// separator between them. A title may stand above it.
func findHeader(lines []string) (at int, separator rune, found bool) {
	seen := 0
	for at, line := range lines {
		if strings.Trim(line, " ,;\t\r") == "" {
			continue
		}
		seen++
		if seen > headerLines {
			break
		}
		for _, separator := range ",;\t|" {
			var names []string
			for title := range strings.SplitSeq(strings.ReplaceAll(line, `"`, ""), string(separator)) {
				names = append(names, columnName(title))
			}
			if slices.Contains(names, "guid") && slices.Contains(names, "outcome") {
				return at, separator, true
			}
		}
	}
	return 0, 0, false
}

func (f *findingsFile) readSheet(text string) {
	lines := strings.Split(text, "\n")
	above, separator, found := findHeader(lines)
	if !found {
		if strings.TrimSpace(text) != "" {
			f.fail(1, fmt.Errorf("the first row must name the columns, guid and outcome at least, in a file saved as CSV: %s",
				strings.Join(findingColumns, ",")))
		}
		return
	}
	for _, line := range lines[:above] {
		if title := strings.Trim(line, " \",;|\t\r"); title != "" && !strings.EqualFold(title, "sep=") {
			f.above++
		}
	}
	clear(lines[:above]) // the reader skips empty lines, and still counts them
	reader := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	var names []string
	for {
		cells, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			f.fail(malformed.StartLine, fmt.Errorf("%w: put the cell in quotes, and double each quote inside it", malformed.Err))
		}
		if err != nil {
			return // after a stray quote, nobody knows where the next row starts
		}
		line, _ := reader.FieldPos(0)
		switch {
		case names == nil:
			if names, err = f.columns(cells); err != nil {
				f.fail(line, err)
				return
			}
			for len(names) > 0 && names[len(names)-1] == "" {
				names = names[:len(names)-1]
			}
		case strings.TrimSpace(strings.Join(cells, "")) != "":
			keepIndent(reader, lines, cells, slices.Index(names, "body"))
			f.addCells(line, names, cells)
		}
	}
}

// keepIndent gives the body back the spaces before it, which a fixed-width answer
// needs, unless the row has spaces after its other separators too.
func keepIndent(reader *csv.Reader, lines, cells []string, body int) {
	var indent string
	for i, cell := range cells {
		line, column := reader.FieldPos(i)
		before, from := lines[line-1][:column-1], lines[line-1][column-1:]
		switch spaces := before[len(strings.TrimRight(before, " ")):]; {
		case i == body && !strings.HasPrefix(from, `"`):
			indent = spaces
		case spaces != "" && cell != "":
			return
		}
	}
	if indent != "" {
		cells[body] = indent + cells[body]
	}
}

func (f *findingsFile) addCells(line int, names, cells []string) {
	for i, cell := range cells {
		switch {
		case i >= len(names) && strings.TrimSpace(cell) != "":
			f.fail(line, fmt.Errorf("cell %d has no column: put a cell that holds the separator in quotes", i+1))
			return
		case i > 0 && i < len(names) && names[i] == "" && strings.TrimSpace(cell) != "": // a data frame's first column numbers its rows
			f.fail(line, fmt.Errorf("cell %d has no column: give its column a title", i+1))
			return
		case i < len(names) && (names[i] == "guid" || names[i] == "code"):
			cells[i] = unescapeCell(cell)
		}
	}
	f.addRow(line, names, cells[:min(len(cells), len(names))])
}
