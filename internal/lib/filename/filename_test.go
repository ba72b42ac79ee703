package filename

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// The ids of files are derived from these results, so none of them may change.
func TestCleanLeavesALabel(t *testing.T) {
	long := strings.Repeat("ä", 150)
	for name, want := range map[string]string{
		"März 2027.csv": "März 2027.csv", "M\xe4rz.csv": "März.csv", " a.csv\t": "a.csv", "CON": "CON", "<b>&\"';.csv": "<b>&\"';.csv",
		"../../etc/passwd": "passwd", `C:\out\..\a.csv`: "a.csv", "a/": "", "..": "", " .\x00. ": "", "": "",
		"a\r\nb\x1b[2J\u0085\u2028.csv": "ab[2J.csv", "scan\u202efdp.exe": "scanfdp.exe",
		long + ".csv": long[:250] + ".csv", long: long[:254], "a." + long: "a." + long[:252],
	} {
		if got := Clean(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("..\\a\x00\xff.part")
	f.Add(strings.Repeat("ä ", 100) + ".csv")
	f.Fuzz(func(t *testing.T, name string) {
		got := Clean(name)
		if len(got) > MaxBytes || !utf8.ValidString(got) || strings.ContainsAny(got, `/\`) || strings.ContainsFunc(got, unicode.IsControl) ||
			got == "." || got == ".." || Clean(got) != got {
			t.Errorf("got %q", got)
		}
	})
}

func TestTemporaryNames(t *testing.T) {
	for name, want := range map[string]bool{
		"a.csv.part": true, "a.csv.3fa9.partial": true, "A.CSV.FILEPART": true, "a.tmp": true, ".a.csv": true,
		"a.csv": false, "part": false, "a.part.csv": false, "a.parts": false, "": false,
	} {
		if IsTemporary(name) != want {
			t.Errorf("%q must be temporary: %t", name, want)
		}
	}
}

func TestKeysIgnoreCaseAndComposition(t *testing.T) {
	for _, name := range []string{"Übersicht-Straße.csv", "U\u0308BERSICHT-STRASSE.CSV"} {
		if got := Key(name); got != "übersicht-strasse.csv" {
			t.Errorf("%q: got %q", name, got)
		}
	}
}

func TestMediaTypesAndExtensions(t *testing.T) {
	for name, want := range map[string]string{"a.XML": "application/xml", "a.b.csv": "text/csv", "a.html": Binary, "csv": Binary} {
		if got := MediaType(name); got != want {
			t.Errorf("%q: got %s", name, got)
		}
	}
	for mediaType, want := range map[string]string{"Text/XML; charset=utf-8": ".xml", "application/problem+json": ".json", "text/html": ".bin"} {
		if got := Extension(mediaType); got != want {
			t.Errorf("%q: got %s", mediaType, got)
		}
	}
}
