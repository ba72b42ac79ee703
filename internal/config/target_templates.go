package config

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/relay/template"
)

func (t Target) checkTemplates(r *report, key string) {
	// What the first release sent as it was written must still start a hub.
	object, fate := r.refuse, "would be"
	if t.fitsFirstRelease(r.given, key) {
		object, fate = r.warn, "is"
		t.warnOfCallerInBraces(r, key)
	}
	for i, address := range t.URLs {
		if found := firstBraces(address); found != "" {
			object(r.given.item(key+".url", i), noTemplate, found, fate)
		}
	}
	if t.OAuth2 != nil && firstBraces(t.OAuth2.TokenURL) != "" {
		r.refuse(key+".oauth2.token_url", noTemplate, firstBraces(t.OAuth2.TokenURL), fate)
	}
	for _, each := range t.templates() {
		key := key + "." + each.key
		parsed, err := template.Parse(each.text, each.place)
		if err != nil {
			r.refuse(key, "%v", err)
			continue
		}
		if strays := parsed.Strays(); len(strays) > 0 {
			object(key, "%s %s sent as that text, since it is no placeholder: %s", strays[0], fate, placeholdersAt(each.stage))
		}
		for _, name := range parsed.Names() {
			if why := t.lacks(name, each.stage); why != "" {
				r.refuse(key, "%v %s", name, why)
			}
		}
		r.checkSample(key, parsed.Sample(), each.place)
		if err := parsed.Check(); err != nil {
			object(key, "%v", err)
		}
	}
	if t.Lookup != nil {
		t.checkInherited(r, key, "lookup", t.Lookup.Headers)
	}
	if t.Reversal != nil {
		t.checkInherited(r, key, "reversal", t.Reversal.Headers)
	}
}

func placeholdersAt(at stage) string {
	const always = "{caller}, {method}, {path}, {body}, {header.NAME} and {request.FIELD}"
	switch at {
	case atClaim:
		return "there are " + always
	case withAnswer:
		return "there are {guid}, {partner}, {timestamp}, {answer.FIELD}, " + always
	default:
		return "there are {guid}, {partner}, {timestamp}, " + always
	}
}

// checkSample checks the text around the placeholders of a URL or a header.
func (r *report) checkSample(key, sample string, place template.Place) {
	switch place {
	case template.InHeader:
		if sample == "" || !httpguts.ValidHeaderFieldValue(sample) {
			r.refuse(key, "needs a value without line breaks or control characters")
		}
	case template.InURL:
		if u := r.checkURL(key, sample); u != nil {
			if err := urlpath.Check(u.RequestURI()); err != nil {
				r.refuse(key, "%v", err)
			}
		}
	}
}

// lacks says why a value is not there at a stage, or returns "". Its words follow the placeholder.
func (t Target) lacks(name template.Name, at stage) string {
	const advice = ", so a lookup or a reversal does not have it"
	isHeader := name.Source == template.Header
	switch {
	case name.Source == template.Item, name.Source == template.Parent:
		return "is not there, since a transaction is no part of a batch"
	case name.Source == template.Answer && at != withAnswer:
		return "is there only in lookup.pending_url and lookup.answer_template"
	case at == atClaim:
		return t.lacksAtClaim(name)
	case isHeader && t.passes(name.Header):
		if at != atCall {
			return "is in pass_headers and is not stored" + advice
		}
	case isHeader && name.Header == "Idempotency-Key":
		return "is not kept: write {guid}"
	case isHeader && headerkind.Of(name.Header) == headerkind.Credential:
		return "is a credential, which the hub drops unless it is in pass_headers"
	case isHeader && headerkind.Of(name.Header) != headerkind.Ordinary:
		return "is a header that the hub does not keep"
	case at == atCall:
	case name.Source == template.Request && isWithin(name.Field.String(), t.NeverStore), name.Source == template.Body && len(t.NeverStore) > 0:
		return "holds a field of never_store" + advice
	}
	return ""
}

// checkInherited checks the call's templates that a lookup or a reversal fills in too. own are its headers.
func (t Target) checkInherited(r *report, key, section string, own map[string]Secret) {
	for _, each := range t.templates() {
		header, isHeader := strings.CutPrefix(each.key, "headers.")
		if each.stage != atCall || isHeader && (uses(each.text, template.GUID) || headerNamed(own, header) != "") {
			continue
		}
		names, advice := namesIn(each.text), "give "+section+".headers its own "+header
		if !isHeader { // a signature covers the body that it goes with
			names = slices.DeleteFunc(names, func(name template.Name) bool { return name.Source == template.Body })
			advice = "each " + section + " is signed too"
		}
		for _, name := range names {
			if why := t.lacks(name, fromLedger); why != "" {
				r.refuse(key+"."+each.key, "%v %s: %s", name, why, advice)
			}
		}
	}
}
