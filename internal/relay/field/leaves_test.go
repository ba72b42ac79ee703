package field_test

import (
	"fmt"
	"testing"

	"github.com/waybill/waybill/internal/relay/field"
)

func leavesOf(t *testing.T, dotted, body string) []field.Leaf {
	path, err := field.Parse(dotted)
	if err != nil {
		t.Skip()
	}
	return path.Leaves(field.Document([]byte(body), field.FormType), 3)
}

func TestLeavesAreTheValuesThatACutTakesOut(t *testing.T) {
	for _, c := range []struct{ path, body, want string }{
		{"a.b", `{"a":{"b":1.50},"c":2}`, "[{a b 1.50}]"},
		{"a", `{"a":[{"b":"x","n":null,"t":true,"e":""},"y"],"c":2}`, "[{a b x} { a y}]"},
		{"a", `{"a":[[1,2],[3,4],5]}`, "[{ a 1} { a 2} { a 3}]"},
		{"a.@b", `<r><a b="&lt;">y</a></r>`, "[{a b <}]"},
		{"a", `<r><s:a xmlns:s="urn:s" s:type="T" b="x"> <c>y</c> <c>z</c></s:a><d>no</d></r>`, "[{a b x} {a c y} {a c z}]"},
		{"a", `a[0][b]=x+y&a[c]=z&d=no`, "[{a b x y} {a c z}]"},
		{"a", `{"b":1}`, "[]"},
		{"a", `{"a":1`, "[]"},
	} {
		if got := fmt.Sprint(leavesOf(t, c.path, c.body)); got != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.path, c.body, got, c.want)
		}
	}
}

func FuzzLeaves(f *testing.F) {
	f.Add("a", `{"a":[{"b":1},[2]]}`)
	f.Add("a", `<r><a b="1"><c/>2</a></r>`)
	f.Add("a.0", `a[0][b]=1`)
	f.Fuzz(func(t *testing.T, dotted, body string) {
		if got := leavesOf(t, dotted, body); len(got) > 3 {
			t.Errorf("got %v, past the limit", got)
		}
	})
}
