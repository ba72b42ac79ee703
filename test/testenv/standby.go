package testenv

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Standby is a synchronous standby: its primary acknowledges no commit that it
// lacks. Once promoted it is a server like any other, and can get a standby of its own.
type Standby struct {
	*Postgres
	// Name is how the primary's synchronous_standby_names calls it.
	Name    string
	primary *Postgres
	link    *Proxy
}

// SynchronousStandby starts a standby, and returns when p's commits wait for it.
// It runs with [NoFsync] and the given options.
func (p *Postgres) SynchronousStandby(t TB, options ...PostgresOption) *Standby {
	t.Helper()
	p.refuseIfShared()
	link := StartProxy(t, p.Address)
	s := &Standby{Name: uniqueName(), primary: p, link: link,
		Postgres: newPostgres(t, append([]PostgresOption{NoFsync, "wal_retrieve_retry_interval=50ms"}, options...))}
	// The slot keeps the log that the standby misses while it is cut off.
	s.prepare(postgresProgram(t, "pg_basebackup"), "-d", WithAddress(p.URL("postgres"), link.Addr)+"&application_name="+s.Name,
		"-D", "data", "--create-slot", "--slot", s.Name, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	s.launch()
	p.Set("synchronous_standby_names", s.Name)
	s.Reconnect()
	return s
}

// CutOff keeps all further commits from the standby. On the primary they wait.
func (s *Standby) CutOff() {
	s.t.Helper()
	s.link.Refuse()
}

// Reconnect ends CutOff, and returns when the standby has caught up. The
// primary must be running.
func (s *Standby) Reconnect() {
	s.t.Helper()
	s.link.Heal()
	Eventually(s.t, "the standby streams", func() bool {
		return s.primary.holds(`EXISTS (SELECT FROM pg_stat_replication WHERE application_name = '` + s.Name + `' AND state = 'streaming')`)
	})
}

// Promote makes the standby a primary without standbys. Kill the old one first.
func (s *Standby) Promote() {
	s.t.Helper()
	s.Set("synchronous_standby_names", "")
	must(s.t, "promote the standby", s.execute(`SELECT pg_promote(wait => false)`))
	Eventually(s.t, "the standby takes writes", func() bool { return s.holds("NOT pg_is_in_recovery()") })
}

// FailoverURL turns a URL from the primary's NewDatabase into one that names
// both servers, and leads to whichever takes writes.
func (s *Standby) FailoverURL(databaseURL string) string {
	return WithAddress(databaseURL, s.primary.Address+","+s.Address) + "&target_session_attrs=read-write"
}

// Set changes a setting of the running server by a reload. The value must be
// spelled as SHOW prints it.
func (p *Postgres) Set(name, value string) {
	p.t.Helper()
	p.refuseIfShared()
	must(p.t, "set "+name, p.execute(fmt.Sprintf(`ALTER SYSTEM SET %s = '%s'`, name, value)))
	must(p.t, "set "+name, p.execute(`SELECT pg_reload_conf()`))
	Eventually(p.t, name+" has changed", func() bool { return p.holds(fmt.Sprintf(`current_setting('%s') = '%s'`, name, value)) })
	// It is the checkpointer that tells commits whether to wait for a standby.
	must(p.t, "set "+name, p.execute(`CHECKPOINT`))
}

const waitingCommits = ` FROM pg_stat_activity WHERE wait_event = 'SyncRep'`

// WaitingCommits counts the commits that are waiting for a standby.
func (p *Postgres) WaitingCommits() int {
	p.t.Helper()
	return p.count(`SELECT count(*)` + waitingCommits)
}

// CancelWaitingCommits ends their wait with pg_cancel_backend, and counts them.
// They become visible on the primary, and their clients get success and a warning.
func (p *Postgres) CancelWaitingCommits() int {
	p.t.Helper()
	return p.count(`SELECT count(pg_cancel_backend(pid))` + waitingCommits)
}

// TerminateWaitingCommits ends their wait with pg_terminate_backend, and counts
// them. They become visible on the primary, and their clients lose the connection.
func (p *Postgres) TerminateWaitingCommits() int {
	p.t.Helper()
	return p.count(`SELECT count(pg_terminate_backend(pid))` + waitingCommits)
}

func (p *Postgres) count(query string) (n int) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.URL("postgres"))
	must(p.t, "connect to PostgreSQL", err)
	defer conn.Close(ctx)
	must(p.t, "ask PostgreSQL", conn.QueryRow(ctx, query).Scan(&n))
	return n
}
