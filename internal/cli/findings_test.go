package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
)

func (f *findingsFile) String() string {
	var told []string
	for i, finding := range f.findings {
		line := fmt.Sprintf("%d:%s %s %d %s %q", f.lines[i], finding.GUID, strings.ToLower(finding.Outcome), finding.Status, finding.Code, finding.Body)
		if finding.Attempt != nil {
			line += fmt.Sprint(" #", *finding.Attempt)
		}
		told = append(told, line)
	}
	for _, fault := range f.faults {
		told = append(told, fault.Error())
	}
	return fmt.Sprintf("%s; %d open", strings.Join(told, "; "), f.undecided)
}

func TestFindingsAsProgramsAndSpreadsheetsSaveThem(t *testing.T) {
	const plain = "guid,outcome,status,code,body,attempt\na,done,200,0000,é,\nb,failed,,,,2\n"
	const want = `2:a done 200 0000 "é"; 3:b failed 0  "" #2; 0 open`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	for name, text := range map[string]string{
		"plain":            plain,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"semicolons":       strings.ReplaceAll(plain, ",", ";") + ";;;;;\n\n",
		"UTF-16 with tabs": wide,
		"loose":            `"Outcome", GUID ,Attempt,STATUS,Code,Body,Note,` + "\n DONE , a ,,200 ,'0000,é,seen\nFailed,b,2",
		"remarks":          "guid,Remarks,outcome,status,code,body,attempt,Remarks\na,Z\xfcrich,done,200,0000,é,,x\nb,,failed,,,,2\n",
		"a data frame":     ",guid,outcome,status,code,body,attempt\n0,a,done,200.0,0000,é,\n1,b,failed,,,,2.0\n",
		"decimal commas":   "guid;outcome;status;code;body;attempt\na;done;200,00;0000;é;\nb;failed;;;;2,00\n",
		"spaces":           strings.ReplaceAll(plain, ",", ", "),
		"spaces, quotes":   `"guid", "outcome", "status", "code", "body", "attempt"` + "\n" + `"a", "done", "200", "0000", "é", ""` + "\nb, failed, , , , 2",
		"JSON array": "[\n" + `{"GUID":"a","outcome":"done","status":"200","code":"0000","body":"é","attempt":null,"remarks":[1]},` +
			"\n" + `{"guid":"b",` + "\n" + `"outcome":"failed","status":"","attempt":2.0}]`,
		"JSON Lines": "\ufeff\r\n" + `{"guid":"a","outcome":"done","status":200,"code":"0000","body":"é"}` + "\r\n" + ` {"guid":"b","outcome":"failed","attempt":2}`,
	} {
		if got := readFindings([]byte(text)).String(); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestFindingsKeepTheirLineNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"sep=;\n\nguid;outcome;body\na;done;\"x\ny\"\n\nb;;\nc;failed;\n": `4:a done 0  "x\ny"; 8:c failed 0  ""; 1 open`,
		"a,done\n":                                          "line 1: the first row must name the columns",
		"guid,outcome,atempt\n":                             `line 1: the column "atempt"`,
		"guid,outcome,Outcome\n":                            "line 1: the column outcome is there twice",
		"guid,outcome,status\n\na,,200\n":                   "line 3: the row has an answer but no outcome",
		"guid,outcome,attempt\na,failed,x\nb,,y\n":          `line 2: the attempt "x" is not a whole number; line 3: `,
		"guid,outcome,,status\na,done,0051,200\n":           "line 2: cell 3 has no column",
		"guid,outcome,body\na,done,1,2\n":                   "line 2: cell 4 has no column",
		"guid,outcome,body\na,done,{\"a\":1}\n":             "line 2: bare \"",
		"guid,outcome,body\na,done,\"open\nb,c,d\n":         "line 2: extraneous or missing",
		"guid,outcome,body\na,done,\xe9\n":                  "line 2: this is not UTF-8",
		"Statement, 3 \"May\n;;\nguid;outcome\na;failed\n":  `4:a failed`,
		"guid,outcome,body\na,done,  17\nb,done, \"x\"\n":   `2:a done 0  "  17"; 3:b done 0  "x"`,
		"guid,outcome,status\na,done,200.5\nb,done,1.000\n": `line 2: the status "200.5" is not a whole number; line 3: `,
		"{\"guid\":\"a\"}\n\n{\"atempt\":1}":                `line 1: each finding is one JSON object, such as {"guid":"…","outcome":"failed"}; line 3: the column "atempt"`,
		"{guid}\n{\"guid\":\"a\",\"outcome\":\"failed\"} x": `2:a failed 0  ""; line 1: each finding`,
		`{"guid":"a","outcome":"done","body":{"entry": 1}}`: `1:a done 0  "{\"entry\": 1}"`,
		`{"guid":"a","outcome":"done","status":true}`:       "line 1: the status true is neither text nor a number",
		`{"guid":"a","outcome":"done","outcome":"failed"}`:  "line 1: the column outcome is there twice",
		`[{"guid":"a","outcome":"failed"},`:                 "cut short",
	} {
		if got := readFindings([]byte(text)).String(); !strings.Contains(got, want) {
			t.Errorf("%q: want %s, got %s", text, want, got)
		}
	}
}

func TestASheetHoldsNoFormulaAndReadsBack(t *testing.T) {
	formula := regexp.MustCompile(`(?m)(^|;)"*[-=+@]`)
	guids := rapid.OneOf(rapid.StringMatching(`[!-~]{1,12}`), rapid.StringMatching(`[-=+@';,"01e]{1,6}`))
	for seed := range 500 {
		guid := guids.Example(seed)
		var sheet strings.Builder
		if err := writeSheet(&sheet, []admin.Transaction{{Transaction: wire.Transaction{GUID: relay.GUID(guid), Attempts: 3, Caller: relay.Caller(guid), Method: "POST", Path: "/" + guid}}}); err != nil {
			t.Fatal(err)
		}
		if formula.MatchString(sheet.String()) {
			t.Fatalf("a formula in %s", &sheet)
		}
		if got := readFindings([]byte(sheet.String())).String(); got != "; 1 open" {
			t.Fatalf("%q left open: %s", guid, got)
		}
		filled := strings.Replace(sheet.String(), ",,,,,3,", ",failed,,,,3,", 1)
		if got, want := readFindings([]byte(filled)).String(), "2:"+guid+` failed 0  "" #3; 0 open`; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	for _, number := range []string{"000123", "12345678901234567890", "1E5", "2026-05-03", "TRUE"} {
		if escapeCell(number) != "'"+number {
			t.Errorf("a spreadsheet would rewrite %s", number)
		}
	}
}

func FuzzReadFindings(f *testing.F) {
	f.Add("title\nguid;outcome;body\na; done; \"x\ny\"\r\nb;failed;  z")
	f.Add(`[{"guid":"a","outcome":"done","status":"200","body":{}}, 1]`)
	f.Fuzz(func(t *testing.T, text string) {
		file := readFindings([]byte(text))
		for i, finding := range file.findings {
			if finding.Outcome == "" || file.lines[i] < 1 || !utf8.ValidString(finding.GUID+finding.Body) {
				t.Errorf("%q gave %+v on line %d", text, finding, file.lines[i])
			}
		}
	})
}
