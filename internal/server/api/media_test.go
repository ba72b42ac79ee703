package api

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/server/problem"
)

func acceptsXML(lines ...string) bool {
	c := call{request: &http.Request{Header: http.Header{"Accept": lines}}}
	return c.accepts(typeXML)
}

func TestAccept(t *testing.T) {
	for accept, want := range map[string]bool{
		"": true, " ": true, "*/*": true, "Application/*": true, "application/xml ; charset=x": true, "application/xml;q=junk": true,
		"text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2": true, // Java's default
		"application/*;q=0, application/xml":                   true,
		"application/xml; Q=0.000, */*":                        false,
		"application/xml+zip":                                  false, "text/xml": false, "application": false, ",": false,
	} {
		if got := acceptsXML(accept); got != want {
			t.Errorf("%q: got %t", accept, got)
		}
	}
}

func TestTheMostSpecificRangeDecidesInAnyOrderAndSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 2000 {
		items, want := []string{"text/html", "image/*;q=0"}, false
		for _, name := range []string{"*/*", "application/*", "application/xml"} {
			if random.IntN(2) == 0 {
				continue
			}
			weight := pick(";q=0", " ; Q=0.0", ";level=1;q=0")
			if want = random.IntN(2) == 0; want {
				weight = pick("", ";q=1", "; q=0.001", ";charset=q")
			}
			items = append(items, pick(name, strings.ToUpper(name), "\t"+name)+weight)
		}
		random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		if acceptsXML(items...) != want || acceptsXML(strings.Join(items, pick(",", " , "))) != want {
			t.Fatalf("%q: want %t", items, want)
		}
	}
}

func TestBareMediaType(t *testing.T) {
	for sent, want := range map[string]string{
		" Application/XML ;charset=": "application/xml", "application/ld+json": "application/ld+json",
		"": "", "xml": "", "text/*": "", "a/b/c": "", "a/b, c/d": "", "a/b\r\nc: d": "", "a/ü": "",
	} {
		if got, _ := mimepart.SplitType(sent); got != want {
			t.Errorf("%q: got %q, want %q", sent, got, want)
		}
	}
}

func TestMetadataComesBackAsItWasSent(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	alphabet := []rune("aZ0 \t\r\n\"\\/<&'ü\u2028\ufeff😀")
	text := func() string {
		runes := make([]rune, random.IntN(8))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 500 {
		want := map[string]string{}
		for range 1 + random.IntN(4) {
			want[text()] = text()
		}
		sent, _ := json.MarshalIndent(want, "", "\t")
		got, err := parseMetadata([]*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding}[random.IntN(2)].EncodeToString(sent))
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("%s: got %q, %v", sent, got, err)
		}
		var back map[string]string
		served, err := base64.StdEncoding.Strict().DecodeString(formatMetadata(got))
		if err != nil || json.Unmarshal(served, &back) != nil || !maps.Equal(back, want) {
			t.Fatalf("%s: served as %s, %v", sent, served, err)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		document := []byte(`{"a":"b","c":"\u00fc","d":""}`)
		document[random.IntN(len(document))] = "{}[]\",:\\1d\x00\xff"[random.IntN(12)]
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		got, err := parseMetadata(base64.StdEncoding.EncodeToString(document))
		if err != nil {
			if p := problem.From(err); p.Status != http.StatusBadRequest {
				t.Errorf("%q: got %d %v", document, p.Status, p)
			}
			return
		}
		if again, err := parseMetadata(formatMetadata(got)); err != nil || !maps.Equal(again, got) {
			t.Errorf("%q: read as %q, and then as %q, %v", document, got, again, err)
		}
	})
}
