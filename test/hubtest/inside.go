package hubtest

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the drivers of Database
	_ "modernc.org/sqlite"

	"github.com/waybill/waybill/test/testenv"
)

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Database opens the site's database behind the hub's back. The caller closes it.
func (s *Site) Database() *sql.DB {
	s.t.Helper()
	driver, source := "pgx", s.DatabaseURL
	if source == "" {
		driver, source = "sqlite", filepath.Join(s.Data, "waybill.db")+"?_pragma=busy_timeout(60000)"
	}
	db, err := sql.Open(driver, source)
	s.must(err)
	return db
}

// RowsRead stops the node, whose sessions report their work as they end, and
// returns how many rows and index entries of a table PostgreSQL has read so far.
func (n *Node) RowsRead(table string) (rows int) {
	n.Site.t.Helper()
	n.Stop()
	db := n.Site.Database()
	defer db.Close()
	db.SetMaxOpenConns(1)
	testenv.Eventually(n.Site.t, "the node's sessions have ended", func() bool {
		var others int
		n.Site.must(db.QueryRow(`SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`).Scan(&others))
		return others == 0
	})
	n.Site.must(db.QueryRow(`SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
		FROM pg_stat_user_tables t WHERE relname = $1`, table).Scan(&rows))
	return rows
}

// Memory returns one of the node's sizes in Linux's /proc, such as VmHWM, in bytes.
func (n *Node) Memory(field string) int {
	n.Site.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.Pid()))
	n.Site.must(err)
	var kib int
	_, line, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(line, &kib)
	n.Site.must(err)
	return kib << 10
}
