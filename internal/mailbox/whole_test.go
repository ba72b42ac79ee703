package mailbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange/spool"
)

func utf16(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

func TestADocumentEndsByItselfAndNoFirstPartDoes(t *testing.T) {
	const object = `{"to":"Zürich \"}\"","amounts":[1.5e3,{"n":null}],"ok":true}`
	for _, document := range []string{
		object, "[" + object + ",\r\n" + object + "]", "\ufeff " + object, utf16(object),
		`<?xml version="1.0"?><!-- </a> --><a x="/>"><![CDATA[</a>]]><a/></a>`, utf16(`<a><b>ü</b></a>`),
		"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xfc</a>",
	} {
		for length := range len(document) + 1 {
			if got := endsByItself("a.dat", spool.FromBytes([]byte(document[:length]))); got != (length == len(document)) {
				t.Errorf("%q: got %t", document[:length], got)
			}
		}
	}
	for name, content := range map[string]string{
		"number.json": "12345", "text.json": `"a"`, "two.json": object + "\n" + object, "and half.json": object + "\n{", "and a number.json": object + " 1",
		"first line.jsonl": object + "\n", "first line.NDJSON": object, "two.xml": "<a/><a/>", "section.ini": "[main]\n", "deep.json": strings.Repeat("[", 1<<20),
	} {
		if endsByItself(name, spool.FromBytes([]byte(content))) {
			t.Errorf("%s ends by itself", name)
		}
	}
	if !endsByItself("long.json", spool.FromBytes([]byte(`{"a":"`+strings.Repeat(`é\n`, jsonBuffer)+"\"}\r\n"))) {
		t.Error("a document that is longer than the buffer does not end")
	}
}

func FuzzJSONDocument(f *testing.F) {
	for _, seed := range []string{`{"a":[1,"\u00e9",null]}`, `[]`, `{} {}`, `[1,]`, `{"a":-}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		got := isJSONDocument(bytes.NewReader(content))
		if trimmed := bytes.TrimLeft(content, " \t\r\n"); utf8.Valid(content) && !bytes.HasPrefix(content, []byte("\ufeff")) {
			if want := json.Valid(content) && (trimmed[0] == '{' || trimmed[0] == '['); got != want {
				t.Errorf("got %t", got)
			}
		}
	})
}

func TestChecksumsAreReadAsToolsWriteThem(t *testing.T) {
	want := sha256.Sum256([]byte(payments))
	sum, another := fmt.Sprintf("%x", want), strings.Repeat("0", 64)
	for name, content := range map[string]string{
		"sha256sum":           sum + "  März 1.csv\n",
		"binary":              sum + " *März 1.csv",
		"renamed since":       sum + "  -\n",
		"escaped":             `\` + sum + `  out\\März 1.csv` + "\n",
		"tagged":              "SHA256 (März 1.csv) = " + sum + "\n",
		"openssl":             "SHA2-256(März 1.csv)= " + sum + "\n",
		"alone":               sum,
		"PowerShell":          utf16(strings.ToUpper(sum) + "\r\n"),
		"Get-FileHash":        utf16("\r\nAlgorithm       Hash    Path\r\n---------       ----    ----\r\nSHA256          " + strings.ToUpper(sum) + "       C:\\out\\März 1.csv\r\n\r\n"),
		"certutil":            "SHA256 hash of März 1.csv:\r\n" + sum + "\r\nCertUtil: -hashfile command completed successfully.\r\n",
		"a mark and a title":  "\ufeff# sums\r\r\t" + sum + "\tMärz 1.csv  \r\r",
		"one of many":         another + "  März 2.csv\n" + sum + "  ./out/MÄRZ 1.CSV\n" + sum + "  März 1.csv\n",
		"one of many, Latin1": another + "  M\xe4rz 2.csv\n" + sum + "  M\xe4rz 1.csv\n",
	} {
		if got, err := parseChecksum([]byte(content), "März 1.csv"); got != want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	for content, cause := range map[string]string{
		"": "no line", sum[:63]: "no line", sum + "0  a.csv": "no line", sum + sum + "  a.csv": "no line",
		sum + "  b.csv\n" + another + "  c.csv": "0 of them", sum + "  a.csv\n" + another + "  a.csv": "2 of them",
	} {
		if _, err := parseChecksum([]byte(content), "a.csv"); codeOf(err) != wire.ProblemInvalidRequest || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func FuzzChecksum(f *testing.F) {
	f.Add(sumOf("a.csv", payments), "a.csv")
	f.Add("SHA256 (b) = "+strings.Repeat("F", 64)+"\r"+sumOf("a", ""), "b")
	f.Fuzz(func(t *testing.T, content, name string) {
		digest, err := parseChecksum([]byte(content), name)
		if stated := strings.ToLower(strings.ReplaceAll(content, "\x00", "")); err == nil && !strings.Contains(stated, digest.String()) {
			t.Errorf("got %s, which it does not state", digest)
		}
	})
}
