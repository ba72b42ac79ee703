package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// reference matches the escape "$${", a whole ${NAME}, or the start of a malformed one.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)\}|\$\{`)

// expanded replaces each ${NAME} in a value of the file, once: what a variable or flag holds is only ever text.
// An empty variable is refused like an unset one, since an empty database.url would select SQLite.
// [os.Expand] would also replace $NAME, which a password may hold.
func (n *node) expanded(env map[string]string) (string, error) {
	if !n.origin.inFile() {
		return n.text, nil
	}
	var missing []string
	var malformed bool
	expanded := reference.ReplaceAllStringFunc(n.text, func(ref string) string {
		switch ref {
		case "$${":
			return "${"
		case "${":
			malformed = true
			return ""
		}
		name := ref[2 : len(ref)-1]
		if strings.TrimSpace(env[name]) == "" {
			missing = append(missing, name)
		}
		return env[name]
	})
	if malformed {
		return "", errors.New(`write a variable as ${NAME}, and a literal "${" as "$${"`)
	}
	if len(missing) > 0 {
		return "", fmt.Errorf("the environment has no value for %s", strings.Join(missing, ", "))
	}
	return expanded, nil
}

// references returns each ${NAME} that the tree holds, as it is written.
func (n *node) references() []string {
	found := reference.FindAllString(n.text, -1)
	for _, child := range n.children {
		found = append(found, child.references()...)
	}
	return found
}
