package mimepart

import (
	"bytes"
	"encoding/base64"
	"errors"
	"flag"
	"io"
	"maps"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line can still name another
		panic(err)
	}
	m.Run()
}

func TestParametersNeedNotBeQuoted(t *testing.T) {
	for text, want := range map[string]map[string]string{
		`boundary=----=_Part_1; Type=application/xop+xml`: {"boundary": "----=_Part_1", "type": "application/xop+xml"},
		`start="<a=b;c>";charset=UTF-8`:                   {"start": "<a=b;c>", "charset": "UTF-8"},
		`boundary=a; boundary=b`:                          nil,
		`boundary`:                                        nil,
	} {
		if got := Parameters(text); !maps.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func contents(body io.Reader, mediaType, parameters string) (found []string, err error) {
	err = Walk(body, mediaType, parameters, func(content io.Reader, _ bool) error {
		text, err := io.ReadAll(content)
		found = append(found, string(text))
		return err
	})
	return found, err
}

// write makes parts within parts, and adds the content of each innermost one to want.
func write(t *rapid.T, out io.Writer, boundary string, want *[]string) {
	w := multipart.NewWriter(out)
	_ = w.SetBoundary(boundary) // neither this nor a write to a buffer can fail
	for range rapid.IntRange(1, 3).Draw(t, "parts") {
		kind := rapid.IntRange(0, 2).Draw(t, "kind")
		if kind == 0 && len(boundary) < 4 {
			part, _ := w.CreatePart(textproto.MIMEHeader{"Content-Type": {"multipart/mixed; boundary=" + boundary + "x"}})
			write(t, part, boundary+"x", want)
			continue
		}
		content := rapid.StringOf(rapid.RuneFrom([]rune("-\r\n a\x00"))).Draw(t, "content")
		*want = append(*want, content)
		header := textproto.MIMEHeader{}
		if kind == 1 {
			header.Set("Content-Transfer-Encoding", "BASE64")
			content = base64.StdEncoding.EncodeToString([]byte(content))
		}
		part, _ := w.CreatePart(header)
		_, _ = io.WriteString(part, content)
	}
	_ = w.Close()
}

func TestWalkFindsEveryPartAndNoneOfABodyThatIsCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body bytes.Buffer
		var want []string
		write(t, &body, "b", &want)
		got, err := contents(iotest.OneByteReader(bytes.NewReader(body.Bytes())), "multipart/related", "boundary=b")
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		cut := body.Bytes()[:rapid.IntRange(0, body.Len()-len("-\r\n")).Draw(t, "length")]
		if _, err := contents(bytes.NewReader(cut), "multipart/related", "boundary=b"); err == nil {
			t.Fatalf("%q passed for whole", cut)
		}
	})
}

func TestWalkRefusesWhatReadersTakeApartDifferently(t *testing.T) {
	one := func(part string) string { return "--b\r\n" + part + "\r\n--b--\r\n" }
	for cause, body := range map[string]string{
		"begins no part":       one("\r\na") + "--b\r\n\r\nafter the end\r\n--b--",
		"several Content-Type": one("Content-Type: a/b\r\nContent-Type: multipart/mixed; boundary=c\r\n\r\n"),
		"cannot be read":       one("Content-Type: a/b; c=d, multipart/mixed; boundary=c\r\n\r\n"),
		"binary, base64":       one("Content-Transfer-Encoding: binary\r\nContent-Transfer-Encoding: base64\r\n\r\n"),
		"wrongly encoded":      one("Content-Transfer-Encoding: base64\r\n\r\nYQ==YQ=="),
		"Content-Encoding":     one("Content-Encoding: br\r\n\r\n"),
		"no boundary":          one("Content-Type: multipart/mixed; boundary=c; boundary*=utf-8''d\r\n\r\n"),
		"more than 1000 parts": strings.Repeat("--b\r\n\r\n\r\n", MaxParts) + one("\r\n"),
		"deep":                 one(strings.Repeat("Content-Type: message/rfc822\r\n\r\n", MaxDepth) + "\r\n"),
	} {
		_, err := contents(strings.NewReader(body), "multipart/mixed", "boundary=b")
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestWhichPartOfAFormIsItsFile(t *testing.T) {
	for disposition, isFile := range map[string]bool{
		`name="f"; filename="a.csv"`: true, `name=f; filename=a b.csv`: true, `name=f; filename="C:\dir\a.csv"`: true,
		`name=f; filename*=utf-8''%C3%BC`: true, `name=f; filename*=iso-8859-1''%FC`: true, "name=f; filename=\"\xfc\"": true,
		`name="f"`: false, `name="filename"`: false,
	} {
		_, err := FormFile(strings.NewReader("--b\r\nContent-Disposition: form-data; "+disposition+"\r\n\r\na\r\n--b--"), "boundary=b")
		if (err == nil) != isFile {
			t.Errorf("%s: got %v", disposition, err)
		}
	}
}

func TestAFormThatIsCutShortNeverEndsCleanly(t *testing.T) {
	const file = "--b\r\nContent-Disposition: form-data; name=f; filename=a\r\n\r\ncontent\r\n"
	const form = file + "--b\r\nContent-Disposition: form-data; name=send\r\n\r\nSend\r\n--b--"
	for length := range len(form) + 1 {
		content, err := fileOf(form[:length], "boundary=b")
		if whole := length == len(form); (err == nil) != whole || whole && content != "content" {
			t.Errorf("%q: got %q, %v", form[:length], content, err)
		}
	}
}

func fileOf(form, parameters string) (string, error) {
	file, err := FormFile(strings.NewReader(form), parameters)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(file)
	return string(content), err
}

func FuzzParts(f *testing.F) {
	f.Add("multipart/mixed; boundary=b", "--b\r\nContent-Disposition: form-data; filename=a\r\nContent-Transfer-Encoding: base64\r\n\r\nYQ==\r\n--b--")
	f.Add("message/rfc822", "Content-Type: multipart/digest; boundary=\"c\"\n\n--c\n\nA: b\n\ntext\n--c--\n")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		mediaType, parameters := SplitType(contentType)
		found, walkErr := contents(strings.NewReader(body), mediaType, parameters)
		file, formErr := fileOf(body, parameters)
		for _, err := range []error{walkErr, formErr} {
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Errorf("%v is no *Error", err)
			}
		}
		if mediaType == "multipart/mixed" && walkErr == nil && formErr == nil && !slices.Contains(found, file) && !strings.Contains(strings.ToLower(body), "content-type") {
			t.Errorf("the file %q is not among the parts %q", file, found)
		}
	})
}
