package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheManualTakesFiguresWithoutVerdicts(t *testing.T) {
	manual, err := readPage(filepath.Join("..", "docs", "performance.md"))
	if err != nil {
		t.Fatal(err)
	}
	got := string(manual.with([]result{
		{name{newGUIDs, proxy}, []sample{{rate: 100}}},
		{name{newGUIDs, waybillOn(sqlite)}, []sample{{rate: 40}}},
		{name{waitingPolls, waybillOn(sqlite)}, []sample{{memory: 300e6}}},
	}, []skip{{name{sftpUpload, openSSH}, "sshd"}}))
	want := manual.before + tablesBegin + `
| Work | Contender | Against | Ratio |
|---|---|---|--:|
| New GUIDs | Waybill, SQLite | Proxy, no ledger | 0.40× |

| Work | Contender | Per second | Slowest to fastest round | p50, ms | p99, ms | CPU, µs | Peak MB |
|---|---|--:|--:|--:|--:|--:|--:|
| New GUIDs | Proxy, no ledger | 100 | 100 to 100 |  |  |  |  |
| New GUIDs | Waybill, SQLite | 40 | 40 to 40 |  |  |  |  |
| 5,000 waiting polls | Waybill, SQLite |  |  |  |  |  | 300 |

| Skipped | Contender | Needs |
|---|---|---|
| 150 MB upload by SFTP | sshd | ` + "`sshd`" + ` |

` + tablesEnd + manual.after
	if got != want || !strings.HasPrefix(got, "# Performance") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAPageWithoutBothMarksIsRefused(t *testing.T) {
	for _, content := range []string{"# Performance\n", tablesBegin, tablesEnd, tablesEnd + tablesBegin} {
		path := filepath.Join(t.TempDir(), "page.md")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readPage(path); err == nil {
			t.Errorf("%q was taken", content)
		}
	}
}
