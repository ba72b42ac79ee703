// Package ascii keeps text from outside to the characters that are safe in a
// header, a database, a log and a terminal alike.
package ascii

import "strings"

// Printable reports whether text has only the characters from space to tilde.
func Printable(text string) bool { return !strings.ContainsFunc(text, unprintable) }

// Visible is Printable without the space.
func Visible(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || unprintable(r) })
}

// Mask puts a question mark in place of each character that is not printable.
func Mask(text string) string {
	return strings.Map(func(r rune) rune {
		if unprintable(r) {
			return '?'
		}
		return r
	}, text)
}

func unprintable(r rune) bool { return r < ' ' || r > '~' }
