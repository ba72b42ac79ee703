package xmlcheck

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func declared(encoding, rest string) string {
	return `<?xml version="1.0" encoding="` + encoding + `"?>` + rest
}

// check runs Check on the whole document and byte by byte, which must agree.
func check(t *testing.T, doc string) error {
	t.Helper()
	whole := Check(strings.NewReader(doc))
	if trickled := Check(iotest.OneByteReader(strings.NewReader(doc))); fmt.Sprint(whole) != fmt.Sprint(trickled) {
		t.Fatalf("%.200q: whole gives %v, byte by byte gives %v", doc, whole, trickled)
	}
	return whole
}

var wellFormed = map[string]string{
	"bare root":                 `<a/>`,
	"full declaration":          `<?xml version = '1.0' encoding='utf-8' standalone='yes' ?><a></a >`,
	"XML 1.1":                   `<?xml version="1.1"?><a xmlns:p="u"><b xmlns:p="">&#1;</b><p:c/></a>`,
	"things around the root":    "\r\n<!-- c --><?xml-stylesheet href='x'?>\n<a/><!----><?p?>\r\n",
	"CDATA and brackets":        `<a><![CDATA[<&]] ]]]>]] > ]</a>`,
	"references":                `<a b="&lt;&#x41;'>">&amp;&#0000065;&#x10FFFF;</a>`,
	"undeclared entity in text": `<a>&nbsp;</a>`,
	"entity with a DOCTYPE":     `<!DOCTYPE a SYSTEM "a.dtd"><a b="&e;"/>`,
	"public id":                 `<!DOCTYPE a PUBLIC "-//A's//EN" 'a.dtd'><a/>`,
	"internal subset":           `<!DOCTYPE a [<!ENTITY e "]><b>"><!-- it's --> %p; <?p ]>?><!ELEMENT a ANY>]><a>&e;</a>`,
	"entity that loops":         `<!DOCTYPE a [<!ENTITY e "&e;&e;">]><a>&e;</a>`,
	"prefix declared after use": `<p:a p:b="" xmlns:p="u" xml:lang="de"/>`,
	"same local name":           `<a xmlns="u" xmlns:p="u" xmlns:q="v" b="" p:b="" q:b="" p=""/>`,
	"prefix bound again":        `<a xmlns:p="u" xmlns:q="v"><b xmlns:p="v"/><c p:x="" q:x=""/></a>`,
	"names beyond ASCII":        `<größe·1 名前="😀"></größe·1>`,
	"UTF-8 mark":                "\uFEFF" + declared("UTF-8", `<a>é</a>`),
	"mark beats declaration":    "\uFEFF" + declared("US-ASCII", `<a>é</a>`),
	"UTF-16 little endian":      inUTF16("\uFEFF"+declared("UTF-16", "<a>😀\uFFFD</a>"), false),
	"UTF-16 big endian":         inUTF16("\uFEFF"+declared("UTF-8", "<a>😀</a>"), true),
	"UTF-16 without a mark":     inUTF16("\n<a/>", false),
	"UTF-16 only in name":       declared("utf-16", `<a>é</a>`),
	"latin1":                    declared("latin1", "<\xE9>\xFF</\xE9>"),
	"ISO-8859-1":                declared("iso-8859-1", "<a>\x81</a>"),
	"Windows-1252":              declared("Windows-1252", "<a>\x80</a>"),
	"cp1252":                    declared("Cp1252", "<a>\x80</a>"),
	"Shift JIS":                 declared("Shift_JIS", "<a>\x83\x5C</a>"),
}

var malformed = map[string]struct{ doc, cause string }{
	"nothing":                  {"", "empty"},
	"white space":              {" \n", "empty"},
	"only a mark":              {"\uFEFF", "empty"},
	"plain text":               {"hello", "text before the root"},
	"truncated":                {"<a><b>x", `ends inside element "b"`},
	"truncated tag":            {"<a b", "ends early"},
	"truncated comment":        {"<a/><!-- x -", "ends inside a comment"},
	"crossed tags":             {"<a><b></a></b>", "does not match"},
	"second root":              {"<a/><b/>", "second root"},
	"text after the root":      {"<a/>x", "text after the root"},
	"repeated attribute":       {`<a b="" c="" b=""/>`, `"b" is repeated`},
	"repeated declaration":     {`<a xmlns:p="u" xmlns:p="v"/>`, "repeated"},
	"repeated expanded name":   {`<a xmlns:p="u" xmlns:q="&#117;" p:b="" q:b=""/>`, "repeated"},
	"namespaces equal but EOL": {"<a xmlns:p='u v' xmlns:q='u\r\nv' p:b='' q:b=''/>", "repeated"},
	"unbound element prefix":   {`<p:a/>`, "not bound"},
	"unbound attribute prefix": {`<a p:b=""/>`, "not bound"},
	"prefix out of scope":      {`<a><b xmlns:p="u"/><p:c/></a>`, "not bound"},
	"undeclared prefix in 1.1": {`<?xml version="1.1"?><a xmlns:p="u"><p:b xmlns:p=""/></a>`, "not bound"},
	"empty namespace in 1.0":   {`<a xmlns:p=""/>`, "empty namespace"},
	"xml bound elsewhere":      {`<a xmlns:xml="u"/>`, "reserved"},
	"xmlns as element prefix":  {`<xmlns:a/>`, "prefix xmlns"},
	"two colons":               {`<a:b:c xmlns:a="u"/>`, "prefix:name"},
	"digit first":              {`<1a/>`, "element's name"},
	"attributes run together":  {`<a b=""c=""/>`, "white space"},
	"value without quotes":     {`<a b=c/>`, "quotes"},
	"angle in a value":         {`<a b="<"/>`, "< in an attribute"},
	"entity in a value":        {`<a b="&nbsp;"/>`, "not declared"},
	"bare ampersand":           {`<a>a & b</a>`, "&amp;"},
	"CDATA end in text":        {`<a>]]]></a>`, "]]>"},
	"dashes in a comment":      {`<a><!-- -- --></a>`, "comment"},
	"control character":        {"<a>\x01</a>", "U+0001"},
	"NUL after the root":       {"<a/>\x00", "U+0000"},
	"noncharacter":             {"<a><![CDATA[\uFFFE]]></a>", "U+FFFE"},
	"control reference in 1.0": {`<a>&#1;</a>`, "not allowed"},
	"surrogate reference":      {`<a>&#xD800;</a>`, "not allowed"},
	"overflowing reference":    {`<a>&#x100000041;</a>`, "not allowed"},
	"latin1 as UTF-8":          {"<a>\xE9</a>", "not valid"},
	"half a character":         {"<a/>\xE2\x82", "not valid"},
	"high byte in ASCII":       {declared("US-ASCII", "<a>é</a>"), "not valid"},
	"lone surrogate":           {inUTF16("<a>", false) + "\x00\xD8" + inUTF16("x</a>", false), "not valid"},
	"odd UTF-16":               {inUTF16("<a/>", false) + " ", "not valid"},
	"unknown encoding":         {declared("klingon", "<a/>"), "not supported"},
	"late declaration":         {` <?xml version="1.0"?><a/>`, "nothing may come before"},
	"version 2":                {`<?xml version="2.0"?><a/>`, "declaration is malformed"},
	"DOCTYPE after the root":   {`<a/><!DOCTYPE a>`, "after the root"},
	"text in the subset":       {`<!DOCTYPE a [x]><a/>`, "DOCTYPE"},
}

func TestAcceptsWellFormedDocuments(t *testing.T) {
	for name, doc := range wellFormed {
		if err := check(t, doc); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRefusesMalformedDocumentsWithTheCause(t *testing.T) {
	for name, tc := range malformed {
		err := check(t, tc.doc)
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || !strings.Contains(syntax.Cause, tc.cause) {
			t.Errorf("%s: got %v, want a syntax error with %q", name, err, tc.cause)
		}
	}
}

func TestPositionCountsLinesAndCharacters(t *testing.T) {
	doc := "<a>" + strings.Repeat("line\r\n", 20_000) + strings.Repeat("é", 40_000) + "\x01</a>"
	if err := check(t, doc); !strings.HasPrefix(fmt.Sprint(err), "line 20001, column 40001:") {
		t.Fatal(err)
	}
}

func TestErrorQuotesOnlyAShortName(t *testing.T) {
	err := check(t, "<"+strings.Repeat("n", 900)+` k="secret">secret</b>`)
	if err == nil || len(err.Error()) > 120 || strings.Contains(err.Error(), "secret") {
		t.Fatal(err)
	}
}

func TestLimitsAreExact(t *testing.T) {
	numbered := func(format string, n int) string {
		var out strings.Builder
		for i := range n {
			fmt.Fprintf(&out, format, i)
		}
		return out.String()
	}
	for name, tc := range map[string]struct {
		limit int
		doc   func(n int) string
	}{
		"depth":      {MaxDepth, func(n int) string { return strings.Repeat("<a>", n) + strings.Repeat("</a>", n) }},
		"name":       {MaxNameLength, func(n int) string { return "<" + strings.Repeat("a", n) + "/>" }},
		"attributes": {MaxAttributes, func(n int) string { return "<a" + numbered(` a%d=""`, n) + "/>" }},
		"namespace":  {MaxNamespaceLength, func(n int) string { return `<a xmlns:p="` + strings.Repeat("u", n) + `"/>` }},
		"scope": {MaxNamespaces, func(n int) string {
			return `<a xmlns:p="u"><b` + numbered(` xmlns:p%d="u"`, n-1) + "/></a>"
		}},
	} {
		if err := check(t, tc.doc(tc.limit)); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		if err := check(t, tc.doc(tc.limit+1)); err == nil || !strings.Contains(err.Error(), fmt.Sprint("than ", tc.limit)) {
			t.Errorf("%s past the limit: %v", name, err)
		}
	}
}

func TestConstructsMayStraddleTheWindow(t *testing.T) {
	const tail = `<größe p:b="&amp;" xmlns:p="u"><![CDATA[😀]]><!--c--><?p x?></größe>`
	for shift := range len(tail) + 10 {
		lead := "<a>" + strings.Repeat("x", windowSize-shift)
		if err := Check(strings.NewReader(lead + tail + "</a>")); err != nil {
			t.Errorf("shift %d: %v", shift, err)
		}
		if Check(strings.NewReader(lead+"]]></a>")) == nil {
			t.Errorf("shift %d: ]]> passed", shift)
		}
	}
}

func TestReadersErrorIsNotASyntaxError(t *testing.T) {
	long := "<a>" + strings.Repeat("x", 2*headSize)
	for _, sent := range []string{"", "<a", "<a/>", long, long + "<![CD", long + "\xC3", long + "</a>", inUTF16(long, true)} {
		err := Check(io.MultiReader(strings.NewReader(sent), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes: %v", len(sent), err)
		}
	}
}

func TestMemoryDoesNotGrowWithANode(t *testing.T) {
	filler := strings.Repeat("0", 8<<20)
	for _, around := range [][2]string{
		{"<a>", "</a>"}, {`<a b="`, `"/>`}, {"<a><!--", "--></a>"}, {"<a><![CDATA[", "]]></a>"},
		{"<?p ", "?><a/>"}, {`<!DOCTYPE a [<!ENTITY e "`, `">]><a/>`},
	} {
		doc := strings.NewReader(around[0] + filler + around[1])
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Check(doc)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > 1<<20 {
			t.Errorf("%s: allocated %d bytes, error %v", around[0], allocated, err)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, item := range map[string]string{
		"text":   "UEsDBBQAAAAIAHN0cmVhbWluZyBiYXNlNjQgcGF5bG9hZCBvZiBhbiBhdHRhY2htZW50Li4u\n",
		"markup": `  <p:item id="12345" unit="kg"><name>Käse &amp; Brot</name></p:item>` + "\n",
	} {
		doc := `<a xmlns:p="urn:p">` + strings.Repeat(item, 100_000) + "</a>"
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(doc)))
			for b.Loop() {
				if err := Check(strings.NewReader(doc)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
