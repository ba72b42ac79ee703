package xmlcheck

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

const (
	xmlPrefix      = "xml"
	xmlnsPrefix    = "xmlns"
	xmlNamespace   = "http://www.w3.org/XML/1998/namespace"
	xmlnsNamespace = "http://www.w3.org/2000/xmlns/"
)

// scope maps the prefixes in force to their namespaces. The default namespace
// is not kept, since well-formedness never depends on it.
type scope struct {
	namespaces map[string]string
	bindings   []binding
}

// binding remembers what a declaration hid.
type binding struct{ prefix, hidden string }

func (sc *scope) bind(prefix, namespace string) {
	if sc.namespaces == nil {
		sc.namespaces = map[string]string{}
	}
	sc.bindings = append(sc.bindings, binding{prefix, sc.namespaces[prefix]})
	sc.namespaces[prefix] = namespace
}

// unwind undoes all but the first keep declarations.
func (sc *scope) unwind(keep int) {
	for i := len(sc.bindings) - 1; i >= keep; i-- {
		if b := sc.bindings[i]; b.hidden == "" {
			delete(sc.namespaces, b.prefix)
		} else {
			sc.namespaces[b.prefix] = b.hidden
		}
	}
	sc.bindings = sc.bindings[:keep]
}

// split takes a qualified name apart. The prefix is nil if there is none.
func (s *scanner) split(name []byte) (prefix, local []byte) {
	colon := bytes.IndexByte(name, ':')
	if colon < 0 {
		return nil, name
	}
	prefix, local = name[:colon], name[colon+1:]
	if !startsName(local) || bytes.IndexByte(local, ':') >= 0 {
		s.fail(short(name) + " is not of the form name or prefix:name")
	}
	return prefix, local
}

// namespaceOf returns a prefix's namespace, or "" for no prefix.
func (s *scanner) namespaceOf(prefix []byte) string {
	switch string(prefix) {
	case "":
		return ""
	case xmlPrefix:
		return xmlNamespace
	case xmlnsPrefix:
		return xmlnsNamespace
	}
	namespace := s.scope.namespaces[string(prefix)]
	if namespace == "" && s.fault == nil {
		s.fail("prefix " + short(prefix) + " is not bound to a namespace; declare it with xmlns")
	}
	return namespace
}

// declare takes in a namespace declaration; a nil prefix is the default.
func (s *scanner) declare(prefix []byte, namespace string) {
	switch {
	case string(prefix) == xmlnsPrefix, namespace == xmlnsNamespace,
		(string(prefix) == xmlPrefix) != (namespace == xmlNamespace):
		s.fail("the prefixes xml and xmlns, and their namespaces, are reserved")
	case prefix == nil:
	case namespace == "" && !s.version11:
		s.fail("prefix " + short(prefix) + " is bound to an empty namespace")
	case len(s.scope.bindings) == MaxNamespaces:
		s.fail(fmt.Sprintf("more than %d namespace declarations are in scope", MaxNamespaces))
	default:
		s.scope.bind(string(prefix), namespace)
	}
}

// namespaceName consumes an attribute value and returns it normalised, so that
// two spellings of one namespace are equal.
func (s *scanner) namespaceName(quote byte) string {
	name := make([]byte, 0, 128)
	for s.inValue(quote) {
		b := s.peek()
		s.pos++
		switch {
		case b == '&':
			if char, entity := s.valueReference(); entity != nil {
				name = append(append(append(name, '&'), entity...), ';')
			} else {
				name = utf8.AppendRune(name, char)
			}
		case b == '\r' && s.peek() == '\n':
		case whiteSpace.has(b):
			name = append(name, ' ')
		default:
			name = append(name, b)
		}
		if len(name) > MaxNamespaceLength {
			s.fail(fmt.Sprintf("a namespace is longer than %d bytes", MaxNamespaceLength))
		}
	}
	return string(name)
}
