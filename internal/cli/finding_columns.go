package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/admin"
)

// A sheet's first columns make a finding. The context helps people, and is not read.
var (
	findingColumns = []string{"guid", "outcome", "status", "code", "body", "attempt"}
	contextColumns = []string{"state", "target", "caller", "request", "sent", "resolveafter", "note"}
	readColumns    = slices.Concat(findingColumns, []string{"contenttype", "bodybase64"})
)

var errNotUTF8 = errors.New(`this is not UTF-8: save the file as "CSV UTF-8"`)

var wordBreaks = strings.NewReplacer(" ", "", "-", "", "_", "")

func columnName(title string) string {
	return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(title)))
}

// columns names a sheet's columns or an object's members, and notes those that it
// does not know. It refuses a misspelt one, whose values would be lost.
func (f *findingsFile) columns(titles []string) ([]string, error) {
	names := make([]string, len(titles))
	for i, title := range titles {
		names[i] = columnName(title)
	}
	for i, name := range names {
		switch {
		case slices.Contains(readColumns, name):
			if slices.Contains(names[:i], name) {
				return nil, fmt.Errorf("the column %s is there twice", name)
			}
		case name != "" && !slices.Contains(contextColumns, name):
			for _, meant := range readColumns {
				if sameLetters(name, meant) && !slices.Contains(names, meant) {
					return nil, fmt.Errorf("the column %.60q looks like %s: correct its name, or give it another if it is not to be read", titles[i], meant)
				}
			}
			f.noteUnread(strings.TrimSpace(titles[i]))
		}
	}
	return names, nil
}

// sameLetters finds letters that were doubled, undoubled or swapped, and a plural.
func sameLetters(name, meant string) bool {
	letters := func(word string) string { return string(slices.Compact(slices.Sorted(slices.Values([]byte(word))))) }
	return name == meant+"s" || letters(name) == letters(meant)
}

// addRow reads the values of the named columns.
func (f *findingsFile) addRow(line int, names, values []string) {
	var finding admin.Finding
	for i, value := range values {
		if err := setColumn(&finding, names[i], value); err != nil {
			f.fail(line, err)
			return
		}
	}
	switch {
	case finding.Outcome != "":
		f.findings, f.lines = append(f.findings, finding), append(f.lines, line)
	case finding.Status != 0 || finding.Code != "" || len(finding.Bytes()) > 0:
		f.fail(line, errors.New("the row has an answer but no outcome: write done or failed"))
	default:
		f.undecided++
	}
}

func setColumn(finding *admin.Finding, name, value string) (err error) {
	text := strings.TrimSpace(value)
	if text == "" || !slices.Contains(readColumns, name) {
		return nil
	}
	if !utf8.ValidString(text) {
		return errNotUTF8
	}
	switch name {
	case "guid":
		finding.GUID = text
	case "outcome":
		finding.Outcome = text
	case "code":
		finding.Code = text
	case "body":
		finding.Body = value
	case "bodybase64":
		if finding.BodyBase64, err = base64.StdEncoding.DecodeString(text); err != nil {
			return fmt.Errorf("the bodyBase64 %.60q is not Base64", text)
		}
	case "contenttype":
		finding.ContentType = text
	case "status":
		finding.Status, err = wholeNumber(name, text)
	case "attempt":
		finding.Attempt = new(int)
		*finding.Attempt, err = wholeNumber(name, text)
	}
	return err
}

// savedNumber is a whole number as spreadsheets and data frames save it. Three
// zeros would as likely be thousands.
var savedNumber = regexp.MustCompile(`^'?\+?(\d{1,9})([.,]00?)?$`)

func wholeNumber(name, text string) (int, error) {
	match := savedNumber.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("the %s %.60q is not a whole number", name, text)
	}
	return strconv.Atoi(match[1])
}
