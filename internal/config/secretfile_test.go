package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay/template"
)

// withSecret writes a config, and the file "secret" beside it.
func withSecret(t *testing.T, text, secret string) Sources {
	t.Helper()
	file := writeConfig(t, text)
	if err := os.WriteFile(filepath.Join(filepath.Dir(file), "secret"), []byte(secret), 0o600); err != nil {
		t.Fatal(err)
	}
	return Sources{File: file, Env: append([]string{"FOLDER=" + filepath.Dir(file)}, fullEnv...)}
}

func signedWith(secret string) string {
	return bankWith("sign: {header: X-Sig, text: '{body}', secret: '" + secret + "'}")
}

func TestAFileGivesItsContent(t *testing.T) {
	for _, c := range []struct{ written, content, want string }{
		{"${file:secret}", "key", "key"},
		{"${file:secret}", " key \n", " key "},
		{"${file:secret}", "a\r\nb\r\n\r\n", "a\r\nb"},
		{"${file:secret}", "\ufeffkey\r\n", "key"},
		{"${file:secret}", "${BANK_KEY}${file:secret}{guid}", "${BANK_KEY}${file:secret}{guid}"},
		{"a${file: ./secret }b${BANK_KEY}", "key", "akeybhunter2"},
		{"${file:${FOLDER}/secret}", "key", "key"},
		{"$${file:secret}", "key", "${file:secret}"},
	} {
		src := withSecret(t, signedWith(c.written), c.content)
		equal(t, c.written, mustLoad(t, src).Relay.Targets["bank"].Sign.Secret.Reveal(), c.want)
	}
}

func TestSpacesAroundASecretInAFileDrawAWarning(t *testing.T) {
	for content, want := range map[string]int{"key \r\n": 1, "key\n  \n": 1, "a key\r\n": 0} {
		c := mustLoad(t, withSecret(t, signedWith("${file:secret}"), content))
		equal(t, content, strings.Count(Problems(c.Warnings).Error(), "sign.secret: its file begins or ends with a space"), want)
	}
}

func TestAFileIsNeverATemplate(t *testing.T) {
	const content = "{guid}{{path}}{nonce}{"
	lines := "headers: {X-A: '${file:secret}{caller}'} | " + lookupWith("headers: {X-A: '${file:secret}{caller}'}, body: '${file:secret}{caller}'")
	c := mustLoad(t, withSecret(t, bankWith(lines), "a"+content))
	bank := c.Relay.Targets["bank"]
	for _, text := range []string{bank.Headers["X-A"].Reveal(), bank.Lookup.Headers["X-A"].Reveal(), bank.Lookup.Body} {
		parsed, err := template.Parse(text, template.InText)
		equal(t, "the template", []any{parsed.Sample(), parsed.Names(), err}, []any{"a" + content + "1", []template.Name{{Source: template.Caller}}, nil})
	}
	equal(t, "warnings", c.Warnings, nil)
}

func TestAFileThatCannotServeIsRefused(t *testing.T) {
	const header = "headers: {X-A: '${file:secret}'}"
	for _, c := range []struct {
		finding
		content string
	}{
		{finding{header, "headers.X-A", "secret: the file is empty"}, " \n"},
		{finding{header, "headers.X-A", "larger than 64KiB"}, strings.Repeat("a", int(maxSecretFile)+1)},
		{finding{header, "headers.X-A", "not text"}, "a\x00b"},
		{finding{header, "headers.X-A", "line breaks"}, "a\nb"},
		{finding{"headers: {X-A: '" + strings.Repeat("${file:secret}", 17) + "'}", "headers.X-A", "larger than 1MiB"}, strings.Repeat("a", int(maxSecretFile))},
		{finding{"headers: {X-A: '${file:absent}'}", "headers.X-A", "absent: cannot read the file"}, "a"},
		{finding{"headers: {X-A: '${file:.}'}", "headers.X-A", "not a regular file"}, "a"},
		{finding{"headers: {X-A: '${file:}'}", "headers.X-A", "${file:PATH}"}, "a"},
		{finding{"headers: {X-A: '${file:${NOT_SET}/a}'}", "headers.X-A", "no value for NOT_SET"}, "a"},
		{finding{"headers: {X-A: '{${file:secret}}'}", "headers.X-A", "never a template"}, "guid"},
		{finding{"tls: {ca_file: '${file:secret}'}", "tls.ca_file", "name of a file"}, "a"},
	} {
		c.require(t, problemsOf(t, withSecret(t, bankWith(c.lines), c.content)))
	}
}

// Each value of the full example in turn is taken from a file that does not suit it.
func TestNoProblemQuotesAFile(t *testing.T) {
	t.Parallel()
	full := readString(t, fullFile)
	values := regexp.MustCompile(`(?:: \[?|, )("[^"]*"|[\w./@-]+)[\],}\n]`).FindAllStringSubmatchIndex(full, -1)
	src, hidden := withSecret(t, "", `S3cret..S3cret "{x}" /S3cret`), 0
	for _, at := range values {
		if err := os.WriteFile(src.File, []byte(full[:at[2]]+`"${file:secret}"`+full[at[3]:]), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(src)
		told := Problems(c.Warnings).Error()
		if err != nil {
			told = err.Error()
		}
		if strings.Contains(strings.ToLower(told), "s3cret") {
			t.Errorf("in place of %s: %s", full[at[2]:at[3]], told)
		}
		hidden += strings.Count(told, "the value from the file")
	}
	if hidden < 20 {
		t.Errorf("only %d of %d messages had a value to hide", hidden, len(values))
	}
}
