package relay

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
)

const (
	// unmistakable is the length from which a value is taken for an echo wherever it
	// stands. A shorter one may be an amount or a date by chance, and needs its name before it.
	unmistakable = 12
	// maxLead bounds how far before a value its name is looked for.
	maxLead = 128
	// maxEchoedValues bounds the work that a caller can cause by repeating a header.
	maxEchoedValues = 4
)

// nameEnd matches what stands between a name and its value, also in a document
// that is quoted within another.
var nameEnd = regexp.MustCompile(`(?i)(?:[\s"'\\:=>\[\]]|%5d|%3[ade]|%22|&(?:quot|gt|#34);|\\u003e)+$`)

// secret is a value of a request that must not be stored.
type secret struct{ name, value string }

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
			kept.Body, stale = rest, append([]string{"Content-Encoding", "Etag"}, digestHeaders...)
		}
	}
	kept.Header = make(Header, len(answer.Header))
	for name, values := range answer.Header {
		if p.Passes(name) || slices.Contains(stale, name) {
			continue
		}
		for _, value := range values {
			kept.Header[name] = append(kept.Header[name], string(maskAll([]byte(value), secrets)))
		}
	}
	return &kept
}

// secretsIn lists each value in the spellings in which it may come back, the longest first.
func (p *Policy) secretsIn(sent *Request) (secrets []secret) {
	if sent == nil {
		return nil
	}
	add := func(name, value string) {
		quoted := field.Escape(field.JSON, value)
		for _, spelled := range []string{value, quoted, strings.ReplaceAll(quoted, "/", `\/`), field.Escape(field.XML, value), url.QueryEscape(value)} {
			if found := (secret{strings.ToLower(name), spelled}); value != "" && !slices.Contains(secrets, found) {
				secrets = append(secrets, found)
			}
		}
	}
	for _, name := range p.PassHeaders {
		for _, value := range sent.Header[name][:min(len(sent.Header[name]), maxEchoedValues)] {
			_, afterScheme, _ := strings.Cut(value, " ")
			add(name, value)
			add(name, afterScheme)
		}
	}
	values := Values{Subject: Subject{Request: *sent}, Wrapping: p.wrapping(), Limit: p.MaxBody}
	for _, path := range p.NeverStore {
		if value, err := values.RequestField(path); err == nil {
			add(path.Name(), value)
		}
	}
	slices.SortStableFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	return secrets
}

func maskAll(text []byte, secrets []secret) []byte {
	for _, s := range secrets {
		text = s.maskIn(text)
	}
	return text
}

// maskIn keeps the value's length, for records of fixed width. In JSON, a value that
// may stand without quotes becomes a number.
func (s secret) maskIn(text []byte) []byte {
	value, mask := []byte(s.value), strings.Repeat("*", len(s.value))
	if field.FormatOf(text) == field.JSON && json.Valid(value) {
		mask = "0"
	}
	var masked []byte
	done := 0
	for from := 0; ; {
		found := bytes.Index(text[from:], value)
		if found < 0 {
			break
		}
		start, end := from+found, from+found+len(value)
		if from = end; s.isEcho(text[:start], text[end:]) {
			masked, done = append(append(masked, text[done:start]...), mask...), end
		}
	}
	if done == 0 {
		return text
	}
	return append(masked, text[done:]...)
}

// isEcho judges one place at which the value stands, by the text around it.
func (s secret) isEcho(before, after []byte) bool {
	if len(s.value) >= unmistakable {
		return true
	}
	if len(after) > 0 && isDigit(after[0]) && isDigit(s.value[len(s.value)-1]) {
		return false // it begins a longer number
	}
	before = bytes.ToLower(before[max(len(before)-maxLead, 0):])
	if !bytes.Contains(before, []byte(s.name)) {
		return false
	}
	gap := nameEnd.FindIndex(before)
	return gap != nil && bytes.HasSuffix(before[:gap[0]], []byte(s.name))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
