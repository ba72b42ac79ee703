package backend

import (
	"errors"
	"fmt"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
)

// codeFields are the places where an answer may have its code.
type codeFields []field.Path

func parseCodeFields(dotted []string) (fields codeFields, err error) {
	for _, text := range dotted {
		if text == "" {
			continue
		}
		path, err := field.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("code_field: %w", err)
		}
		fields = append(fields, path)
	}
	return fields, nil
}

// read returns the first code that is there, and its field. It stops at a field
// that cannot be read: the next one might approve what that one declines.
func (fields codeFields) read(text []byte) (code string, at field.Path, err error) {
	for _, path := range fields {
		code, err := path.Text(text)
		if err != nil && !errors.Is(err, field.ErrMissing) {
			return "", path, err
		}
		// Backends with fixed-width records pad their codes.
		if code = strings.TrimSpace(code); code != "" {
			return code, path, nil
		}
	}
	if len(fields) > 0 && isPage(text) { // XHTML parses
		return "", field.Path{}, errPage
	}
	return "", field.Path{}, field.ErrMissing
}

// below returns where the fields lead from inside a part, for those that lead into it.
func (fields codeFields) below(part field.Path) (inside codeFields) {
	for _, path := range fields {
		if rest := path.Below(part); !rest.IsZero() {
			inside = append(inside, rest)
		}
	}
	return inside
}

func (fields codeFields) String() string {
	names := make([]string, len(fields))
	for i, path := range fields {
		names[i] = path.String()
	}
	return strings.Join(names, " or ")
}
