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
	// urls are by their keys. One that is not given is empty.
	urls    map[string]string
	headers map[string]Secret
}

func (t Target) followUps() (all []followUp) {
	if l := t.Lookup; l != nil {
		all = append(all, followUp{"lookup", l.Method, l.Body, map[string]string{"url": l.URL, "pending_url": l.PendingURL}, l.Headers})
	}
	if rev := t.Reversal; rev != nil {
		all = append(all, followUp{"reversal", http.MethodPost, rev.Body, map[string]string{"url": rev.URL}, rev.Headers})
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

// checkNamesRequest makes sure that f says which request it is about.
func (t Target) checkNamesRequest(r *report, key string, f followUp) {
	tells := func(text Secret) bool { return uses(text.Reveal(), particular...) }
	if tells(Secret(f.body)) || slices.ContainsFunc(slices.Collect(maps.Values(f.headers)), tells) {
		return
	}
	headers := slices.Sorted(maps.Keys(t.Headers))
	inherited := slices.IndexFunc(headers, func(name string) bool { return f.inherits(t, name) && tells(t.Headers[name]) })
	for _, name := range slices.Sorted(maps.Keys(f.urls)) {
		switch key, url := key+"."+f.section+"."+name, f.urls[name]; {
		case url == "" || tells(Secret(url)):
		case inherited >= 0: // it may as well name a branch or a channel, where {guid} was forgotten
			r.warn(key, "only the target's header %s says which request is meant, so its value must belong to one transaction", headers[inherited])
		default:
			r.refuse(key, "no url, body or header holds {guid} or another value of the request, so every %s would be the same", f.section)
		}
	}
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
