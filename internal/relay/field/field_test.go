package field

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
)

func paths(t testing.TB, dotted ...string) []Path {
	t.Helper()
	parsed := make([]Path, len(dotted))
	for i := range dotted {
		var err error
		if parsed[i], err = Parse(dotted[i]); err != nil {
			t.Fatal(err)
		}
	}
	return parsed
}

func inUTF16(text string) string {
	out := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

const latin1 = `<?xml version="1.0" encoding="ISO-8859-1"?>`

func TestParse(t *testing.T) {
	for _, bad := range []string{"", " ", "a..b", ".a", "a.", "a.@", strings.Repeat("a.", maxSteps) + "a"} {
		if _, err := Parse(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	if path := paths(t, " a. @b ")[0]; path.String() != "a.@b" || path.IsZero() {
		t.Errorf("got %q", path)
	}
	if _, err := (Path{}).Text([]byte(`{"":1}`)); !errors.Is(err, ErrMissing) {
		t.Errorf("the zero path gives %v", err)
	}
}

var present = []struct{ path, body, text, raw string }{
	{"a.b", ` { "x":"}\"", "a" : {"b" : "\u00e9\"" } } `, `é"`, `"\u00e9\""`},
	{"a", `{"a":12345678901234567.10}`, "12345678901234567.10", "12345678901234567.10"},
	{"a.1.b", `{"a":[[1,"]"], {"b":true}]}`, "true", "true"},
	{"0", `[7]`, "7", "7"},
	{"0.@id", `{"0":{"@id":""}}`, "", `""`},
	{"a", "\uFEFF\r\n{\"\\u0061\":1,\"z\":1,\"z\":2}\r\n", "1", "1"},
	{"h.g", "<r><x><g>no</g></x><h><g>\n a&amp;<![CDATA[<]]><!--c-->b </g></h></r>", "a&<b", "<g>\n a&amp;<![CDATA[<]]><!--c-->b </g>"},
	{"Body.g", `<s:E xmlns:s="u"><s:Body><g/></s:Body></s:E>`, "", "<g/>"},
	{"@id", `<r xmlns:id="u" x=' id="no"' id = 'a&lt;'/>`, "a<", "a&lt;"},
	{"h.@id", `<r id="no"><h xmlns:p="u" p:id="7"><h id="no"/></h></r>`, "7", "7"},
	{"g", "\n" + `<?xml version="1.1"?><r><g>1</g></r>`, "1", "<g>1</g>"},
	{"g", latin1 + "<r><g>\xE9</g></r>", "é", "<g>é</g>"},
	{"g", "\uFEFF<r><g>é</g></r>", "é", "<g>é</g>"},
	{"g", inUTF16(`<?xml version="1.0" encoding="UTF-16"?><r><g>é</g></r>`), "é", "<g>é</g>"},
}

func TestReadsTextAndPart(t *testing.T) {
	for _, tc := range present {
		path := paths(t, tc.path)[0]
		if text, err := path.Text([]byte(tc.body)); err != nil || text != tc.text {
			t.Errorf("Text of %s in %q = %q, %v", path, tc.body, text, err)
		}
		if raw, err := path.Part([]byte(tc.body)); err != nil || string(raw) != tc.raw {
			t.Errorf("Raw of %s in %q = %q, %v", path, tc.body, raw, err)
		}
	}
}

func TestStructuresHaveAPartButNoText(t *testing.T) {
	path := paths(t, "a")[0]
	for body, want := range map[string]string{
		`{"a": { "b":1 } }`:         `{ "b":1 }`,
		`{"a":[]}`:                  `[]`,
		`{"a":null}`:                `null`,
		`<r><a>x<a>y</a></a> z</r>`: `<a>x<a>y</a></a>`,
	} {
		if raw, err := path.Part([]byte(body)); err != nil || string(raw) != want {
			t.Errorf("Raw in %s = %q, %v", body, raw, err)
		}
		lack := ErrNotScalar
		if want == "null" {
			lack = ErrMissing
		}
		if _, err := path.Text([]byte(body)); !errors.Is(err, lack) {
			t.Errorf("Text in %s: %v", body, err)
		}
	}
}

func TestNeverGuesses(t *testing.T) {
	for _, tc := range []struct {
		path, body string
		want       error
	}{
		{"a", `{"A":1}`, ErrMissing},
		{"a.b", `{"a":1}`, ErrMissing},
		{"1", `[0]`, ErrMissing},
		{"-1", `[0]`, ErrMissing},
		{"a", `<a><b><a/></b></a>`, ErrMissing},
		{"@a", `<r><b a=""/></r>`, ErrMissing},
		{"a", `{"a":1,"\u0061":1}`, ErrAmbiguous},
		{"a.b", `{"a":{"b":1},"a":{}}`, ErrAmbiguous},
		{"a.b", `<r><a><b/></a><a/></r>`, ErrAmbiguous},
		{"a", `<r xmlns:p="u"><a/><p:a/></r>`, ErrAmbiguous},
		{"@a", `<r xmlns:p="u" a="" p:a=""/>`, ErrAmbiguous},
		{"a", ``, ErrUnparsable},
		{"a", `a=1`, ErrUnparsable},
		{"a", `{"a":1,"b":`, ErrUnparsable},
		{"a", `{"a":1}{"a":2}`, ErrUnparsable},
		{"a", `<r><a>1</a>`, ErrUnparsable},
		{"a", `<r><a>1</a></r><r/>`, ErrUnparsable},
		{"a", `<!DOCTYPE r [<!ENTITY e "1">]><r><a>&e;</a></r>`, ErrUnparsable},
		{"0", strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), ErrUnparsable},
		{"a", strings.Repeat("<a>", 2000) + strings.Repeat("</a>", 2000), ErrUnparsable},
	} {
		if text, err := paths(t, tc.path)[0].Text([]byte(tc.body)); !errors.Is(err, tc.want) {
			t.Errorf("%s in %.60q = %q, %v; want %v", tc.path, tc.body, text, err, tc.want)
		}
	}
}

func TestFormatOf(t *testing.T) {
	for body, want := range map[string]Format{
		"\uFEFF\n{ \"id\":\"{guid}\"}": JSON, "[": JSON, "{}": JSON,
		" <a>": XML, inUTF16("\r\n<a/>"): XML, latin1 + "<a/>": XML,
		"": Other, "id={guid}": Other, "{guid}": Other, inUTF16("{}"): Other,
	} {
		if got := FormatOf([]byte(body)); got != want {
			t.Errorf("FormatOf(%q) = %v, want %v", body, got, want)
		}
	}
}

func TestEscapedGUIDIsReadBackExactly(t *testing.T) {
	var visible strings.Builder
	for char := '!'; char <= '~'; char++ {
		visible.WriteRune(char)
	}
	for _, guid := range []string{visible.String(), `","id":"other`, "</id><id>other", "]]>", "a&id=b", "..", `\`} {
		for template, dotted := range map[string]string{
			`{"id":"GUID"}`: "id", `<r><id>GUID</id></r>`: "id", `<r id="GUID"/>`: "@id", `<r id='GUID'/>`: "@id",
		} {
			body := strings.Replace(template, "GUID", Escape(FormatOf([]byte(template)), guid), 1)
			if got, err := paths(t, dotted)[0].Text([]byte(body)); err != nil || got != guid {
				t.Errorf("%s holds %q, %v", body, got, err)
			}
		}
		if form, err := url.ParseQuery("id=" + Escape(Other, guid)); err != nil || form.Get("id") != guid {
			t.Errorf("the form for %q holds %v, %v", guid, form, err)
		}
	}
}
