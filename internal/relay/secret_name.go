package relay

import (
	"bytes"
	"strings"
)

// This file tells whether a name stands before a value. It reads backwards and uses
// no regular expression, since a short value can occur all over a long answer.

// maxLead bounds how far before a value its name is looked for. A tag may hold several URIs.
const maxLead = 512

const blanks = " \t\r\n\f"

// Separators stand between a name and its value or the next name. The escaped ones
// are those of a document that is quoted within another.
const separators = blanks + `"'\:=<>[]{._-`

var escapedSeparators = []string{"%5b", "%5d", "%3a", "%3c", "%3d", "%3e", "%22", "&quot;", "&lt;", "&gt;", "&#34;", `\u003c`, `\u003e`}

// followsNames reports whether only separators follow the name, and part it from its parent.
func followsNames(lead []byte, parent, name string) bool {
	trimmed := trimSeparators(lead)
	rest, named := cutEnd(trimmed, name)
	return named && len(trimmed) < len(lead) && (parent == "" || endsWith(trimSeparators(rest), parent))
}

func trimSeparators(text []byte) []byte {
	for length := -1; length != len(text); {
		text = bytes.TrimRight(text, separators)
		length = len(text)
		for _, escaped := range escapedSeparators {
			text, _ = cutEnd(text, escaped)
		}
	}
	return text
}

// isInElements is followsNames for start tags with prefixes or attributes, and for CDATA.
func isInElements(lead []byte, parent, name string) bool {
	lead, _ = cutEnd(bytes.TrimRight(lead, blanks), "<![CDATA[")
	rest, own := cutStartTag(lead)
	if !endsWith(own, name) {
		return false
	}
	_, outer := cutStartTag(rest)
	return endsWith(outer, parent)
}

// cutStartTag takes a start tag off the end of text. Without one, the name is empty.
func cutStartTag(text []byte) (rest, name []byte) {
	text = bytes.TrimRight(text, blanks)
	if !endsWith(text, ">") || endsWith(text, "/>") {
		return nil, nil
	}
	start := bytes.LastIndexByte(text, '<')
	if start < 0 {
		return nil, nil
	}
	tag := text[start+1:]
	return text[:start], tag[:bytes.IndexAny(tag, blanks+"/>")]
}

func endsWith(text []byte, end string) bool {
	_, found := cutEnd(text, end)
	return found
}

// cutEnd is bytes.CutSuffix for any letter case.
func cutEnd(text []byte, end string) (rest []byte, found bool) {
	if at := len(text) - len(end); at >= 0 && strings.EqualFold(string(text[at:]), end) {
		return text[:at], true
	}
	return text, false
}
