package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	variablePrefix = "WAYBILL_"
	fileVariable   = "WAYBILL_CONFIG"
)

var (
	// notSettings belong to the client commands and the tests.
	notSettings = regexp.MustCompile(`^WAYBILL_(CONFIG|URL|TOKEN|TOKEN_FILE|CA_FILE|CERT_FILE|KEY_FILE|TEST_.*)$`)
	// serviceLinks are what Kubernetes sets in every pod beside a service whose name starts with "waybill".
	serviceLinks = regexp.MustCompile(`^\w+(_SERVICE_(HOST|PORT\w*)=|_PORT=(tcp|udp|sctp)://|_PORT_\d+_(TCP|UDP|SCTP)\w*=)`)
	// indexSyntax is 0 to 99, which bounds the items that one variable can add to a list.
	indexSyntax = regexp.MustCompile(`^[1-9]?[0-9]$`)
)

func parseEnviron(environ []string) map[string]string {
	env := map[string]string{}
	for _, entry := range environ {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	return env
}

// applyVariables lays WAYBILL_* variables over the tree. One that names no key is refused, unless
// the file refers to it: a misspelt WAYBILL_DATABASE_URL must not start a hub on SQLite.
//
// A library such as caarlos0/env looks up one fixed name for each field. That finds neither a
// misspelt variable nor one that holds a target's name, such as WAYBILL_RELAY_TARGETS_BANK_URL.
func applyVariables(root *node, env map[string]string, references []string, r *report) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		rest, ours := strings.CutPrefix(name, variablePrefix)
		text, at := env[name], origin{source: name}
		if !ours || strings.TrimSpace(text) == "" || notSettings.MatchString(name) {
			continue
		}
		if path, ok := pathOf(rest, configType, root); ok {
			setVariable(root, path, text, at)
		} else if !slices.Contains(references, "${"+name+"}") && !serviceLinks.MatchString(name+"="+text) {
			r.refuseAt(at, "", "unknown variable; the nearest known one is %s", nearest(name, knownVariables()))
		}
	}
}

func setVariable(root *node, path []setting, text string, at origin) {
	n, t := root, configType
	for _, step := range path {
		if t.Kind() == reflect.Slice {
			index, _ := strconv.Atoi(step.name) // it has passed indexSyntax
			n = n.ensureItem(index, at)
		} else {
			n = n.ensureMember(step.name, at)
		}
		t = step.Type
	}
	n.override(textNode(text, path[len(path)-1], at))
}

// nextURL is a comma between two URLs.
var nextURL = regexp.MustCompile(`(?i),\s*(https?://)`)

// textNode holds the text of a variable or a default. Commas part a list's items.
func textNode(text string, key setting, at origin) *node {
	separator, single := ",", hasOption(key.Tag, "single")
	if key.Type.Kind() != reflect.Slice || single && !nextURL.MatchString(text) {
		return &node{kind: scalar, text: text, origin: at}
	}
	if single {
		separator = "\x00" // which no variable can hold
		text = nextURL.ReplaceAllString(text, separator+"$1")
	}
	n := &node{kind: list, origin: at}
	for item := range strings.SplitSeq(text, separator) {
		n.children = append(n.children, &node{kind: scalar, text: item, origin: at})
	}
	return n
}

// pathOf finds the key that a name such as DATABASE_URL spells below type t, where n is what has
// been given so far. "_" both parts keys and stands within them, so each way to split the name is tried.
func pathOf(name string, t reflect.Type, n *node) ([]setting, bool) {
	if isLeaf(t) {
		return nil, name == ""
	}
	for _, next := range candidates(name, t, n) {
		if rest, ok := strings.CutPrefix(name+"_", variableName(next.name)+"_"); ok {
			child, _ := n.child(next.name)
			if path, ok := pathOf(strings.TrimSuffix(rest, "_"), next.Type, child); ok {
				return append([]setting{next}, path...), true
			}
		}
	}
	return nil, false
}

// candidates lists the keys below t that name could start with.
func candidates(name string, t reflect.Type, n *node) []setting {
	var found []setting
	add := func(name string) { found = append(found, setting{name, reflect.StructField{Type: t.Elem()}}) }
	switch word, _, _ := strings.Cut(name, "_"); {
	case t.Kind() == reflect.Pointer:
		return settingsOf(t.Elem())
	case t.Kind() == reflect.Struct:
		return settingsOf(t)
	case t == reflect.TypeFor[Match](): // its rules have no stable position
	case t.Kind() == reflect.Slice && indexSyntax.MatchString(word):
		add(word)
	case t.Kind() == reflect.Map:
		// The entries that exist come first, so that CORE_BANK_URL finds "core-bank".
		// Any other entry's name is a single word.
		for _, entry := range n.children {
			add(entry.name)
		}
		if word != "" {
			add(strings.ToLower(word))
		}
	}
	return found
}

func variableName(key string) string {
	return strings.ToUpper(strings.NewReplacer(".", "_", "-", "_", "[]", "_0").Replace(key))
}

func knownVariables() []string {
	var names []string
	for _, key := range allKeys(configType, "") {
		names = append(names, variablePrefix+variableName(key))
	}
	return names
}
