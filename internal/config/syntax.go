package config

import (
	"regexp"
	"strconv"
)

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// commonMistakes are those for which the parser's own words do not name the cause.
var commonMistakes = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^[^#"']*\x{a0}`), "replace the non-breaking space with a plain one"},
	{regexp.MustCompile("^ *```"), "remove the Markdown fence"},
	{regexp.MustCompile(`[{\[,][^"'#]*(\$\{|\{(guid|caller|partner|method|path|body|timestamp|(header|request|answer)\.[^{}\s]+)\})`), "inside {…} or […], put quotes around a value that holds braces"},
}

// explainSyntax takes the line out of the parser's error, and adds a hint where it can.
func explainSyntax(err error, lines []string) (int, string) {
	m := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1]) // zero where the parser names none
	message := "not valid YAML: " + m[2]
	// The parser can be one line off, either way.
	for _, near := range []int{line, line + 1, line - 1} {
		for _, mistake := range commonMistakes {
			if near >= 1 && near <= len(lines) && mistake.line.MatchString(lines[near-1]) {
				return near, message + "; " + mistake.hint
			}
		}
	}
	return line, message
}
