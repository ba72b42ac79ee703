package relay

import (
	"bytes"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay/field"
)

func FuzzMask(f *testing.F) {
	f.Add("4111111111111111", []byte(`{"pan":4111111111111111,"id":41111111111111110}`))
	f.Add("737", []byte(`<cvv>737</cvv>737`))
	f.Add("737", []byte(`><>737<n:card a="b"><n:cvv><![CDATA[737]]>`))
	f.Fuzz(func(t *testing.T, value string, text []byte) {
		if value == "" || strings.Contains(value, "*") { // a mask could spell such a value anew
			return
		}
		original := bytes.Clone(text)
		secret{value: value, parent: "card", name: "cvv"}.maskIn(text, field.IsJSON(text))
		masked := secret{value: value}.maskIn(text, field.IsJSON(text))
		isNumber := strings.Trim(value, "0123456789") == ""
		switch {
		case !bytes.Equal(text, original):
			t.Fatal("the text was changed in place")
		case !bytes.Contains(text, []byte(value)) && !bytes.Equal(masked, text):
			t.Fatalf("a text without the value became %q", masked)
		case !field.IsJSON(text) && bytes.Contains(masked, []byte(value)):
			t.Fatalf("%q still holds the value", masked)
		case field.IsJSON(text) && isNumber && !bytes.Contains(text, []byte(`\u`)) && !field.IsJSON(masked):
			t.Fatalf("%q is no longer JSON", masked)
		}
	})
}
