package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readManual(t *testing.T) page {
	t.Helper()
	manual, err := readPage(filepath.Join("..", "docs", "performance.md"))
	if err != nil {
		t.Fatal(err)
	}
	return manual
}

func TestTheManualTakesFiguresWithoutVerdicts(t *testing.T) {
	manual := readManual(t)
	got := string(manual.with([]result{
		{name{newGUIDs, proxy}, []sample{{rate: 100}}},
		{name{newGUIDs, waybillOn(sqlite)}, []sample{{rate: 40}}},
		{name{waitingPolls, waybillOn(sqlite)}, []sample{{memory: 300e6}}},
	}, nil))
	before, after, _ := manual.around(sections[0])
	want := before + `
| Work | Contender | Against | Ratio |
|---|---|---|--:|
| New GUIDs | Waybill, SQLite | Proxy, no ledger | 0.40× |

| Work | Contender | Per second | Slowest to fastest round | p50, ms | p99, ms | CPU, µs | Peak MB |
|---|---|--:|--:|--:|--:|--:|--:|
| New GUIDs | Proxy, no ledger | 100 | 100 to 100 |  |  |  |  |
| New GUIDs | Waybill, SQLite | 40 | 40 to 40 |  |  |  |  |
| 5,000 waiting polls | Waybill, SQLite |  |  |  |  |  | 300 |

` + after
	if got != want || !strings.HasPrefix(got, "# Performance") {
		t.Errorf("got:\n%s", got)
	}
}

func TestARunOfSFTPLeavesTheOtherTablesAlone(t *testing.T) {
	manual := readManual(t)
	got := manual.with([]result{{name{listing, longList(sqlite)}, []sample{{rate: 7}}}}, []skip{{name{sftpUpload, openSSH}, "sshd"}})
	before, after, _ := manual.around(sections[1])
	tables, keepsBefore := strings.CutPrefix(string(got), before)
	tables, keepsAfter := strings.CutSuffix(tables, after)
	if !keepsBefore || !keepsAfter || !strings.Contains(tables, "| SQLite, 100,000 | 7.00 |") || !strings.Contains(tables, "| 150 MB upload by SFTP | sshd | `sshd` |") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAPageWithoutAllMarksIsRefused(t *testing.T) {
	first, second := sections[0], sections[1]
	for _, content := range []string{"# Performance\n", first.begin, first.end, first.end + first.begin + second.begin + second.end, first.begin + first.end} {
		path := filepath.Join(t.TempDir(), "page.md")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readPage(path); err == nil {
			t.Errorf("%q was taken", content)
		}
	}
}
