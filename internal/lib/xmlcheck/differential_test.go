package xmlcheck

import (
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// oracle is encoding/xml, with the rules on roots and attributes that it lacks.
func oracle(doc string) bool {
	decoder := xml.NewDecoder(strings.NewReader(doc))
	depth, roots := 0, 0
	for {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return errors.Is(err, io.EOF) && roots == 1
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth == 1 {
				roots++
			}
			if !namesAreSound(token) {
				return false
			}
		case xml.EndElement:
			depth--
		case xml.CharData:
			if depth == 0 && strings.TrimSpace(doc[start:decoder.InputOffset()]) != "" {
				return false
			}
		case xml.Directive:
			return false
		}
	}
}

// namesAreSound relies on encoding/xml leaving an unbound prefix as the space.
func namesAreSound(element xml.StartElement) bool {
	seen := map[xml.Name]bool{}
	for _, attr := range element.Attr {
		if seen[attr.Name] || attr.Name.Space == "p" || attr.Name.Space == "q" {
			return false
		}
		seen[attr.Name] = true
	}
	return element.Name.Space != "p" && element.Name.Space != "q"
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomNode is mostly sound, with every kind of fault now and then.
func randomNode(random *rand.Rand, depth int) string {
	if depth > 0 && (depth > 3 || random.IntN(2) == 0) {
		if random.IntN(12) == 0 {
			return pick(random, "< ", "& ", "]]>", "\x02", "\xC3 ", "&#0;", "<!-- -- -->", "</a>", "<a>", "<![CDATA[", "<a b/>")
		}
		return pick(random, "text", " ", "é😀", "]", ">", "&lt;", "&#xE9;", "<!-- < -->", "<![CDATA[<]]]>", "<?pi ? ?>")
	}
	name := pick(random, "a", "a", "b-1", "b-1", "é", "é", "p:a", "q:a")
	tag := "<" + name
	for range random.IntN(3) {
		tag += pick(random, ` x="1"`, ` y='"'`, "\nz = '&amp;'", ` p:x=""`, ` q:x=""`, ` xmlns:p="u"`, ` xmlns:q="u"`, ` xmlns:q="v"`)
	}
	if random.IntN(4) == 0 {
		return tag + "/>"
	}
	tag += ">"
	for range random.IntN(4) {
		tag += randomNode(random, depth+1)
	}
	return tag + "</" + name + ">"
}

func TestAgreesWithEncodingXMLOnRandomDocuments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	verdicts := map[bool]int{}
	for range 5000 {
		doc := randomNode(random, 0)
		switch random.IntN(10) {
		case 0:
			doc += randomNode(random, 1)
		case 1:
			doc = doc[:random.IntN(len(doc))]
		}
		want := oracle(doc)
		if err := check(t, doc); (err == nil) != want {
			t.Fatalf("%q: got %v, but well-formed is %v", doc, err, want)
		}
		verdicts[want]++
	}
	if min(verdicts[true], verdicts[false]) < 1000 {
		t.Fatalf("the generator is lopsided: %v", verdicts)
	}
}

func FuzzCheck(f *testing.F) {
	for _, doc := range wellFormed {
		f.Add(doc)
	}
	for _, tc := range malformed {
		f.Add(tc.doc)
	}
	f.Fuzz(func(t *testing.T, doc string) {
		err := check(t, doc)
		if err == nil {
			if Check(strings.NewReader(doc+"x")) == nil {
				t.Fatalf("%q: text after the root passed", doc)
			}
			return
		}
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Line < 1 || syntax.Column < 1 {
			t.Fatalf("%q: %v", doc, err)
		}
	})
}
