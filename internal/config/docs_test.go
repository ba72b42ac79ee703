package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

func TestTheReferenceListsExactlyTheKeys(t *testing.T) {
	// A heading may name the key that its table's rows are below.
	heading, row := regexp.MustCompile("^#+ (?:.*`(.+)`$)?"), regexp.MustCompile("^\\| `([a-z0-9_.NAME]+)` \\|")
	var listed []string
	var parent string
	for line := range strings.Lines(readString(t, filepath.Join(repository, "docs", "configuration.md"))) {
		line = strings.TrimSpace(line)
		if m := heading.FindStringSubmatch(line); m != nil {
			parent = m[1]
		} else if m := row.FindStringSubmatch(line); m != nil {
			listed = append(listed, childKey(parent, m[1]))
		}
	}
	known := append(allKeys(reflect.TypeFor[Config](), ""), allKeys(reflect.TypeFor[Rule](), "")...)
	for _, key := range known {
		if !slices.Contains(listed, key) {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
	for _, key := range listed {
		if !slices.Contains(known, key) {
			t.Errorf("docs/configuration.md lists %s, which is no key", key)
		}
	}
}

func TestTheManualsExamplesLoad(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	if readme := filepath.Join(repository, "README.md"); exists(readme) {
		pages = append(pages, readme)
	}
	example := regexp.MustCompile("(?s)```yaml\r?\n( *# waybill\\.yaml.*?)```")
	var count int
	for _, page := range pages {
		text := readString(t, page)
		for _, m := range example.FindAllStringSubmatchIndex(text, -1) {
			count++
			// Blank lines in front make a problem's line that of the page.
			block := strings.Repeat("\n", strings.Count(text[:m[2]], "\n")) + text[m[2]:m[3]]
			file := writeConfig(t, sampleFiles(t, block))
			if _, err := Load(Sources{File: file, Env: sampleVariables(block)}); err != nil {
				t.Error(strings.ReplaceAll(err.Error(), file, page))
			}
		}
	}
	if count == 0 {
		t.Error("found no example")
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// sampleFiles points each ${file:PATH} at a file that any secret's key accepts.
func sampleFiles(t *testing.T, text string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if !strings.HasPrefix(ref, filePrefix) {
			return ref
		}
		return filePrefix + writeConfig(t, hookSecret) + "}"
	})
}

// sampleVariables gives each ${NAME} a value of the kind that its name suggests.
func sampleVariables(text string) []string {
	var env []string
	for _, m := range variable.FindAllStringSubmatch(text, -1) {
		name, value := m[1], "sample"
		switch isURL := strings.HasSuffix(name, "URL"); {
		case isURL && regexp.MustCompile(`DATABASE|REPLICA|DB|POSTGRES`).MatchString(name):
			value = "postgres://127.0.0.1/waybill"
		case isURL:
			value = "https://127.0.0.1"
		case strings.HasSuffix(name, "SECRET"):
			value = hookSecret
		}
		env = append(env, name+"="+value)
	}
	return env
}
