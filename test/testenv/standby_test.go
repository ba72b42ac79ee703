package testenv

import "testing"

func TestAPromotedStandbyLacksWhatItWasCutOffFrom(t *testing.T) {
	t.Parallel()
	primary := StartPostgres(t, NoFsync)
	standby := primary.SynchronousStandby(t)
	create := func(table string, release func()) {
		t.Helper()
		standby.CutOff()
		done := make(chan error, 1)
		go func() { done <- primary.execute("CREATE TABLE " + table + " ()") }()
		Eventually(t, "the commit waits", func() bool { return primary.WaitingCommits() == 1 })
		release()
		must(t, "commit", <-done)
	}
	create("kept", standby.Reconnect)
	create("lost", func() { primary.CancelWaitingCommits() })
	primary.Kill()
	standby.Promote()
	if !standby.holds("to_regclass('kept') IS NOT NULL AND to_regclass('lost') IS NULL") {
		t.Error("the standby should have the first table and lack the second")
	}
	must(t, "write after the promotion", standby.execute("CREATE TABLE later ()"))
}
