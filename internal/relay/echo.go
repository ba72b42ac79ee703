package relay

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/headerkind"
)

const (
	// unmistakable is the length from which a value is taken for an echo wherever it
	// stands. A shorter one may be an amount or a date by chance, and needs its name before it.
	unmistakable = 12
	// These bound the work that a caller can cause by repeating a header, or with a long list.
	maxEchoedHeaders = 64
	maxEchoedLeaves  = 256
)

// commonNames are those that an answer has for values of its own, as in amount.value
// or ResultCode. Each tells an echo only together with its parent's name.
var commonNames = []string{"amount", "code", "currency", "data", "date", "id", "name", "number", "status", "text", "type", "value"}

// plainWord matches a header's value that an answer may well use as a name or in a sentence.
var plainWord = regexp.MustCompile(`^(?:[A-Z]?[a-z]{1,19}|[A-Z]{1,20})$`)

// withoutEcho returns an answer as it may be stored: without the PassHeaders and
// NeverStore fields, and with their values masked wherever else the backend repeats
// them. Sent is the request with those values, or nil where they are not known, as
// for a lookup. The answer may be nil, and is not changed.
func (p *Policy) withoutEcho(answer *Answer, sent *Request) *Answer {
	if answer == nil || !p.withholds() {
		return answer
	}
	secrets, kept := p.secretsIn(sent), *answer
	var stale []string // the headers that describe the body as it came
	if body, err := p.wrapping().Unpack(answer.Header, answer.Body, max(p.MaxBody, int64(len(answer.Body)))); err == nil {
		rest := maskAll(field.Without(body, p.mediaType(answer.Header), p.NeverStore), secrets)
		if !bytes.Equal(rest, body) {
			kept.Body, stale = rest, append([]string{"Content-Encoding", "Etag"}, headerkind.Digests...)
		}
	}
	kept.Header = make(Header, len(answer.Header))
	for name, values := range answer.Header {
		if p.Passes(name) || slices.Contains(stale, name) {
			continue
		}
		for _, value := range values {
			line := maskAll([]byte(name+":"+value), secrets) // a short value is known by the name before it
			kept.Header[name] = append(kept.Header[name], string(line[len(name)+1:]))
		}
	}
	return &kept
}

// secretsIn lists each value in the spellings in which it may come back, the longest first.
func (p *Policy) secretsIn(sent *Request) (secrets []secret) {
	if sent == nil {
		return nil
	}
	stored, _ := p.cutNeverStored(sent) // one that cannot be cut is sent only if it was stored whole
	add := func(leaf field.Leaf, isWord bool) {
		s := secret{name: strings.ToLower(leaf.Name)}
		switch {
		// What the rest of the request holds too, such as a customer's id, is the answer's to tell.
		case len(leaf.Value) >= unmistakable && !isWord && !bytes.Contains(stored, []byte(leaf.Value)) && !strings.Contains(sent.Path, leaf.Value):
			s.name = ""
		case leaf.Value == "" || s.name == "":
			return
		case slices.Contains(commonNames, s.name):
			if s.parent = strings.ToLower(leaf.Parent); s.parent == "" {
				return
			}
		}
		quoted := field.Escape(field.JSON, leaf.Value)
		for _, s.value = range []string{leaf.Value, quoted, strings.ReplaceAll(quoted, "/", `\/`), field.Escape(field.XML, leaf.Value), url.QueryEscape(leaf.Value)} {
			if !slices.Contains(secrets, s) {
				secrets = append(secrets, s)
			}
		}
	}
	for _, leaf := range p.passedIn(sent.Header) {
		add(leaf, plainWord.MatchString(leaf.Value))
	}
	if len(p.NeverStore) > 0 {
		document, room := field.Document(sent.Body, p.mediaType(sent.Header)), maxEchoedLeaves
		for _, path := range p.NeverStore {
			for _, leaf := range path.Leaves(document, room) {
				add(leaf, false)
				room--
			}
		}
	}
	slices.SortStableFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	return secrets
}

// passedIn returns the values of the PassHeaders, each also without a scheme such as Bearer.
func (p *Policy) passedIn(header Header) (passed []field.Leaf) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if len(passed) < 2*maxEchoedHeaders && p.Passes(name) {
				_, afterScheme, _ := strings.Cut(value, " ")
				passed = append(passed, field.Leaf{Name: name, Value: value}, field.Leaf{Name: name, Value: afterScheme})
			}
		}
	}
	return passed
}

func maskAll(text []byte, secrets []secret) []byte {
	isJSON := len(secrets) > 0 && field.IsJSON(text)
	for _, s := range secrets {
		text = s.maskIn(text, isJSON)
	}
	return text
}
