package config

import (
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/relay/template"
)

// stage is when a template is filled in. It decides which values there are.
type stage int

const (
	atClaim    stage = iota // from the request as it came, before it has a GUID
	atCall                  // from the request as it is forwarded
	onWire                  // from the call, the lookup or the reversal as it is sent
	fromLedger              // from what is stored of the request
	withAnswer              // from that, and an answer
)

// targetTemplate is one template of a target.
type targetTemplate struct {
	key   string // below the target
	text  string
	place template.Place
	stage stage
}

// templates lists those that the target has.
func (t Target) templates() (all []targetTemplate) {
	add := func(key, text string, place template.Place, at stage) {
		if text != "" || place == template.InHeader {
			all = append(all, targetTemplate{key, text, place, at})
		}
	}
	addHeaders := func(key string, headers map[string]Secret, at stage) {
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			add(key+"."+name, headers[name].Reveal(), template.InHeader, at)
		}
	}
	add("guid_from", t.GUIDFrom, template.InGUID, atClaim)
	addHeaders("headers", t.Headers, atCall)
	if t.Sign != nil {
		add("sign.text", t.Sign.Text, template.InText, onWire)
	}
	if l := t.Lookup; l != nil {
		add("lookup.url", l.URL, template.InURL, fromLedger)
		add("lookup.pending_url", l.PendingURL, template.InURL, withAnswer)
		add("lookup.body", l.Body, template.InBody, fromLedger)
		add("lookup.answer_template", l.AnswerTemplate, template.InBody, withAnswer)
		addHeaders("lookup.headers", l.Headers, fromLedger)
	}
	if rev := t.Reversal; rev != nil {
		add("reversal.url", rev.URL, template.InURL, fromLedger)
		add("reversal.body", rev.Body, template.InBody, fromLedger)
		addHeaders("reversal.headers", rev.Headers, fromLedger)
	}
	return all
}

// namesIn lists a text's placeholders, which are the same in every place. One that cannot be parsed has none.
func namesIn(text string) []template.Name {
	parsed, _ := template.Parse(text, template.InText)
	return parsed.Names()
}

func uses(text string, sources ...template.Source) bool {
	return slices.ContainsFunc(namesIn(text), func(name template.Name) bool { return slices.Contains(sources, name.Source) })
}

// particular are the sources whose values can tell one request from another.
var particular = []template.Source{template.GUID, template.Path, template.Body, template.Header, template.Request, template.Answer}

// firstBraces returns the first placeholder of a text that takes none, or what looks like one, or "".
func firstBraces(text string) string {
	parsed, _ := template.Parse(text, template.InText)
	if names := parsed.Names(); len(names) > 0 {
		return names[0].String()
	}
	if strays := parsed.Strays(); len(strays) > 0 {
		return strays[0]
	}
	return ""
}

const noTemplate = "%s %s sent as that text, since this key is no template"
