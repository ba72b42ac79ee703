package field

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
)

// namespaces maps prefixes to their namespaces. The default one has the empty prefix.
type namespaces map[string]string

func declaredPrefix(attr xml.Attr) (prefix string, declares bool) {
	if attr.Name.Space == "xmlns" {
		return attr.Name.Local, true
	}
	return "", attr.Name == xml.Name{Local: "xmlns"}
}

// with adds an element's declarations.
func (n namespaces) with(element xml.StartElement) namespaces {
	for _, attr := range element.Attr {
		if prefix, declares := declaredPrefix(attr); declares {
			if n == nil {
				n = namespaces{}
			}
			n[prefix] = attr.Value
		}
	}
	return n
}

// without removes the prefixes that an element declares itself.
func (n namespaces) without(element xml.StartElement) namespaces {
	for _, attr := range element.Attr {
		if prefix, declares := declaredPrefix(attr); declares {
			delete(n, prefix)
		}
	}
	return n
}

// declare writes the inherited namespaces into an element's start tag. A prefix
// counts as used wherever it stands before a colon, since values such as that
// of xsi:type hold prefixes too.
func declare(element []byte, inherited namespaces) []byte {
	var added []byte
	for _, prefix := range slices.Sorted(maps.Keys(inherited)) {
		switch name := Escape(XML, inherited[prefix]); {
		case name == "":
		case prefix == "":
			added = fmt.Appendf(added, ` xmlns="%s"`, name)
		case bytes.Contains(element, []byte(prefix+":")):
			added = fmt.Appendf(added, ` xmlns:%s="%s"`, prefix, name)
		}
	}
	if added == nil {
		return element
	}
	nameEnd := bytes.IndexAny(element, whiteSpace+"/>")
	return slices.Concat(element[:nameEnd], added, element[nameEnd:])
}
