package template

import "strings"

// The scanners follow a text from one placeholder to the next. A parser
// would not do, since the text is no document until it has been filled in.

// quoteScanner serves JSON and headers, whose strings are alike.
type quoteScanner struct {
	outside, inside spot
	inString        bool
}

func (s *quoteScanner) after(text string) spot {
	for i := 0; i < len(text); i++ {
		switch {
		case s.inString && text[i] == '\\':
			i++
		case text[i] == '"':
			s.inString = !s.inString
		}
	}
	if s.inString {
		return s.inside
	}
	return s.outside
}

// xmlScanner has what would close the construct that is open, or "" in text.
type xmlScanner struct{ closer string }

// xmlOpeners are tried in this order.
var xmlOpeners = []struct{ opener, closer string }{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}, {"<", ">"}}

func (s *xmlScanner) after(text string) spot {
	for text != "" {
		text = text[s.step(text):]
	}
	switch s.closer {
	case "":
		return xmlText
	case `"`, "'":
		return xmlAttribute
	case "]]>":
		return xmlData
	default:
		return xmlMarkup
	}
}

// step reads the start of text, and returns how much that was.
func (s *xmlScanner) step(text string) int {
	switch closer := s.closer; {
	case closer == "":
		for _, construct := range xmlOpeners {
			if strings.HasPrefix(text, construct.opener) {
				s.closer = construct.closer
				return len(construct.opener)
			}
		}
	case closer == ">" && (text[0] == '"' || text[0] == '\''):
		s.closer = text[:1]
	case !strings.HasPrefix(text, closer):
	case closer == `"` || closer == "'":
		s.closer = ">"
	default:
		s.closer = ""
		return len(closer)
	}
	return 1
}
