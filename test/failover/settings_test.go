package failover_test

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestDoctorJudgesTheSettings(t *testing.T) {
	t.Parallel()
	primary := testenv.StartPostgres(t)
	url := primary.URL("postgres")
	site := siteOn(t, url)
	if result := site.Run("migrate"); result.ExitCode != 0 {
		t.Fatal(result)
	}
	doctor := func(t *testing.T, parameters string, fails bool, words ...string) {
		t.Helper()
		site.DatabaseURL = url + parameters
		result := site.Run("doctor")
		if (result.ExitCode != 0) != fails {
			t.Errorf("want a failure: %v, got %s", fails, result)
		}
		contains(t, result.Stdout, words...)
	}
	t.Run("local without standbys", func(t *testing.T) { doctor(t, "&synchronous_commit=local", false) })
	primary.SynchronousStandby(t)
	t.Run("on", func(t *testing.T) { doctor(t, "", false) })
	t.Run("local", func(t *testing.T) { doctor(t, "&synchronous_commit=local", true, "no commit waits") })
	t.Run("off", func(t *testing.T) { doctor(t, "&synchronous_commit=off", true, "no commit waits") })
	t.Run("remote_write", func(t *testing.T) { doctor(t, "&synchronous_commit=remote_write", false, "remote_write") })
	primary.Set("full_page_writes", "off")
	t.Run("full_page_writes", func(t *testing.T) { doctor(t, "", false, "full_page_writes") })
	t.Run("an unknown parameter", func(t *testing.T) { doctor(t, "&fetchRows=5", true, "fetchRows", "parameter of the URL") })
}

func TestAJDBCURLWorks(t *testing.T) {
	t.Parallel()
	url := testenv.SharedPostgres(t).NewDatabase(t)
	jdbc := strings.Replace(url, "sslmode=disable", "currentSchema=data&ssl=false&targetServerType=primary&prepareThreshold=0", 1)
	node := siteOn(t, jdbc).Start()
	node.Partner("acme").Upload(hubtest.NewID(), order).Want(201)
	if !connect(t, url).holds(`EXISTS (TABLE data.inbound_message)`) {
		t.Error("the message is not in the schema data")
	}
	contains(t, node.Log(), "prepareThreshold")
}
