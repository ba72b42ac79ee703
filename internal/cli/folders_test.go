package cli

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesAboutFoldersAreNamedAndSendNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("file", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"send --type T --watch=":                          "--watch is blank",
		"send --type= --watch .":                          "--type is blank",
		"send --type T --watch . file":                    "name none",
		"send --type T --watch . --key k":                 "do not go with --watch",
		"send --type T --watch . --wait 1m":               "wait watch",
		"send --type T --watch missing":                   "missing",
		"send --type T --watch . --move-to .":             "watched folder itself",
		"send --type T --watch . --settle -1s":            "--settle",
		"send --type T file --move-to sent":               "--move-to needs --watch",
		"publish --type T --partner p --topic= --watch .": "--topic is blank",
		"collect":                               `"dir" not set`,
		"collect --dir file":                    "not a directory",
		"collect --dir in --type=":              "--type is blank",
		"collect --dir in --state=":             "--state is blank",
		"collect --dir in --state in/.":         "receiving folder itself",
		"poll --dir in --state s":               "--state needs --names",
		"poll --names":                          "--dir",
		"poll --token-file file":                "is empty",
		"poll --token-file secret":              "cannot be read",
		"poll --token-file file --token secret": "token token-file",
	} {
		code, complaints := against(t, func(http.ResponseWriter, *http.Request) { t.Errorf("%s: the hub was called", line) }, tokenFor(t, "acme"), io.Discard, strings.Fields(line)...)
		if code != exitUsage || !strings.Contains(complaints, want) || strings.Contains(complaints, "secret") {
			t.Errorf("%s: want exit 2 and %q, got %d and %s", line, want, code, complaints)
		}
	}
}

func TestWhichTokenIsSent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("\ufeffBearer filed\r\n\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("WAYBILL_TOKEN_FILE", file)
	for _, c := range []struct{ variable, flag, want string }{
		{"", "--json", "filed"}, {"variable", "--json", "variable"}, {"variable", "--token-file=" + file, "filed"}, {"", "--token=flag", "flag"},
	} {
		code, complaints := against(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != "Bearer "+c.want {
				t.Errorf("%+v: sent %q", c, got)
			}
			io.WriteString(w, "{}")
		}, c.variable, io.Discard, "events", c.flag)
		if code != exitOK {
			t.Errorf("%+v: exit %d, %s", c, code, complaints)
		}
	}
}
