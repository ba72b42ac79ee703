package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxSecretFile bounds what ${file:PATH} brings in.
const maxSecretFile = 64 * KiB

// secretFiles are the files that one Load has read for ${file:PATH}.
type secretFiles struct {
	// contents are kept by path, so that all keys see one version of a file that is being replaced.
	contents map[string]string
	keys     []string // whose values hold some
}

// read returns a file's content for a key, without the line breaks at its end, as a shell's $(cat) does.
func (f *secretFiles) read(path, key string) (string, error) {
	content, known := f.contents[path]
	if !known {
		var err error
		if content, err = readSecret(path); err != nil && endsInKey(path) {
			return "", errPastedKey
		} else if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		f.contents[path] = content
	}
	f.keys = append(f.keys, key)
	return content, nil
}

func readSecret(path string) (string, error) {
	// To open a pipe would hold up the start, or a reload, for good.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	text, err := readText(path, "the file", maxSecretFile)
	content := strings.TrimRight(string(text), "\r\n")
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(content) == "":
		return "", errors.New("the file is empty")
	case strings.ContainsRune(content, 0):
		return "", errors.New("the file is not text")
	}
	return content, nil
}

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// hide takes the files' contents out of a message about a key. Messages put values in quotes. They
// may quote a part of the key's own value, or the whole of another key's.
func (f *secretFiles) hide(key, message string) string {
	own := slices.ContainsFunc(f.keys, func(k string) bool { return k == key || parentKey(k) == key })
	return quotation.ReplaceAllStringFunc(message, func(quoted string) string {
		text, _ := strconv.Unquote(quoted) // empty if the quotes are no pair
		text = strings.ToLower(text)
		for _, content := range f.contents {
			content = strings.ToLower(strings.TrimSpace(content))
			if strings.Contains(strings.ReplaceAll(text, "\x00", ""), content) || own && text != "" && strings.Contains(content, text) {
				return "the value from the file"
			}
		}
		return quoted
	})
}
