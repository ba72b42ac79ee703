package config

import (
	"cmp"
	"regexp"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/relay/template"
)

// renewedHeader matches the canonical names of headers to which proxies and tracers give a new value on each try.
var renewedHeader = regexp.MustCompile(
	`(^|-)((Request|Correlation|Trace|Span)-?[Ii]d|Traceparent|Tracestate|Trace-Context|B3|Date|Timestamp|Nonce)$|^(Cf-Ray|X-Azure-Ref|X-Amz-Cf-Id)$`)

// checkGUIDFrom has the rules for guid_from as a whole. Those for each placeholder are in [Target.lacksAtClaim].
func (t Target) checkGUIDFrom(r *report, key string) {
	if change := t.GUIDChange; change != nil {
		r.checkName(key+".confirm_guid_change.reason", change.Reason)
		if change.Was == cmp.Or(t.GUIDFrom, "none") {
			r.warn(key+".confirm_guid_change.was", "confirms no change: name the guid_from that the target had before")
		}
	}
	parsed, err := template.Parse(t.GUIDFrom, template.InGUID)
	if t.GUIDFrom == "" || err != nil {
		return
	}
	key += ".guid_from"
	if t.GUIDField != "" {
		r.refuse(key, "cannot stand beside guid_field, since each gives the whole GUID: keep one")
	}
	if !parsed.Uses(particular...) {
		r.refuse(key, "holds no value that tells requests apart, such as {header.X-Payment-Ref} or {request.id}")
	}
	if err := wire.GUID(parsed.Sample()).Validate(); err != nil {
		r.refuse(key, "%v", err)
	}
	for _, name := range parsed.Names() {
		if renewedHeader.MatchString(headerkind.AsBackendsRead(name.Header)) || headerkind.Of(name.Header) == headerkind.Client {
			r.warn(key, "proxies and clients often renew %v on a retry, which would then be executed as a new request", name)
		}
	}
}

// lacksAtClaim says why a value cannot be part of a GUID, or returns "". The GUID is built from
// the request as it came, and is stored, logged and shown.
func (t Target) lacksAtClaim(name template.Name) string {
	const stored, differs = "must not be stored, and a GUID is", "may differ on a retry, which would then be executed as a new request"
	switch path, kind := name.Field.String(), headerkind.Of(name.Header); {
	case name.Source == template.GUID:
		return "is what guid_from builds"
	case name.Source == template.Partner:
		return "is there only for a routed message, whose GUID is its id"
	case name.Source == template.Timestamp:
		return differs
	case name.Source == template.Header && (kind == headerkind.Credential || t.passes(name.Header)):
		return "is a credential or a passed header: it " + stored
	case kind == headerkind.Connection:
		return "belongs to the connection"
	case t.showsNeverStored(name):
		return "holds a field of never_store: it " + stored
	case name.Source == template.Request && isWithin(path, t.IgnoreFields), name.Source == template.Body && len(t.IgnoreFields) > 0:
		return "holds a field of ignore_fields: it " + differs
	}
	return ""
}
