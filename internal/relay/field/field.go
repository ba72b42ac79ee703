// Package field reads single values out of JSON, XML and form bodies, and leaves
// them out of fingerprints and of what is stored.
//
// It never guesses. A body counts only if all of it parses, and a name that
// occurs twice on the way is an error: a backend might read the other one.
package field

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrMissing means that the body parses but has no such value.
	ErrMissing = errors.New("the field is missing")
	// ErrUnparsable means that the body is not one whole JSON or XML document, nor a form.
	ErrUnparsable = errors.New("the body is not well-formed JSON or XML")
	// ErrAmbiguous means that a key, element or attribute on the path is repeated.
	ErrAmbiguous = errors.New("a name on the way to the field is repeated")
	// ErrNotScalar means that the field is an object, an array or an element with children.
	ErrNotScalar = errors.New("the field is not a single value")
)

// maxSteps bounds a path, and with it the work on a body.
const maxSteps = 32

// Path names a field. Paths can be compared; the zero Path names nothing and
// is missing from every body.
type Path struct{ dotted string }

// Parse reads a dotted path. In JSON its steps are keys, or indexes into
// arrays from 0. In XML they are local names below the root element, and the
// last may be @name for an attribute. In a form, card.cvc names both card[cvc] and card.cvc.
func Parse(dotted string) (Path, error) {
	steps := strings.Split(dotted, ".")
	if len(steps) > maxSteps {
		return Path{}, fmt.Errorf("field %q has more than %d steps", dotted, maxSteps)
	}
	for i := range steps {
		steps[i] = strings.TrimSpace(steps[i])
		if steps[i] == "" || steps[i] == "@" {
			return Path{}, fmt.Errorf("field %q has an empty step; write it like header.guid, items.0.id or header.@id", dotted)
		}
	}
	return Path{strings.Join(steps, ".")}, nil
}

// String returns the dotted form.
func (p Path) String() string { return p.dotted }

// IsZero reports whether p names nothing.
func (p Path) IsZero() bool { return p.dotted == "" }

func (p Path) steps() []string { return strings.Split(p.dotted, ".") }

// Below returns the rest of p after the step that has the name of part's last:
// where p leads from inside that part. It is the zero Path if there is none.
func (p Path) Below(part Path) Path {
	name := part.dotted[strings.LastIndexByte(part.dotted, '.')+1:]
	_, rest, _ := strings.Cut("."+p.dotted, "."+name+".")
	return Path{rest}
}

// Text returns the field's value: a JSON string unquoted, a number or boolean
// as written, XML text trimmed. Null gives ErrMissing. A form is read only
// as [Document] gives it, and its value comes without escapes.
func (p Path) Text(body []byte) (string, error) {
	doc, found, err := p.locate(body)
	switch {
	case err != nil:
		return "", err
	case found.scalar:
		return found.text, nil
	case string(doc.text[found.value.start:found.value.end]) == "null":
		return "", ErrMissing
	default:
		return "", ErrNotScalar
	}
}

// Part returns the field as it was written: a JSON value, an XML element with
// its tags, or what stands between an attribute's quotes. An element also gets
// the namespace declarations that it had from its ancestors, so that it is a
// document of its own. The result is UTF-8 whatever the encoding of an XML body,
// and may share memory with body.
func (p Path) Part(body []byte) ([]byte, error) {
	doc, found, err := p.locate(body)
	if err != nil {
		return nil, err
	}
	return declare(doc.text[found.value.start:found.value.end:found.value.end], found.ofAncestors, found.own), nil
}

func (p Path) locate(body []byte) (document, match, error) {
	if form, marked := bytes.CutPrefix(body, []byte(formMark)); marked {
		return locateInForm(form, p)
	}
	doc, err := open(body)
	if err != nil {
		return document{}, match{}, err
	}
	found, err := doc.find(p)
	return doc, found, err
}

// Without returns the bytes to fingerprint when the given fields do not count:
// what [Cut] leaves.
//
// A body that cannot be parsed, or is ambiguous on one of the paths, is
// returned as it is. That cannot collide with a result of cutting, which
// always parses and is never ambiguous.
func Without(body []byte, contentType string, paths []Path) []byte {
	if rest, err := Cut(body, contentType, paths); err == nil {
		return rest
	}
	return body
}

// Cut returns body with the given fields cut out (an array element becomes null,
// so that the others keep their places) and every other byte as it was. The content
// type only tells a form. The error is ErrUnparsable or ErrAmbiguous.
func Cut(body []byte, contentType string, paths []Path) ([]byte, error) {
	if len(paths) == 0 {
		return body, nil
	}
	if parsed, isForm := declaredForm(body, contentType); isForm {
		return parsed.cut(paths)
	}
	doc, err := open(body)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		found, err := doc.find(path)
		if errors.Is(err, ErrMissing) {
			continue
		}
		if err != nil {
			return nil, err
		}
		doc = doc.cut(found)
	}
	rest, err := doc.encode()
	if err != nil {
		return nil, ErrUnparsable
	}
	// Cutting an element out of "]]<a/>>" leaves what is not XML.
	if _, err := open(rest); err != nil {
		return nil, err
	}
	return rest, nil
}
