package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

const (
	// mostUnread bounds the note that names the columns which were not read.
	mostUnread = 20
	// mostBadObjects ends the reading of a file that is hardly JSON.
	mostBadObjects = 1000
)

// findingsFile is what a file for `ledger settle` holds. Whether a finding
// makes sense is for the hub to say.
type findingsFile struct {
	findings []admin.Finding
	// lines says where each finding starts.
	lines []int
	// undecided counts the rows that were not filled in.
	undecided int
	// unread are the titles of unknown columns, and above counts the lines before a sheet's header.
	unread []string
	above  int
	faults []error
}

func (f *findingsFile) fail(line int, err error) {
	f.faults = append(f.faults, fmt.Errorf("line %d: %w", line, err))
}

func (f *findingsFile) noteUnread(title string) {
	if title = fmt.Sprintf("%.60q", title); len(f.unread) < mostUnread && !slices.Contains(f.unread, title) {
		f.unread = append(f.unread, title)
	}
}

// readFindings reads CSV or JSON, in UTF-8 or, after a byte order mark, UTF-16.
func readFindings(content []byte) *findingsFile {
	var file findingsFile
	text := string(plaintext.Decode(content))
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // a spreadsheet's "CSV (Macintosh)"
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		file.readObjects(text)
	} else {
		file.readSheet(text)
	}
	return &file
}

// readObjects reads JSON Lines, or an array, in any layout.
func (f *findingsFile) readObjects(text string) {
	line, rest := 1, text
	skipTo := func(later string) {
		line += strings.Count(rest[:len(rest)-len(later)], "\n")
		rest = later
	}
	for len(f.faults) < mostBadObjects {
		skipTo(strings.TrimLeft(rest, "[], \t\r\n"))
		if rest == "" {
			break
		}
		var object json.RawMessage
		if err := json.NewDecoder(strings.NewReader(rest)).Decode(&object); err != nil || object[0] != '{' {
			f.fail(line, notAnObject(err))
			next := strings.Index(rest, "\n{") // only in JSON Lines is it plain where to go on
			if next < 0 {
				return
			}
			skipTo(rest[next:])
			continue
		}
		f.addObject(line, object)
		skipTo(rest[len(object):])
	}
	if text = strings.TrimSpace(text); rest == "" && text[0] == '[' && !strings.HasSuffix(text, "]") {
		f.fail(line, errors.New(`the array has no closing "]": the file may have been cut short`))
	}
}

func notAnObject(cause error) error {
	const want = `each finding is one JSON object, such as {"guid":"…","outcome":"failed"}`
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		return fmt.Errorf("%s: %w", want, syntax)
	}
	return errors.New(want)
}

// addObject reads a valid object like a row of a sheet, so a number may be in
// quotes. Only the body may be JSON itself.
func (f *findingsFile) addObject(line int, object json.RawMessage) {
	if !utf8.Valid(object) {
		f.fail(line, errors.New("this is not UTF-8: save the file in that encoding"))
		return
	}
	var titles, values []string
	members := json.NewDecoder(strings.NewReader(string(object)))
	for _, _ = members.Token(); members.More(); { // the object is valid, so nothing here fails
		title, _ := members.Token()
		var raw json.RawMessage
		_ = members.Decode(&raw)
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
			name := columnName(fmt.Sprint(title))
			if name != "body" && slices.Contains(readColumns, name) && !strings.ContainsAny(value[:1], "-0123456789") {
				f.fail(line, fmt.Errorf("the %s %.60s is neither text nor a number", name, value))
				return
			}
		}
		titles, values = append(titles, fmt.Sprint(title)), append(values, value)
	}
	names, err := f.columns(titles)
	switch {
	case err != nil:
		f.fail(line, err)
	case !slices.Contains(names, "guid") || !slices.Contains(names, "outcome"):
		f.fail(line, notAnObject(nil))
	default:
		f.addRow(line, names, values)
	}
}
