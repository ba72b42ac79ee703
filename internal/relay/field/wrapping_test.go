package field

import (
	"bytes"
	"testing"

	"github.com/waybill/waybill/internal/lib/xmlcheck"
)

func TestAPartKeepsTheNamespacesThatItUses(t *testing.T) {
	for body, want := range map[string]string{
		`<r xmlns:b="u" xmlns:c="v"><b:a/></r>`:                    `<b:a xmlns:b="u"/>`,
		`<r xmlns="u&amp;"><a id="1">x</a></r>`:                    `<a xmlns="u&amp;" id="1">x</a>`,
		`<r xmlns:b="u" xmlns="w"><b:a xmlns:b="v" xmlns=""/></r>`: `<b:a xmlns:b="v" xmlns=""/>`,
		`<r xmlns:t="u"><x xmlns:t="no"/><a type="t:Sum"/></r>`:    `<a xmlns:t="u" type="t:Sum"/>`,
	} {
		if got, err := paths(t, "a")[0].Part([]byte(body)); err != nil || string(got) != want {
			t.Errorf("%s gives %s, %v", body, got, err)
		}
	}
}

func TestBelow(t *testing.T) {
	for want, pair := range map[string][2]string{
		"code": {"Body.result.code", "Body.found.result"}, "head.@id": {"result.head.@id", "result"}, "": {"myresult.code", "result"},
	} {
		if both := paths(t, pair[:]...); both[0].Below(both[1]).String() != want {
			t.Errorf("%q gives %q", pair, both[0].Below(both[1]))
		}
	}
}

func FuzzThePartOfAWrappedDocumentIsWellFormed(f *testing.F) {
	f.Add([]byte("<r xmlns:b='u'><b:a b:n='\xfc'/></r>"), "text/xml; charset=latin1")
	f.Add([]byte("--b\r\n\r\n<r xmlns='u'><a/></r>\r\n--b--"), "multipart/related; boundary=b")
	f.Add([]byte(inUTF16("<r><a>é</a></r>")), "")
	path := paths(f, "a")[0]
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		text := Document(body, contentType)
		part, err := path.Part(text)
		// What XML 1.1 allows rests on a declaration, which a part has not.
		if err != nil || FormatOf(text) != XML || bytes.Contains(text, []byte("1.1")) {
			return
		}
		if err := xmlcheck.Check(bytes.NewReader(part)); err != nil {
			t.Errorf("%q gives %q: %v", body, part, err)
		}
	})
}
