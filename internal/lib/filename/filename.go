// Package filename makes a label of whatever a sender calls a file, and tells
// media types by their extensions.
package filename

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

const (
	// MaxBytes is the longest name that common file systems take.
	MaxBytes = 255
	// maxExtension is the longest ending that a cut keeps.
	maxExtension = 32
)

// Clean returns a name without its folders and control characters, in at most MaxBytes
// bytes of UTF-8. It is empty if nothing is left. The result is one element of a path on
// any system, but not always one that the system allows.
func Clean(name string) string {
	if !utf8.ValidString(name) {
		// Old clients send Latin-1. Read as that, two names stay two.
		name, _ = charmap.ISO8859_1.NewDecoder().String(name) // every byte is a character
	}
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Map(func(r rune) rune {
		// A change of the writing direction can make "exe.pdf" of "fdp.exe".
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return -1
		}
		return r
	}, name)
	if name = strings.TrimSpace(Cut(strings.TrimSpace(name), MaxBytes)); name == "." || name == ".." {
		return ""
	}
	return name
}

// Cut shortens a name to at most limit bytes. It keeps the extension, and cuts no character in two.
func Cut(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	extension := path.Ext(name)
	if len(extension) > min(maxExtension, limit-utf8.UTFMax) {
		extension = ""
	}
	return strings.ToValidUTF8(name[:limit-len(extension)], "") + extension
}

// temporaryEndings are those under which transfer programs write a file, before they rename it.
var temporaryEndings = []string{".part", ".partial", ".filepart", ".tmp"}

// IsTemporary reports whether a name says that its file is still being written.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains(temporaryEndings, strings.ToLower(path.Ext(name)))
}

// Key returns a name as searches compare it: without letter case, and composed, since
// macOS takes accents apart. It is a stored format.
func Key(name string) string { return norm.NFC.String(cases.Fold().String(norm.NFD.String(name))) }
