package operations_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/test/hubtest"
)

func TestARestoredHubKeepsItsHostKeyAndItsErasures(t *testing.T) {
	t.Parallel()
	site, id := hubtest.NewSite(t, hubtest.Embedded), hubtest.NewID()
	node := site.Configure("encryption: {key_files: [%q]}", site.NewKeyFile("hub.key")).Start()
	partner, app := node.Partner("acme"), node.App("erp")
	partner.Upload(id, "<private/>").Want(201)
	order(node.Admin(), "/messages/"+id+"/erase")
	succeed(t, node.Operate("encryption", "rotate"))
	hostKey := filepath.Join(site.Data, "sftp_host.key")
	must(t, os.WriteFile(hostKey, []byte("the host key"), 0o600))
	succeed(t, site.Run("backup", "monday"))

	loseData(t, node)
	succeed(t, site.Run("restore", "monday"))
	if got := readFile(t, hostKey); got != "the host key" {
		t.Errorf("the host key is %q", got)
	}
	// Without their marks, the payloads must show by its messages that they are the database's.
	marks, _ := filepath.Glob(filepath.Join(site.Data, "payloads", "*", blob.MarkName))
	if len(marks) == 0 {
		t.Fatal("the payloads have no marks")
	}
	for _, mark := range marks {
		must(t, os.Remove(mark))
	}
	succeed(t, site.Run("doctor"))
	node.Start()
	partner.Upload(id, "<private/>").Want(201)
	app.Get("/api/internal/v3/messages/" + id).Want(410)
}
