package template

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay/field"
)

// constant answers every placeholder alike.
type constant Value

func (c constant) Value(Name) (Value, error) { return Value(c), nil }

// byName answers the placeholders that it has, by their written form.
type byName map[string]string

func (b byName) Value(name Name) (Value, error) {
	if text, ok := b[name.String()]; ok {
		return Value{Text: text}, nil
	}
	return Value{}, field.ErrMissing
}

func mustParse(t *testing.T, text string, place Place) *Template {
	t.Helper()
	parsed, err := Parse(text, place)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return &parsed
}

func TestOnlyAKnownNameInOddBracesIsAPlaceholder(t *testing.T) {
	values := byName{"{guid}": "G", "{path}": "{guid}", "{header.X-Ref}": "H", "{request.a.0.@b}": "R"}
	for _, c := range []struct{ text, want, stray string }{
		{"", "", ""},
		{"{guid}{header.x-ref}-{request.a. 0.@b}", "GH-R", ""},
		{"{path}", "{guid}", ""},
		{"{{path}}", "{path}", ""},
		{"{{{guid}}}", "{G}", ""},
		{"{{{{guid}}}}", "{{guid}}", ""},
		{`{"a":{"b":{guid}}}`, `{"a":{"b":G}}`, ""},
		{"{{guid}", "{G", ""},
		{"{} {guid {{nonce}} {Xk3v9} {a: 1}", "{} {guid {{nonce}} {Xk3v9} {a: 1}", ""},
		{Literal("{guid}{{path}}{nonce}{") + "{guid}", "{guid}{{path}}{nonce}{G", ""},
		{"{GUID}", "{GUID}", "{GUID}"},
		{"{ guid }", "{ guid }", "{ guid }"},
		{`{"a":{request}}`, `{"a":{request}}`, "{request}"},
		{"{headers.X-B3}", "{headers.X-B3}", "{headers.X-B3}"},
		{"{sha256}", "{sha256}", "{sha256}"},
		{"{guid|upper}", "{guid|upper}", "{guid|upper}"},
	} {
		parsed := mustParse(t, c.text, InText)
		if got, err := parsed.Fill(values); got != c.want || err != nil || strings.Join(parsed.Strays(), "") != c.stray {
			t.Errorf("%q gives %q, %v, with the strays %q", c.text, got, err, parsed.Strays())
		}
	}
}

func TestAValueIsEscapedForWhereItStands(t *testing.T) {
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	for _, c := range []struct {
		place             Place
		text, value, want string
	}{
		{InText, "{body}", "a\n\"<&\xff", "a\n\"<&\xff"},
		{InGUID, "{caller}:{path}", "a b:c", "a%20b:c:a b:c"},
		{InURL, "https://h/{guid}?a={caller}", "a/b &+:é", "https://h/a%2Fb%20%26%2B%3A%C3%A9?a=a%2Fb%20%26%2B%3A%C3%A9"},
		{InURL, "https://h?a={guid}", "..", "https://h?a=.."},
		{InURL, "/ü/x{guid}", "..", "/ü/x.."},
		{InHeader, "{caller}", "Zürich a:b@c/d|e+f%", "Z%C3%BCrich%20a:b@c/d|e+f%25"},
		{InHeader, `{guid}; id="{guid}"`, `a"\`, `a"\; id="a\"\\"`},
		{InBody, `{"a\"":"{guid}"}`, "\"\\\n", `{"a\"":"\"\\\n"}`},
		{InBody, `[{guid},"{guid}"]`, "-1.50", `[-1.50,"-1.50"]`},
		{InBody, `[{guid}]`, "007", `["007"]`},
		{InBody, `[{guid}]`, "null", `["null"]`},
		{InBody, `[{guid}]`, `{"a":1}`, `["{\"a\":1}"]`},
		{InBody, `<a b='">{guid}'><!-- " -->{guid}</a>`, "<'&\r", `<a b='">&lt;&#39;&amp;&#xD;'><!-- " -->&lt;&#39;&amp;&#xD;</a>`},
		{InBody, `<a><![CDATA[<b>{guid}</b>]]></a>`, "a:b", `<a><![CDATA[<b>a:b</b>]]></a>`},
		{InBody, latin + `<a b="{guid}">{guid}</a>`, "ü", latin + `<a b="&#252;">&#252;</a>`},
		{InBody, "a={guid}&b=1", "&= +", "a=%26%3D+%2B&b=1"},
		{InBody, "INQ {guid}", "a-1", "INQ a-1"},
		{InBody, "{body}\n", "a=1&b", "a=1&b\n"},
	} {
		if got, err := mustParse(t, c.text, c.place).Fill(constant{Text: c.value}); got != c.want || err != nil {
			t.Errorf("%s with %q:\n got %s, %v\nwant %s", c.text, c.value, got, err, c.want)
		}
	}
}

func TestAWholePartStandsUnescapedOnlyInItsOwnFormat(t *testing.T) {
	object, element := constant{`{"a":1}`, field.JSON}, constant{"<b>1</b>", field.XML}
	for _, c := range []struct {
		text  string
		value constant
		want  string
	}{
		{`[{answer.a},"{answer.a}"]`, object, `[{"a":1},"{\"a\":1}"]`},
		{`<a b="{answer.a}">{answer.a}</a>`, element, `<a b="&lt;b&gt;1&lt;/b&gt;"><b>1</b></a>`},
		{`<a>{answer.a}</a>`, object, `<a>{&#34;a&#34;:1}</a>`},
		{`[{answer.a}]`, element, `["\u003cb\u003e1\u003c/b\u003e"]`},
	} {
		if got, err := mustParse(t, c.text, InBody).Fill(c.value); got != c.want || err != nil {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.text, got, err, c.want)
		}
	}
}

func TestAValueThatCannotStandThereIsRefusedAndNotQuoted(t *testing.T) {
	for _, c := range []struct {
		place       Place
		text, value string
	}{
		{InGUID, "a{path}", ""},
		{InURL, "https://h/a/{guid}", ""},
		{InURL, "https://h/a/{guid}/b", ".."},
		{InURL, "https://h/a/.{guid}", "."},
		{InURL, "/a/{guid}", "secret/../b"},
		{InURL, "/a?b={guid}", strings.Repeat("secret", maxInLine)},
		{InHeader, "{guid}", "secret\r\nX-Other: 1"},
		{InHeader, `"{guid}"`, "secret\n"},
		{InHeader, "a {guid}", "secret "},
		{InBody, `["{guid}"]`, "secret\xff"},
		{InBody, `[-{guid}]`, "secret"},
		{InBody, "<a>{guid}</a>", "secret\x00"},
		{InBody, "<a><![CDATA[{guid}]]></a>", "secret]]>"},
		{InBody, "<a><![CDATA[{guid}>]]></a>", "secret]]"},
		{InBody, "<a><![CDATA[<b>{guid}</b>]]></a>", "secret</b>"},
		{InBody, `<?xml version="1.0" encoding="ISO-8859-1"?><a><![CDATA[{guid}]]></a>`, "secretü"},
		{InBody, "<a><!-- {guid} --></a>", "secret-->"},
		{InBody, "INQ {guid}", "secret 2"},
	} {
		if got, err := mustParse(t, c.text, c.place).Fill(constant{Text: c.value}); got != "" || err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s with %.20q gives %.40q, %v", c.text, c.value, got, err)
		}
	}
}

func TestAMissingValueIsNamed(t *testing.T) {
	parsed := mustParse(t, "{guid}{request.a}", InText)
	_, err := parsed.Fill(byName{"{guid}": "G"})
	if missing, ok := errors.AsType[*ValueError](err); !ok || missing.Name != parsed.Names()[1] || !errors.Is(err, field.ErrMissing) {
		t.Errorf("got %v", err)
	}
	if !parsed.Uses(Body, Request) || parsed.Uses(Body, Answer) {
		t.Errorf("Uses disagrees with %v", parsed.Names())
	}
}

func TestNoValueChoosesAHost(t *testing.T) {
	for _, text := range []string{"{path}", "http{path}", "https:/{path}", "https://{path}", "https://h{path}", "https://h:{path}/", "https://u:{path}@h/"} {
		if _, err := Parse(text, InURL); err == nil {
			t.Errorf("%s is taken", text)
		}
	}
}

func TestCheckFindsWhatIsNotWellFormed(t *testing.T) {
	sound := []string{`["\\{guid}", "\u00e9{guid}"]`, "<a>&amp;{guid}</a>", "a=%20{guid}", "{guid}", "{{{guid}}}", "<a><![CDATA[{guid}]]></a>"}
	flawed := []string{
		`{"a":"{guid}"`, `{"a":{guid}{guid}x}`, `{'a':'{guid}'}`, `["\u004{guid}"]`,
		"<a>{guid}", "<s:a>{guid}</s:a>", "<a>&#6{guid};</a>", "<a{guid}/>", "<a><![CDATA[{guid}]>]]></a>", "a=%4{guid}",
	}
	for _, text := range slices.Concat(sound, flawed) {
		if err := mustParse(t, text, InBody).Check(); (err == nil) != slices.Contains(sound, text) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
