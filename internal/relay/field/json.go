package field

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// findJSON walks text, which must be valid JSON. It works on offsets, since a
// decoder would round numbers, mend strings and hide repeated keys.
func findJSON(text []byte, steps []string) (match, error) {
	found := match{value: span{start: skipSpace(text, 0)}}
	for _, step := range steps {
		var err error
		switch at := found.value.start; text[at] {
		case '{':
			found, err = findMember(text, at, step)
		case '[':
			found, err = findItem(text, at, step)
		default:
			err = ErrMissing
		}
		if err != nil {
			return match{}, err
		}
	}
	switch value := text[found.value.start:found.value.end]; value[0] {
	case '{', '[', 'n':
	case '"':
		found.text, found.scalar = unquote(value), true
	default:
		found.text, found.scalar = string(value), true
	}
	return found, nil
}

// findMember looks for key in the object that opens at text[object].
func findMember(text []byte, object int, key string) (match, error) {
	found, err := match{}, ErrMissing
	previousEnd := 0
	for at := skipSpace(text, object+1); text[at] != '}'; {
		keyEnd := skipString(text, at)
		start := skipSpace(text, skipSpace(text, keyEnd)+1)
		end := skipValue(text, start)
		next := skipSeparator(text, end)
		if unquote(text[at:keyEnd]) == key {
			if err == nil {
				return match{}, ErrAmbiguous
			}
			found, err = match{value: span{start, end}, whole: span{at, next}}, nil
			if previousEnd > 0 {
				found.whole = span{previousEnd, end} // Take the comma before it.
			}
		}
		previousEnd, at = end, next
	}
	return found, err
}

// findItem looks for an index in the array that opens at text[array].
func findItem(text []byte, array int, step string) (match, error) {
	index, err := strconv.ParseUint(step, 10, 32)
	if err != nil {
		return match{}, ErrMissing
	}
	for at := skipSpace(text, array+1); text[at] != ']'; index-- {
		item := span{at, skipValue(text, at)}
		if index == 0 {
			return match{value: item, whole: item, filler: "null"}, nil
		}
		at = skipSeparator(text, item.end)
	}
	return match{}, ErrMissing
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // The whole document was valid.
	return text
}

func skipSpace(text []byte, at int) int {
	for strings.IndexByte(whiteSpace, text[at]) >= 0 {
		at++
	}
	return at
}

func skipSeparator(text []byte, at int) int {
	if at = skipSpace(text, at); text[at] == ',' {
		return skipSpace(text, at+1)
	}
	return at
}

func skipString(text []byte, at int) int {
	for at++; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at + 1
}

// skipValue returns the end of a value that stands inside an object or array.
func skipValue(text []byte, at int) int {
	if strings.IndexByte(`"{[`, text[at]) < 0 {
		return at + bytes.IndexAny(text[at:], ",]}"+whiteSpace)
	}
	for depth := 0; ; {
		switch text[at] {
		case '"':
			at = skipString(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if at++; depth == 0 {
			return at
		}
	}
}
