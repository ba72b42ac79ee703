package config

import (
	"cmp"
	"strings"
)

// Sources are the places that settings come from. Flags beat variables, which beat the file.
type Sources struct {
	File    string   // --config; if empty, WAYBILL_CONFIG; if that is too, there is no file
	Env     []string // NAME=value, as os.Environ returns them; nothing else is consulted
	Data    string   // --data
	Listen  string   // --listen
	Targets []string // each --target, as NAME=URL
}

// Load reads, completes and checks the settings. Its error is always [Problems].
// It opens no file but the configuration and those of its ${file:PATH}, and no connection.
func Load(src Sources) (Config, error) {
	r := newReport()
	env := parseEnviron(src.Env)

	root := &node{kind: mapping}
	if file := cmp.Or(src.File, strings.TrimSpace(env[fileVariable])); file != "" {
		root = readFile(file, r)
		if root == nil {
			return Config{}, r.err()
		}
	}
	references := root.references() // before a flag or variable replaces the value that holds one
	applyFlags(root, src, r)        // first, so that variables can name a flag's target
	applyVariables(root, env, references, r)

	c := decode[Config](root, env, r)
	c.derive(r.given)
	c.Relay.keepValuesInBraces(r)
	c.Auth.Local.KeyFile = c.TokenKeyFile()
	c.check(r)
	if err := r.err(); err != nil {
		return Config{}, err
	}
	c.Warnings = r.warnings
	return c, nil
}

func applyFlags(root *node, src Sources, r *report) {
	set := func(flag, text string, path ...string) {
		n, at := root, origin{source: flag}
		for _, name := range path {
			n = n.ensureMember(name, at)
		}
		n.override(&node{kind: scalar, text: text, origin: at, fromFlag: true})
	}
	if src.Data != "" {
		set("--data", src.Data, "data")
	}
	if src.Listen != "" {
		set("--listen", src.Listen, "listen")
	}
	seen := map[string]bool{}
	for _, target := range src.Targets {
		name, url, ok := strings.Cut(target, "=")
		name = strings.TrimSpace(name)
		switch {
		case !ok || strings.Contains(name, "://"):
			r.refuseAt(origin{source: "--target"}, "", "write NAME=URL, such as bank=http://127.0.0.1:9000")
		case seen[name]:
			r.refuseAt(origin{source: "--target"}, "", "%q is given twice", name)
		default:
			seen[name] = true
			set("--target", url, "relay", "targets", name, "url")
		}
	}
}
