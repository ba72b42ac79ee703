package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/relay/template"
)

// indexName keeps a name fit for a query's parameter, a flag and a column's heading.
var indexName = regexp.MustCompile(`^[A-Za-z][\w-]{0,31}$`)

func (t Target) checkFields(r *report, key string) {
	r.checkField(key+".guid_field", t.GUIDField)
	if isWithin(t.GUIDField, t.NeverStore) {
		r.refuse(key+".never_store", "holds guid_field, and the GUID is stored")
	}
	r.checkAtMost(key+".code_field", len(t.CodeFields), maxCodeFields)
	r.checkFields(key+".code_field", t.CodeFields)
	r.checkFields(key+".ignore_fields", t.IgnoreFields)
	r.checkAtMost(key+".never_store", len(t.NeverStore), maxNeverStore)
	for i, path := range t.NeverStore {
		r.checkPlainField(itemKey(key+".never_store", i), path)
	}
	r.checkAtMost(key+".index_fields", len(t.IndexFields), maxIndexFields)
	for _, name := range slices.Sorted(maps.Keys(t.IndexFields)) {
		key, path := childKey(key+".index_fields", name), t.IndexFields[name]
		switch {
		case !indexName.MatchString(name):
			r.refuse(key, "a name is up to 32 letters, digits, _ and -, and starts with a letter")
		case path == "":
			r.refuse(key, "needs a field, such as from.iban")
		case isWithin(path, t.NeverStore):
			r.refuse(key, "would store a field of never_store")
		}
		r.checkPlainField(key, path)
	}
}

// checkPlainField also refuses the notations of templates, forms and JSONPath. As a field they would
// match nothing, and for never_store that means to store what should not be.
func (r *report) checkPlainField(key, path string) {
	if strings.ContainsAny(path, "{}[]*") || strings.HasPrefix(path, "$.") {
		r.refuse(key, "write a field of the body, such as card.cvv or cards.0.cvv: it takes no placeholder, wildcard, brackets or $")
	}
	switch {
	case strings.Contains(path, ","):
		r.refuse(key, "is one field: write several as a list, such as [card.cvv, card.pan]")
	case strings.Contains(path, "/"):
		r.warn(key, "matches only a name that holds the slash: put dots between the steps, as in card.cvv")
	case strings.Contains(path, ":"), strings.HasPrefix(path, "Envelope."):
		r.warn(key, "matches nothing in a SOAP body: leave out the root and the prefixes, as in Body.Pay.cvv")
	}
	r.checkField(key, path)
}

// showsNeverStored reports a value that holds a field of never_store, or a hash from which it could be guessed.
func (t Target) showsNeverStored(name template.Name) bool {
	ofBody := name.Source == template.Body || slices.Contains(headerkind.Digests, headerkind.AsBackendsRead(name.Header))
	return ofBody && len(t.NeverStore) > 0 || name.Source == template.Request && isWithin(name.Field.String(), t.NeverStore)
}

// isWithin reports whether a field is one of parts, or lies inside one.
func isWithin(path string, parts []string) bool {
	inner, err := field.Parse(path)
	return err == nil && slices.ContainsFunc(parts, func(part string) bool {
		outer, err := field.Parse(part)
		return err == nil && strings.HasPrefix(inner.String()+".", outer.String()+".")
	})
}
