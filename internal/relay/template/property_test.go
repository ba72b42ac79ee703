package template

import (
	"bufio"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill/waybill/internal/relay/field"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line can still name another
		panic(err)
	}
	m.Run()
}

// A reader takes a filled text apart with the standard library, into its structure and its texts.
type reader func(filled string) ([]string, error)

func readURL(filled string) ([]string, error) {
	u, err := url.Parse(filled)
	if err != nil {
		return nil, err
	}
	parts := []string{u.Scheme, u.User.String(), u.Host, u.Fragment}
	for segment := range strings.SplitSeq(path.Clean(u.EscapedPath()), "/") {
		text, _ := url.PathUnescape(segment) // Parse has checked the escapes
		parts = append(parts, text)
	}
	query, err := readForm(u.RawQuery)
	return append(parts, query...), err
}

func readForm(filled string) ([]string, error) {
	form, err := url.ParseQuery(filled)
	return slices.Concat([]string{fmt.Sprint(len(form))}, form["a"], form["b"]), err
}

func readHeader(filled string) ([]string, error) {
	request, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET / HTTP/1.1\r\nA: " + filled + "\r\nB: b\r\n\r\n")))
	if err != nil {
		return nil, err
	}
	return slices.Concat([]string{fmt.Sprint(len(request.Header))}, request.Header["A"], request.Header["B"]), nil
}

func readParameters(filled string) ([]string, error) {
	kind, parameters, err := mime.ParseMediaType(filled)
	return []string{kind, fmt.Sprint(len(parameters)), parameters["a"], parameters["b"]}, err
}

func readJSON(filled string) (parts []string, err error) {
	decoder := json.NewDecoder(strings.NewReader(filled))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if delimiter, isDelimiter := token.(json.Delim); isDelimiter {
			token = "delimiter " + delimiter.String()
		}
		if err != nil {
			return parts, unlessEOF(err)
		}
		parts = append(parts, fmt.Sprint(token))
	}
}

func readXML(filled string) (parts []string, err error) {
	decoder, text := xml.NewDecoder(strings.NewReader(filled)), ""
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			return append(parts, text), unlessEOF(err)
		case xml.CharData:
			text += string(token)
			continue
		case xml.StartElement:
			parts = append(parts, text, "element "+token.Name.Local)
			for _, attribute := range token.Attr {
				parts = append(parts, attribute.Name.Local, attribute.Value)
			}
		default:
			parts = append(parts, text, fmt.Sprintf("%T", token))
		}
		text = ""
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// mark is a value that needs no escape anywhere.
const mark = "MARK"

// requireShape wants a value to be refused, or to be read back wherever mark would be.
func requireShape(t rapid.TB, parsed *Template, read reader, value string) (filled bool) {
	plain, err := parsed.Fill(constant{Text: mark})
	want, readErr := read(plain)
	if err != nil || readErr != nil {
		t.Fatalf("%s: %v, %v", plain, err, readErr)
	}
	for i := range want {
		want[i] = strings.ReplaceAll(want[i], mark, value)
	}
	text, err := parsed.Fill(constant{Text: value})
	if err != nil {
		return false
	}
	if got, err := read(text); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%q is read as\n%q, %v, not as\n%q", text, got, err, want)
	}
	return true
}

var shapes = []struct {
	place Place
	text  string
	read  reader
}{
	{InURL, "https://h/a/{guid}/.{guid}/b?a={guid}&b=1", readURL},
	{InURL, "https://h?a={caller}&b=x{guid}", readURL},
	{InHeader, "{guid}", readHeader},
	{InHeader, `kind; a="{guid}"; b="x{guid}"`, readParameters},
	{InBody, `{"a\\":"{guid}","b":[{guid},{"c":"\"{caller}"}]}`, readJSON},
	{InBody, `<?xml version="1.0"?><a b="'>{guid}" c='{guid}'><!-- <" --><d>{guid}</d>{caller}</a>`, readXML},
	{InBody, `<a><![CDATA[]{guid}]]>{guid}</a>`, readXML},
	{InBody, "a={guid}&b=x{caller}", readForm},
}

var pieces = []string{
	"a", "é", "1", "-", "e5", "true", "null", ".", "..", "/", `\`, "?", "#", "&", "=", ";", "+", "%", "%2e", "@", ":", " ", "\t", "\r", "\n", "\x00", "\xff",
	"\u2028", "\uFFFE", `"`, "'", ",", "{", "}", "[", "]", "<", ">", "]]>", "-->", "&amp;", "</a>", "{guid}",
}

func TestNoValueChangesAShape(t *testing.T) {
	for _, shape := range shapes {
		parsed, filled := mustParse(t, shape.text, shape.place), 0
		if err := parsed.Check(); err != nil {
			t.Fatalf("%s: %v", shape.text, err)
		}
		rapid.Check(t, func(t *rapid.T) {
			for range 10 {
				if requireShape(t, parsed, shape.read, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "value"), "")) {
					filled++
				}
			}
		})
		if filled < 200 {
			t.Errorf("%s took only %d values of 1000", shape.text, filled)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, piece := range pieces {
		f.Add(piece)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, shape := range shapes {
			requireShape(t, mustParse(t, shape.text, shape.place), shape.read, value)
		}
	})
}

// FuzzTemplates holds any JSON or XML that Check takes to its shape.
func FuzzTemplates(f *testing.F) {
	for _, shape := range shapes {
		f.Add(shape.text, `"]]>&`)
	}
	readers := map[field.Format]reader{field.JSON: readJSON, field.XML: readXML}
	f.Fuzz(func(t *testing.T, text, value string) {
		if literal, err := Parse(Literal(text), InText); err != nil || literal.Sample() != text {
			t.Fatalf("as a literal it gives %q, %v", literal.Sample(), err)
		}
		for _, place := range []Place{InGUID, InURL, InHeader} {
			if parsed, err := Parse(text, place); err == nil {
				_, _ = parsed.Fill(constant{Text: value}) // it must only not panic
			}
		}
		parsed, err := Parse(text, InBody)
		read := readers[parsed.Format()]
		// Outside quotes, a value and its neighbours make one number. XML reads the template's own CR LF as one.
		if err != nil || read == nil || parsed.Check() != nil || parsed.recheck == jsonShape || strings.ContainsAny(text, "\rMK") {
			return
		}
		plain, _ := parsed.Fill(constant{Text: mark}) // which is never refused
		if _, err := read(plain); err == nil {
			requireShape(t, &parsed, read, value)
		}
	})
}
