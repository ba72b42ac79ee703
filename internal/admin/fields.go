package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
)

// The values of index fields are parts of requests' bodies. So an auditor neither sees
// nor searches them, and no error quotes one, since refusals are logged.

// FieldNames returns the index fields by which the reader can search, of one target or of all.
func (r *Reader) FieldNames(target relay.TargetName) (names []string) {
	if !r.CanAct() {
		return nil
	}
	for _, policy := range r.Ledger.Policies() {
		if target == "" || target == policy.Name {
			names = append(names, mapped(policy.IndexFields, func(f *relay.IndexField) string { return f.Name })...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// parseFields reads filters of the form NAME=VALUE.
func (r *Reader) parseFields(filters []string, target relay.TargetName) (relay.Fields, error) {
	if len(filters) == 0 {
		return nil, nil
	}
	if !r.CanAct() {
		return nil, fmt.Errorf("index fields are parts of bodies, which an auditor does not read: %w", ErrNotOperator)
	}
	known, fields := r.FieldNames(target), relay.Fields{}
	for _, filter := range filters {
		if err := checkText("field", filter); err != nil {
			return nil, err
		}
		name, value, _ := strings.Cut(filter, "=")
		name, value = Visible(name), Visible(value)
		switch earlier, repeated := fields[name]; {
		case len(known) == 0:
			return nil, invalid("there is no field to search by: the config has no index_fields%s", onlyIf(target != "", " for this target"))
		case !slices.Contains(known, name):
			return nil, invalid("field must be NAME=VALUE, where NAME is one of %s", strings.Join(known, ", "))
		case value == "":
			return nil, invalid("the field %s lacks its value: give %[1]s=VALUE, or leave it out", name)
		case repeated && earlier != value:
			return nil, invalid("the field %s is given twice, and takes only one value", name)
		}
		fields[name] = value
	}
	return fields, nil
}

// TransactionOf describes an entry as this reader may see it.
func (r *Reader) TransactionOf(e *relay.Entry) Transaction {
	t := r.service.TransactionOf(e)
	if r.CanAct() {
		t.Fields = e.Fields
	}
	return t
}

// findFields tries the text as the value of each field, or of the one that it names as NAME=VALUE.
func (r *Reader) findFields(ctx context.Context, c *Candidates) error {
	var entries []relay.Entry
	for _, name := range r.FieldNames("") {
		value := cmp.Or(strings.TrimSpace(strings.TrimPrefix(c.Text, name+"=")), c.Text)
		found, err := r.Store.EntriesFind(ctx, search.Entries{Fields: relay.Fields{name: value}}, search.Page{Limit: MaxCandidates + 1, Read: readStep})
		if err != nil {
			return err
		}
		entries = append(entries, found.Rows...)
	}
	slices.SortFunc(entries, func(a, b relay.Entry) int { return cmp.Compare(b.Seq, a.Seq) })
	c.WithField = mapped(slices.CompactFunc(entries, func(a, b relay.Entry) bool { return a.Seq == b.Seq }), r.TransactionOf)
	return nil
}
