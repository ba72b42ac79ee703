package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/waybill/waybill/internal/relay/template"
)

const variableSyntax = `\$\{([A-Za-z_][A-Za-z0-9_]*)\}`

var (
	variable = regexp.MustCompile(variableSyntax)
	// reference matches the escape "$${", a whole ${NAME} or ${file:PATH}, or the start of a malformed one.
	reference = regexp.MustCompile(`\$\$\{|` + variableSyntax + `|\$\{file:(?:` + variableSyntax + `|[^{}])+\}|\$\{`)
	// openPlaceholder matches a text that a file's content could make into a placeholder.
	openPlaceholder = regexp.MustCompile(`\{[\w.@-]*$`)
)

const filePrefix = "${file:"

// expand replaces each ${NAME} and ${file:PATH} in a value of the file, once: what a variable, a
// file or a flag holds is only ever text. [os.Expand] would also replace $NAME, which a password may hold.
func (d decoder) expand(in input) (string, error) {
	if !in.origin.inFile() {
		return in.text, nil
	}
	if missing := d.unset(in.text); len(missing) > 0 {
		return "", fmt.Errorf("the environment has no value for %s", strings.Join(missing, ", "))
	}
	var expanded strings.Builder
	end := 0
	for _, at := range reference.FindAllStringIndex(in.text, -1) {
		before := in.text[end:at[0]]
		value, err := d.resolve(in, before, in.text[at[0]:at[1]])
		if err != nil {
			return "", err
		}
		expanded.WriteString(before + value)
		if Size(expanded.Len()) > maxFileSize {
			return "", fmt.Errorf("is larger than %s with its variables and files written out", maxFileSize)
		}
		end = at[1]
	}
	return expanded.String() + in.text[end:], nil
}

// unset lists the variables of a text that have no value. An empty one counts, since an empty
// database.url would select SQLite.
func (d decoder) unset(text string) (names []string) {
	for _, ref := range variablesIn(text) {
		if strings.TrimSpace(d.valueOf(ref)) == "" {
			names = append(names, nameIn(ref))
		}
	}
	return names
}

func nameIn(ref string) string { return ref[len("${") : len(ref)-len("}")] }

func (d decoder) valueOf(ref string) string { return d.env[nameIn(ref)] }

// resolve returns what one reference stands for. before is the text in front of it.
func (d decoder) resolve(in input, before, ref string) (string, error) {
	isTemplate := hasOption(in.tag, "template")
	switch {
	case ref == "$${":
		return "${", nil
	case ref == "${":
		return "", errors.New(`write a variable as ${NAME}, a file as ${file:PATH}, and a literal "${" as "$${"`)
	case !strings.HasPrefix(ref, filePrefix):
		return d.valueOf(ref), nil
	case hasOption(in.tag, "path"):
		return "", errors.New("takes the name of a file, and not its content: write the path alone")
	case isTemplate && openPlaceholder.MatchString(before):
		return "", errors.New("a file's content is never a template, so it cannot be part of a placeholder")
	}
	path := variable.ReplaceAllStringFunc(ref[len(filePrefix):len(ref)-1], d.valueOf)
	content, err := d.files.read(in.origin.locate(strings.TrimSpace(path)), in.key)
	if isTemplate {
		return template.Literal(content), err
	}
	// On Windows, "echo key > file" writes one, and the backend then refuses every request.
	if hasOption(in.tag, "verbatim") && content != strings.TrimSpace(content) {
		d.warn(in.key, "its file begins or ends with a space, which is taken as part of the value")
	}
	return content, err
}

// variablesIn returns each ${NAME} of a text, also within the path of a file.
func variablesIn(text string) (found []string) {
	for _, ref := range reference.FindAllString(text, -1) {
		found = append(found, variable.FindAllString(ref, -1)...)
	}
	return found
}

// references returns each ${NAME} that the tree holds, as it is written.
func (n *node) references() []string {
	found := variablesIn(n.text)
	for _, child := range n.children {
		found = append(found, child.references()...)
	}
	return found
}
