package sftp

import (
	"path"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/mailbox"
)

func TestAPathIsOnePlaceOrNone(t *testing.T) {
	for given, want := range map[string]place{
		"/":                   {kind: root},
		"/send":               {kind: allTypes},
		"/send/a%2fb":         {oneType, mailbox.Path{Type: "a/b"}},
		"/send/100%/50%25":    {sentFile, mailbox.Path{Type: "100%", Name: "50%25"}},
		"/receive/a.csv":      {oneMessage, mailbox.Path{Name: "a.csv"}},
		"/receipts/a.json":    {oneReceipt, mailbox.Path{Name: "a.json"}},
		"/send/Order/sub/a":   {},
		"/send/Order/b/c/d/e": {},
		"/receive/sub/a":      {},
		"/etc/passwd":         {},
	} {
		if got := placeOf(given); got != want {
			t.Errorf("%s is %+v, want %+v", given, got, want)
		}
	}
}

func FuzzEveryTypeHasAFolder(f *testing.F) {
	for _, seed := range []string{"Order", "urn:x/y", ".", "..", "../receive", `a\b`, "%2F", "100%", "a b+c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at := placeOf(path.Join("/", text)); strings.Contains(at.Name, "/") {
			t.Errorf("%q has the name %q", text, at.Name)
		}
		want := place{sentFile, mailbox.Path{Type: text, Name: "a.csv"}}
		if got := placeOf(path.Join("/send", folderOf(text), "a.csv")); got != want && text != "" {
			t.Errorf("the folder %q of %q leads to %+v", folderOf(text), text, got)
		}
	})
}
