package folder

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/filename"
)

const someID wire.MessageID = "0b9f6c1e-5d0a-4c57-9a43-6f2f0c7d8e11"

var portableNames = map[string]string{
	"März 2026.csv": "März 2026.csv", "../../etc/passwd": "passwd", `C:\out\a.csv`: "a.csv", "C:a.csv": "C_a.csv", "a.csv:stream": "a.csv_stream",
	"": "", ".": "", "..": "", ". . .": "", "a.csv. .": "a.csv", "a\x00\r\n.csv": "a.csv", "a\u200b.csv": "a_.csv", "caf\xe9": "café",
	".waybill": "_.waybill", "-rf": "_-rf", "~root": "_~root", `<>"|?*`: "______",
	"CON": "_CON", "con.txt": "_con.txt", "NUL .tar.gz": "_NUL .tar.gz", "aux.": "_aux", "COM¹": "_COM¹", "LPT9.a": "_LPT9.a", "CONIN$": "_CONIN$",
	"CONTRACT.pdf": "CONTRACT.pdf", "COM10": "COM10",
	"." + strings.Repeat("x", 250) + ".csv": "_." + strings.Repeat("x", 249) + ".csv",
}

func TestPortableNames(t *testing.T) {
	for name, want := range portableNames {
		equal(t, name, portable(name), want)
	}
}

func TestTheIDGoesBeforeTheExtension(t *testing.T) {
	for name, want := range map[string]string{
		"a.csv": "a.ID.csv", "README": "README.ID", "a.tar.gz": "a.tar.ID.gz",
		strings.Repeat("x", 251) + ".csv": strings.Repeat("x", 214) + ".ID.csv",
	} {
		equal(t, name, alternative(name, someID, 1), strings.Replace(want, "ID", string(someID), 1))
	}
	equal(t, "the third name", alternative("a.csv", someID, 2), "a."+string(someID)+".2.csv")
}

func TestNamesThatOtherSystemsTakeForOne(t *testing.T) {
	for a, b := range map[string]string{"a.csv": "A.CSV", "é": "E\u0301", "σ": "ς", "ı": "I"} {
		equal(t, a, folded(a), folded(b))
	}
	equal(t, "other letters", folded("e") == folded("é"), "false")
}

func FuzzNames(f *testing.F) {
	for name := range portableNames {
		f.Add(name)
	}
	f.Add("CON" + strings.Repeat(" ", 230) + "x.csv")
	f.Add(strings.Repeat("x", 217) + ". " + strings.Repeat("y", 36))
	f.Fuzz(func(t *testing.T, sent string) {
		best := portable(sent)
		for n := 0; best != "" && n < 3; n++ {
			name := alternative(best, someID, n)
			if len(name) > filename.MaxBytes || !utf8.ValidString(name) || !filepath.IsLocal(name) || device.MatchString(name) ||
				strings.ContainsAny(name, "/\\<>:\"|?*\x00\n") || strings.ContainsAny(name[:1], ".-~ ") || strings.ContainsAny(name[len(name)-1:], ". ") {
				t.Errorf("%q became %q", sent, name)
			}
		}
	})
}
