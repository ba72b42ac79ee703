package config

import (
	"maps"
	"net/http"
	"slices"

	"github.com/waybill/waybill/internal/relay/template"
)

// followUp is what a lookup and a reversal have in common: the hub sends each by itself, from the ledger.
type followUp struct {
	section      string
	method, body string
	headers      map[string]Secret
}

func (t Target) followUps() (all []followUp) {
	if l := t.Lookup; l != nil {
		all = append(all, followUp{"lookup", l.Method, l.Body, l.Headers})
	}
	if rev := t.Reversal; rev != nil {
		all = append(all, followUp{"reversal", http.MethodPost, rev.Body, rev.Headers})
	}
	return all
}

// inherits reports whether f gets a header from the target's.
func (f followUp) inherits(t Target, header string) bool {
	name := headerNamed(t.Headers, header)
	return name != "" && !uses(t.Headers[name].Reveal(), template.GUID) && headerNamed(f.headers, header) == ""
}

// carries reports whether f is sent with a header. It has none of the caller's.
func (f followUp) carries(t Target, header string) bool {
	return header == "Host" || header == "Content-Length" && f.method != http.MethodGet || header == "Content-Type" && f.body != "" ||
		header == "Authorization" && t.OAuth2 != nil || headerNamed(f.headers, header) != "" || f.inherits(t, header)
}

// checkInherited checks the call's templates that f fills in too.
func (t Target) checkInherited(r *report, key string, f followUp) {
	for _, header := range slices.Sorted(maps.Keys(t.Headers)) {
		for _, name := range namesIn(t.Headers[header].Reveal()) {
			if why := t.lacks(name, fromLedger); why != "" && f.inherits(t, header) {
				r.refuse(key+".headers."+header, "%v %s: give %s.headers its own %s", name, why, f.section, header)
			}
		}
	}
	if t.Sign == nil {
		return
	}
	for _, name := range namesIn(t.Sign.Text) {
		switch why := t.lacks(name, fromLedger); {
		case name.Source == template.Header && !f.carries(t, name.Header):
			r.refuse(key+".sign.text", "each %s is signed too, and is sent without %v: give %[1]s.headers its own", f.section, name)
		case name.Source == template.Request && why != "":
			r.refuse(key+".sign.text", "each %s is signed too, and %v %s", f.section, name, why)
		}
	}
}
