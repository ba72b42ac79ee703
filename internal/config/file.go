package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/waybill/waybill/internal/lib/plaintext"
)

const (
	maxFileSize = MiB
	maxExpanded = 8 * MiB // with every alias written out, counting nodeCost for each value
	nodeCost    = 64
	maxDepth    = 32
)

// readFile returns the file's tree, or nil after reporting why there is none.
func readFile(path string, r *report) *node {
	text, err := readText(path, "the configuration", maxFileSize)
	if err != nil {
		r.refuseAt(origin{source: path}, "", "%v", err)
		return nil
	}
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			r.refuseAt(origin{path, i + 1}, "", "this is not UTF-8 text: save the file as UTF-8")
			return nil
		}
	}

	root := &node{origin: origin{source: path}}
	conv := converter{report: r, path: path, budget: int(maxExpanded)}
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			line, message := explainSyntax(err, lines)
			r.refuseAt(origin{path, line}, "", "%s", message)
			return nil
		}
		// An empty document is passed over, so that "---" may also end the file.
		switch next := conv.convert("", doc.Content[0], 0); {
		case conv.exhausted():
			r.refuseAt(origin{source: path}, "", "nested deeper than %d levels, or larger than %s with its aliases written out", maxDepth, maxExpanded)
			return nil
		case next.kind == null:
		case root.kind != null:
			r.refuseAt(next.origin, "", `a second document starts here: remove the "---"`)
			return nil
		default:
			root = next
		}
	}
}

// readText reads a file of bounded size. A byte order mark is dropped, and UTF-16 becomes UTF-8.
func readText(path, what string, limit Size) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(what, err)
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, limit.Bytes()+1))
	if err != nil {
		return nil, cannotRead(what, err)
	}
	if Size(len(raw)) > limit {
		return nil, fmt.Errorf("the file is larger than %s", limit)
	}
	return plaintext.Decode(raw), nil
}

func cannotRead(what string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the report names the file already
	}
	return fmt.Errorf("cannot read %s: %w", what, err)
}

// converter turns YAML into nodes. It writes out aliases and merge keys, within a budget.
// The YAML library does that only as it decodes, which loses the lines of keys, and it looks for
// a repeated key by comparing every pair, which is too slow for a file of maxFileSize.
type converter struct {
	*report
	path   string
	budget int
}

func (c *converter) exhausted() bool { return c.budget < 0 }

func (c *converter) convert(key string, y *yaml.Node, depth int) *node {
	n := &node{origin: origin{c.path, y.Line}}
	c.budget -= nodeCost + len(key) + len(y.Value)
	if depth > maxDepth { // also ends an alias that contains itself
		c.budget = -1
	}
	if c.exhausted() {
		return n
	}
	if y.Style&yaml.TaggedStyle != 0 && y.Tag != "!!str" {
		c.refuseAt(n.origin, key, `YAML tags are not supported: put quotes around a value that starts with "!"`)
		return n
	}
	switch y.Kind {
	case yaml.AliasNode:
		return c.convert(key, y.Alias, depth+1)
	case yaml.SequenceNode:
		n.kind = list
		for i, item := range y.Content {
			n.children = append(n.children, c.convert(itemKey(key, i), item, depth+1))
		}
	case yaml.MappingNode:
		n.kind = mapping
		n.children = c.members(key, y, depth)
	default:
		if y.ShortTag() != "!!null" {
			n.kind, n.text, n.quoted = scalar, y.Value, y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
		}
	}
	return n
}

// members converts a mapping. Its own keys beat those that "<<" brings in, wherever they stand.
func (c *converter) members(parent string, y *yaml.Node, depth int) []*node {
	var members, merged []*node
	lineOf := map[string]int{}
	for i := 0; i+1 < len(y.Content) && !c.exhausted(); i += 2 {
		name, value := y.Content[i], y.Content[i+1]
		at, key := origin{c.path, name.Line}, childKey(parent, name.Value)
		if name.Kind != yaml.ScalarNode {
			c.refuseAt(at, parent, "a key must be a plain name")
			continue
		}
		if first, ok := lineOf[name.Value]; ok {
			c.refuseAt(at, key, "given twice; the first is on line %d", first)
			continue
		}
		lineOf[name.Value] = name.Line
		if name.ShortTag() == "!!merge" {
			merged = c.mergedMembers(parent, c.convert(parent, value, depth+1))
			continue
		}
		member := c.convert(key, value, depth+1)
		member.name, member.origin = name.Value, at
		members = append(members, member)
	}
	for _, member := range merged {
		if _, ok := lineOf[member.name]; !ok {
			lineOf[member.name] = member.origin.line
			members = append(members, member)
		}
	}
	return members
}

// mergedMembers returns what "<<" brings in, from one mapping or a list of them.
func (c *converter) mergedMembers(key string, value *node) []*node {
	var members []*node
	for _, source := range value.items() {
		if source.kind == mapping {
			members = append(members, source.children...)
		} else if !c.exhausted() {
			c.refuseAt(source.origin, key, `"<<" takes an alias of keys and values`)
		}
	}
	return members
}
