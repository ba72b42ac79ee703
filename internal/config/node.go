package config

import (
	"path/filepath"
	"strconv"
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a value as it was written, with its place. The file, variables and flags are merged into
// one tree of these, so that they share one decoder and one set of checks.
type node struct {
	kind     kind
	origin   origin
	name     string  // its key, in a mapping
	text     string  // of a scalar, never reinterpreted: the code 0000 keeps its zeros
	quoted   bool    // the text stood in quotes
	children []*node // of a list or mapping
	fromFlag bool
}

// items reads n as a list, in which a single value needs no brackets.
func (n *node) items() []*node {
	if n.kind == null || n.kind == list {
		return n.children
	}
	return []*node{n}
}

// child returns the member of a mapping, or the item of a list by its index. If there is none, it
// returns a null that is not part of the tree.
func (n *node) child(name string) (child *node, found bool) {
	for i, c := range n.children {
		if n.kind == mapping && c.name == name || n.kind == list && strconv.Itoa(i) == name {
			return c, true
		}
	}
	return &node{name: name}, false
}

// ensureMember returns the member of that name, and adds it if it is missing. A value or a list
// where the file should have a mapping keeps its kind, for the decoder to refuse.
func (n *node) ensureMember(name string, at origin) *node {
	if n.kind == null {
		n.kind = mapping
	}
	member, found := n.child(name)
	if !found {
		member.origin = at
		n.children = append(n.children, member)
	}
	return member
}

// ensureItem returns the item at that index, and adds it and those before it if they are missing.
func (n *node) ensureItem(index int, at origin) *node {
	before := *n // a copy, since a single value without brackets becomes its own first item
	n.kind, n.children = list, before.items()
	for len(n.children) <= index {
		n.children = append(n.children, &node{origin: at})
	}
	return n.children[index]
}

// override replaces n's value, unless a flag has set it.
func (n *node) override(value *node) {
	if !n.fromFlag {
		value.name = n.name
		*n = *value
	}
}

// origin is the place where a key was given: a line of the file, a variable or a flag.
type origin struct {
	source string
	line   int
}

func (o origin) inFile() bool { return o.line > 0 }

// locate makes a path that the file gives relative to the file, not to the working directory.
func (o origin) locate(path string) string {
	if !o.inFile() || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(o.source), path)
}
