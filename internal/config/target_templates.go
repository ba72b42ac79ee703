package config

import (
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
	for _, f := range t.followUps() {
		t.checkNamesRequest(r, key, f)
		t.checkInherited(r, key, f)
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
	case isHeader && at == onWire && t.signsIn(name.Header):
		return "is the signature itself"
	case isHeader && at == onWire && t.sets(name.Header):
	case isHeader && t.passes(name.Header):
		if at >= fromLedger {
			return "is in pass_headers and is not stored" + advice
		}
	case isHeader && name.Header == "Idempotency-Key":
		return "is not kept: write {guid}"
	case isHeader && headerkind.Of(name.Header) == headerkind.Credential:
		return "is a credential, which the hub drops unless it is in pass_headers"
	case isHeader && headerkind.Of(name.Header) != headerkind.Ordinary:
		return "is a header that the hub does not keep"
	case at < fromLedger:
	case t.showsNeverStored(name):
		return "holds a field of never_store" + advice
	}
	return ""
}
