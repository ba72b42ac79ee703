package move_test

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestFieldsAndGUIDFromSurviveARestoreAndAMove(t *testing.T) {
	t.Parallel()
	site, bank := hubtest.NewSite(t, hubtest.Embedded), hubtest.StartBackend(t)
	const target = `relay: {targets: {bank: {url: %q, timeout: 1m, guid_from: "ref-{header.X-Ref}", index_fields: {account: account}}}}`
	// One transaction is from before encryption, and no rotation follows.
	for _, round := range []struct{ ref, more string }{{"clear", ""}, {"sealed", "\nencryption: {key_files: ['" + site.NewKeyFile("first.key") + "']}"}} {
		node := site.Configure(target+"%s", bank.URL, round.more).Start()
		pay(node.App("shop"), "unused", "X-Ref", round.ref).Want(200)
		node.Stop()
	}
	backup := t.TempDir() + "/backup"
	restored := changed(t, site, toNewFolder)
	for _, result := range []hubtest.Result{site.Run("backup", backup), restored.Run("restore", backup, "--reason", "a test")} {
		if result.ExitCode != 0 {
			t.Fatal(result)
		}
	}
	moved := changed(t, restored, toPostgres)
	move(t, restored, moved)
	// Without the record of its guid_from, it would not start.
	listed := moved.Start().Operate("ledger", "list", "--field", "account=A")
	if !strings.Contains(listed.Stdout, "ref-clear") || !strings.Contains(listed.Stdout, "ref-sealed") {
		t.Error(listed)
	}
}
