package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

const hostile = "é\x1b[2J\u009b\u202e\r\n\t\U000e0041"

func TestATableKeepsTextInItsCell(t *testing.T) {
	var out strings.Builder
	table(&session{out: &output{writer: &out}}, "NAME,NOTE", []string{"", hostile}, func(text string) []string { return []string{"a", text} })
	if want := "NAME  NOTE\na     -\na     é\\x1b[2J\\u009b\\u202e\\r\\n\\t\\U000e0041\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestJSONIsSafeForTerminalsAndUnchanged(t *testing.T) {
	var out strings.Builder
	var back string
	if err := printJSON(&out, hostile); err != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != hostile {
		t.Errorf("%q came back as %q: %v", &out, back, err)
	}
	if line := strings.TrimSuffix(out.String(), "\n"); safe(line) != line {
		t.Errorf("not safe: %q", line)
	}
}

func TestProgressIsForLargeFilesAndLeavesNoTrace(t *testing.T) {
	const line = "Sending 2.0 MiB of 8.0 MiB (25%)"
	for total, want := range map[int64]string{1 << 20: "", 8 << 20: "\r" + line + "\r" + strings.Repeat(" ", len(line)) + "\r"} {
		var screen strings.Builder
		progress := progressLine{terminal: &screen}
		progress.start("Sending")(total/4, total)
		progress.stop()
		if progress.report(total/2, total); screen.String() != want {
			t.Errorf("got %q, want %q", &screen, want)
		}
	}
}

func TestLaterRowsLineUpAndALongCellMovesNoOther(t *testing.T) {
	var out strings.Builder
	long := strings.Repeat("x", widestColumn+10)
	printRows := newTable(&session{out: &output{writer: &out}}, "A,B", func(text string) []string { return []string{text, "b"} })
	for _, text := range []string{"first", "a", long, "a"} {
		printRows([]string{text})
	}
	if want := "A      B\nfirst  b\na      b\n" + long + "  b\na" + strings.Repeat(" ", widestColumn+1) + "b\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
