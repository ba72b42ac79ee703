package move_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestErasuresNamesAndTheHostKeySurviveAMove(t *testing.T) {
	t.Parallel()
	site, erased, named := hubtest.NewSite(t, hubtest.Embedded), hubtest.NewID(), hubtest.NewID()
	node := site.Start()
	node.Partner("acme").Upload(erased, "<private/>").Want(201)
	node.Partner("acme").Upload(named, "<order/>", "Content-Disposition", `attachment; filename="Order.xml"`).Want(201)
	node.Admin().Do("POST", "/api/admin/v1/messages/"+erased+"/erase", `{"reason":"a test"}`).Want(200)
	node.Stop()
	check(t, os.WriteFile(filepath.Join(site.Data, "sftp_host.key"), []byte("the host key"), 0o600))

	moved := changed(t, site, toPostgres, toS3, toNewFolder)
	move(t, site, moved.Configure(`sftp: {listen: "127.0.0.1:0"}`))
	if key, err := os.ReadFile(filepath.Join(moved.Data, "sftp_host.key")); string(key) != "the host key" {
		t.Errorf("the host key is %q: %v", key, err)
	}
	node = moved.Configure("").Start()
	node.Partner("acme").Upload(erased, "<private/>").Want(201)
	node.App("erp").Get("/api/internal/v3/messages/" + erased).Want(410)
	if listed := node.Operate("messages", "list", "--name", "order.XML"); !strings.Contains(listed.Stdout, named) {
		t.Error(listed)
	}
}
