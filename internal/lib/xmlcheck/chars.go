package xmlcheck

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// byteSet is a set of bytes, as a table for the scanner's inner loops.
type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

func allBut(members string) *byteSet {
	set := setOf(members)
	for i := range set {
		set[i] = !set[i]
	}
	return set
}

func (s *byteSet) has(b byte) bool { return s[b] }

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

var (
	whiteSpace     = setOf(" \t\r\n")
	opensDocument  = setOf("< \t\r\n")
	asciiName      = setOf(alphanumerics + "_:.-")
	plainText      = allBut("<&]")
	plainValue     = allBut(`<&"'`)
	plainDTDMarkup = allBut(`<>"'`)
)

// isChar is the production Char of XML 1.0.
func isChar(r rune) bool {
	if r < ' ' {
		return r == '\t' || r == '\n' || r == '\r'
	}
	return r <= 0xD7FF || 0xE000 <= r && r <= 0xFFFD || 0x10000 <= r && r <= unicode.MaxRune
}

// legalPrefix returns how many bytes at the start of p are whole, legal characters.
func legalPrefix(p []byte) int {
	const spaces, highBits = 0x2020202020202020, 0x8080808080808080
	n := 0
	for n < len(p) {
		if len(p)-n >= 8 {
			// Eight at a time while all are from 0x20 to 0x7F.
			if word := binary.LittleEndian.Uint64(p[n:]); (word|(word-spaces))&highBits == 0 {
				n += 8
				continue
			}
		}
		r, size := utf8.DecodeRune(p[n:])
		if !isChar(r) || r == utf8.RuneError && size == 1 {
			break
		}
		n += size
	}
	return n
}

// wideNameStart is the production NameStartChar beyond ASCII.
var wideNameStart = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0xC0, Hi: 0xD6, Stride: 1},
		{Lo: 0xD8, Hi: 0xF6, Stride: 1},
		{Lo: 0xF8, Hi: 0x2FF, Stride: 1},
		{Lo: 0x370, Hi: 0x37D, Stride: 1},
		{Lo: 0x37F, Hi: 0x1FFF, Stride: 1},
		{Lo: 0x200C, Hi: 0x200D, Stride: 1},
		{Lo: 0x2070, Hi: 0x218F, Stride: 1},
		{Lo: 0x2C00, Hi: 0x2FEF, Stride: 1},
		{Lo: 0x3001, Hi: 0xD7FF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFDCF, Stride: 1},
		{Lo: 0xFDF0, Hi: 0xFFFD, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0x10000, Hi: 0xEFFFF, Stride: 1}},
}

// startsName reports whether p begins with a character that may begin a prefix
// or a local name.
func startsName(p []byte) bool {
	if len(p) == 0 {
		return false
	}
	if b := p[0]; b < utf8.RuneSelf {
		return b >= 'A' && asciiName.has(b)
	}
	r, _ := utf8.DecodeRune(p)
	return unicode.Is(wideNameStart, r)
}

// isWideNameChar is the production NameChar beyond ASCII.
func isWideNameChar(r rune) bool {
	return unicode.Is(wideNameStart, r) || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}
