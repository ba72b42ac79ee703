package ascii

import "testing"

func TestOnlyPlainCharactersPass(t *testing.T) {
	for _, c := range []struct {
		text, masked       string
		printable, visible bool
	}{
		{"", "", true, true},
		{"!a~", "!a~", true, true},
		{"a b", "a b", true, false},
		{"\x1b[0m\r\n", "?[0m??", false, false},
		{"\x1f\x7f", "??", false, false},
		{"é\xff", "??", false, false},
	} {
		if Mask(c.text) != c.masked || Printable(c.text) != c.printable || Visible(c.text) != c.visible {
			t.Errorf("%q: masked as %q, printable %t, visible %t", c.text, Mask(c.text), Printable(c.text), Visible(c.text))
		}
	}
}
