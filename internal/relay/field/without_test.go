package field

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestWithoutCutsOnlyTheFields(t *testing.T) {
	ignored := paths(t, "t", "h.t", "l.0", "@t")
	for body, want := range map[string]string{
		`{"t":1}`:                         `{}`,
		`{"t":{"x":[1]}, "a":1}`:          `{"a":1}`,
		`{"a":1, "t":"x", "b":2}`:         `{"a":1, "b":2}`,
		`{"h":{"a":1.0,"t":2},"t":3}`:     `{"h":{"a":1.0}}`,
		`{"l":[1,2],"x":{"t":1}}`:         `{"l":[null,2],"x":{"t":1}}`,
		"\uFEFF{\"t\":1}":                 "\uFEFF{}",
		`<r t="1" a='2'><t>3</t><b/></r>`: `<r a='2'><b/></r>`,
		latin1 + "<r><t/>\xE9</r>":        latin1 + "<r>\xE9</r>",
		inUTF16("<r><h><t/></h></r>"):     inUTF16("<r><h></h></r>"),
	} {
		if got := Without([]byte(body), "", ignored); string(got) != want {
			t.Errorf("Without(%q) = %q, want %q", body, got, want)
		}
	}
}

func TestWithoutLeavesDoubtfulBodiesAsTheyAre(t *testing.T) {
	for _, body := range []string{"", "t=1", `{"t":1`, `{"u":1,"t":1,"t":2}`, `<r><t/><t/></r>`, `<r>]]<t/>></r>`, "<r><t/>\xFF</r>"} {
		if got := Without([]byte(body), "", paths(t, "u", "t")); string(got) != body {
			t.Errorf("Without(%q) = %q", body, got)
		}
	}
}

// The values are ones that a decoder would take for equal.
func TestBodiesMatchExactlyWhenOnlyIgnoredFieldsDiffer(t *testing.T) {
	for _, tc := range []struct {
		templates, values []string
	}{
		{
			[]string{`{"a":%s,"t":%s}`, `{"a":0,"a":%s,"t":%s}`, `{"a":1,"a":%s,"t":%s}`, `{"h":{"a":%s,"t":%s}}`},
			[]string{"12345678901234567", "12345678901234568", "1", "1.0", `"A"`, `"\u0041"`, "\"\xFF\"", "\"\xFE\"", `"\ud800"`, `"\ud801"`, "[]"},
		},
		{
			[]string{`<r><a>%s</a><t>%s</t></r>`, `<r a="%s" t="%s"/>`, `<r a='%s' t='%s'/>`},
			[]string{"A", "&#65;", " A", "\r\n", "\n", "&gt;", ">"},
		},
	} {
		random := rand.New(rand.NewPCG(3, 4))
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		ignored := paths(t, "t", "h.t", "@t")
		results := map[string]string{} // by what counts in the body
		sources := map[string]string{} // the reverse
		for range 1000 {
			template, kept := pick(tc.templates), pick(tc.values)
			counts := template + kept
			result := string(Without(fmt.Appendf(nil, template, kept, pick(tc.values)), "", ignored))
			if earlier, ok := results[counts]; ok && earlier != result {
				t.Fatalf("an ignored field shows: %q and %q", earlier, result)
			}
			if earlier, ok := sources[result]; ok && earlier != counts {
				t.Fatalf("%q and %q collide as %q", earlier, counts, result)
			}
			results[counts], sources[result] = result, counts
		}
	}
}

func FuzzWithout(f *testing.F) {
	for _, tc := range present {
		f.Add(tc.path, []byte(tc.body))
	}
	f.Fuzz(func(t *testing.T, dotted string, body []byte) {
		path, err := Parse(dotted)
		if err != nil {
			return
		}
		original := bytes.Clone(body)
		_, err = path.Part(body)
		result := Without(body, "", []Path{path})
		if !bytes.Equal(body, original) {
			t.Fatal("the body was changed in place")
		}
		if bytes.Equal(result, body) {
			return
		}
		if err != nil {
			t.Fatalf("cut %q although %v", body, err)
		}
		if left, err := path.Part(result); !errors.Is(err, ErrMissing) && string(left) != "null" {
			t.Fatalf("%q still holds %q, %v", result, left, err)
		}
	})
}
