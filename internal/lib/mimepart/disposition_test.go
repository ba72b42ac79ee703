package mimepart

import (
	"mime"
	"strings"
	"testing"
)

var dispositions = map[string]string{
	``:                              "",
	`attachment`:                    "",
	`attachment; filename=`:         "",
	`;;="`:                          "",
	`attachment; filename="a.csv"`:  "a.csv",
	`ATTACHMENT; FileName = a.csv `: "a.csv",
	`filename=a.csv`:                "a.csv",
	`inline;filename=a b (1).csv;`:  "a b (1).csv",
	`attachment; filename="a.csv`:   "a.csv",

	`attachment; filename="a; b=\"c\".csv"; size=3`:       `a; b="c".csv`,
	`attachment; filename="50%25+1.csv"`:                  "50%25+1.csv",
	`attachment; filename=a.csv; filename=b.csv`:          "a.csv",
	`form-data; name="x; filename=b.csv"; filename=a.csv`: "a.csv",
	`attachment; xfilename=a.csv`:                         "",

	`attachment; filename="C:\out\(new)\a.csv"`: `C:\out\(new)\a.csv`,
	`attachment; filename="C:\\out\\a.csv"`:     `C:\out\a.csv`,
	`attachment; filename=C:\out\a.csv`:         `C:\out\a.csv`,

	`attachment; filename=März.csv`:                     "März.csv",
	"attachment; filename=\"M\xe4rz.csv\"":              "M\xe4rz.csv",
	`attachment; filename="=?utf-8?B?TcOkcnouY3N2?="`:   "März.csv",
	`attachment; filename="=?unknown?B?TcOkcnouY3N2?="`: "=?unknown?B?TcOkcnouY3N2?=",

	`attachment; filename*=UTF-8''M%C3%A4rz+1.csv; filename=Marz.csv`: "März+1.csv",
	`attachment; filename=Marz.csv; filename*="utf-8'de'M%c3%a4rz's"`: "März's",
	`attachment; filename*=iso-8859-1''M%E4rz.csv`:                    "März.csv",
	`attachment; filename*=UTF-8''M%E4rz.csv`:                         "M\xe4rz.csv",
	`attachment; filename*=unknown''b.csv; filename=a.csv`:            "a.csv",
	`attachment; filename*=UTF-8''100%.csv; filename=a.csv`:           "a.csv",
	`attachment; filename*=b.csv; filename=a.csv`:                     "a.csv",
	`attachment; filename*0="long "; filename*1="name.csv"`:           "long name.csv",
}

func TestFileName(t *testing.T) {
	for disposition, want := range dispositions {
		if got := FileName(disposition); got != want {
			t.Errorf("%s gives %q, want %q", disposition, got, want)
		}
	}
}

// FuzzFileName reads any text as a header, and then as a name that the standard library has written.
func FuzzFileName(f *testing.F) {
	for disposition := range dispositions {
		f.Add(disposition)
	}
	f.Fuzz(func(t *testing.T, text string) {
		FileName(text)
		written := mime.FormatMediaType("attachment", map[string]string{"filename": text})
		if got := FileName(written); got != text && !strings.Contains(text, "=?") {
			t.Errorf("%s gives %q, want %q", written, got, text)
		}
	})
}
