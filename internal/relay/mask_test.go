package relay

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzMask(f *testing.F) {
	f.Add("4111111111111111", []byte(`{"pan":4111111111111111}`))
	f.Add("737", []byte(`<cvv>737</cvv>737`))
	f.Fuzz(func(t *testing.T, value string, text []byte) {
		if value == "" || strings.ContainsAny(value, "*0") { // a mask could spell such a value anew
			return
		}
		original := bytes.Clone(text)
		masked := secret{"cvv", value}.maskIn(text)
		switch echoed := bytes.Contains(text, []byte(value)); {
		case !bytes.Equal(text, original):
			t.Fatal("the text was changed in place")
		case !echoed && !bytes.Equal(masked, text):
			t.Fatalf("a text without the value became %q", masked)
		case len(value) >= unmistakable && bytes.Contains(masked, []byte(value)):
			t.Fatalf("%q still holds the value", masked)
		}
	})
}
