package relay

import (
	"cmp"
	"maps"
	"strings"
)

// Fields are the values of a request's index fields, by their names in the config.
// They are as the request spelled them. Nobody changes a map once an entry has it.
type Fields map[string]string

// MaxFieldValue bounds the bytes of an index field's value. A longer one is left out.
const MaxFieldValue = 256

// fieldsOf leaves out what is missing, blank, too long or no single value. An index
// only helps to find a request, so it refuses none.
func (p *Policy) fieldsOf(request *Request) Fields {
	if len(p.IndexFields) == 0 {
		return nil
	}
	values := Values{Subject: Subject{Request: *request}, Wrapping: p.wrapping(), Limit: p.MaxBody}
	fields := make(Fields, len(p.IndexFields))
	for _, indexed := range p.IndexFields {
		value, err := values.RequestField(indexed.Path)
		if err == nil && len(value) <= MaxFieldValue && strings.TrimSpace(value) != "" {
			fields[indexed.Name] = strings.ToValidUTF8(value, "\uFFFD")
		}
	}
	return fields
}

// changedFields returns the Fields of a move that claims or queues an entry, or nil if
// they stay. A resend can differ in an ignored field, and a routed message is first
// read when it is sent.
func (p *Policy) changedFields(entry *Entry, resent *Request) Fields {
	if resent == nil && len(entry.Fields) > 0 {
		return nil
	}
	if fields := p.fieldsOf(cmp.Or(resent, &entry.Request)); !maps.Equal(fields, entry.Fields) {
		return fields
	}
	return nil
}
