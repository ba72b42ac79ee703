package transfer

import (
	"mime"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/lib/mimepart"
)

var attachments = map[string]string{
	"a b;c.csv": `attachment; filename="a b;c.csv"`,
	"März.csv":  `attachment; filename="Marz.csv"; filename*=UTF-8''M%C3%A4rz.csv`,
	"注文 1.xml":  `attachment; filename="__ 1.xml"; filename*=UTF-8''%E6%B3%A8%E6%96%87%201.xml`,
	`"%2F'.txt`: `attachment; filename="__2F'.txt"; filename*=UTF-8''%22%252F%27.txt`,
	"=?a?=":     `attachment; filename="__a?="; filename*=UTF-8''%3D%3Fa%3F%3D`,
	".\u0301.":  `attachment; filename="_"; filename*=UTF-8''.%CC%81.`,
}

func TestAttachment(t *testing.T) {
	for name, want := range attachments {
		if got := attachment(name); got != want {
			t.Errorf("%q gives %s, want %s", name, got, want)
		}
	}
}

func FuzzANameIsReadBackAsItWas(f *testing.F) {
	for name := range attachments {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name := filename.Clean(text)
		if name == "" {
			return
		}
		header := attachment(name)
		kind, parameters, err := mime.ParseMediaType(header)
		if err != nil || kind != "attachment" || parameters["filename"] != name || mimepart.FileName(header) != name {
			t.Errorf("%q is written as %s: %v", name, header, err)
		}
		if strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("%q is not plain ASCII", header)
		}
	})
}
