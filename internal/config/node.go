package config

import "strconv"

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

// child returns the member of a mapping, or the item of a list by its index. It returns nil if there is none.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	for i, c := range n.children {
		if n.kind == mapping && c.name == name || n.kind == list && strconv.Itoa(i) == name {
			return c
		}
	}
	return nil
}

// set puts value at path unless a flag is there, and makes the mappings on the way.
// A list on the way must have the item already.
func (n *node) set(path []string, value *node) {
	for _, name := range path {
		if n.kind == null {
			n.kind = mapping
		}
		next := n.child(name)
		if next == nil {
			if n.kind != mapping {
				return // the file has the wrong shape here, which the decoder reports
			}
			next = &node{name: name, origin: value.origin}
			n.children = append(n.children, next)
		}
		n = next
	}
	if !n.fromFlag {
		value.name = n.name
		*n = *value
	}
}

// items reads n as a list, in which a single value needs no brackets.
func (n *node) items() []*node {
	switch n.kind {
	case null:
		return nil
	case list:
		return n.children
	default:
		return []*node{n}
	}
}
