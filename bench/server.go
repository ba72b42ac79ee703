package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/bench/peer"
	"github.com/waybill/waybill/test/testenv"
)

// database says which one a contender uses.
type database string

const (
	sqlite   database = "SQLite"
	postgres database = "PostgreSQL"
)

// site is where a contender keeps its data. It outlives the contender's process.
type site struct {
	dir         string
	databaseURL string // empty for SQLite
	env         []string
}

func (b *bench) newSite(t testenv.TB, db database) *site {
	s := &site{dir: tempDir(t)}
	if db == postgres {
		s.databaseURL = b.postgres().NewDatabase(t)
		// Otherwise one contender's dirty pages and dead rows would be the next one's work.
		t.Cleanup(func() { b.dropDatabase(s.databaseURL) })
	}
	return s
}

func (b *bench) dropDatabase(url string) {
	name, _, _ := strings.Cut(url[strings.LastIndex(url, "/")+1:], "?")
	db, err := sql.Open("pgx", b.postgres().URL("postgres"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
}

// open connects to the database of a hub at the site.
func (s *site) open(t testenv.TB) *sql.DB {
	driver, source := "pgx", s.databaseURL
	if source == "" {
		driver, source = "sqlite", "file:"+filepath.Join(s.dir, "waybill.db")+"?_pragma=busy_timeout(60000)"
	}
	db, err := sql.Open(driver, source)
	check(t, err)
	db.SetMaxOpenConns(1)
	return db
}

// execute runs a script of SQL in one session.
func (s *site) execute(t testenv.TB, script string) {
	db := s.open(t)
	defer db.Close()
	for statement := range strings.SplitSeq(strings.TrimSuffix(script, ";\n"), ";\n") {
		_, err := db.Exec(statement)
		check(t, err)
	}
}

// server is a contender's process.
type server struct {
	*site
	address string
	pid     int
	// forks is set if its descendants do the work. Their CPU counts, and their memory is not measured.
	forks bool
}

func (b *bench) startPeer(t testenv.TB, kind peer.Kind, at *site) *server {
	address := testenv.FreeAddress(t)
	setup, err := json.Marshal(peer.Setup{Kind: kind, Listen: address, Bank: b.bank.url, Dir: at.dir, DatabaseURL: at.databaseURL})
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	command := exec.Command(self)
	command.Env = []string{peerVariable + "=" + string(setup)}
	return start(t, command, address, at)
}

// waybill returns a command of the binary, which has its default settings but for the site's.
func (b *bench) waybill(at *site, args ...string) *exec.Cmd {
	command := exec.Command(b.binary, args...)
	command.Env = append([]string{"WAYBILL_DATA=" + at.dir, "WAYBILL_DATABASE_URL=" + at.databaseURL, "WAYBILL_AUTH_LOCAL_KEY_FILE=" + b.keyFile}, at.env...)
	return command
}

func (b *bench) startWaybill(t testenv.TB, at *site) *server {
	return b.serve(t, at, "--target", "bank="+b.bank.url)
}

func (b *bench) serve(t testenv.TB, at *site, flags ...string) *server {
	address := testenv.FreeAddress(t)
	return start(t, b.waybill(at, append([]string{"serve", "--listen", address}, flags...)...), address, at)
}

func start(t testenv.TB, command *exec.Cmd, address string, at *site) *server {
	var output bytes.Buffer
	command.Stderr = &output
	check(t, command.Start())
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // it is always killed
		close(exited)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // it fails only for a process that has ended
		<-exited
	})
	testenv.Eventually(t, "the contender listens", func() bool {
		select {
		case <-exited:
			t.Fatalf("a contender ended at its start: %s", &output)
		default:
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return &server{site: at, address: address, pid: command.Process.Pid}
}

func (s *server) connect(t testenv.TB, count int) []*connection {
	connections := make([]*connection, count)
	for i := range connections {
		c, err := dial(s.address)
		check(t, err)
		t.Cleanup(func() { _ = c.Close() }) // nothing is in flight
		connections[i] = c
	}
	return connections
}

// cpu returns the processor time of the contender and of its PostgreSQL
// sessions, by process.
func (s *server) cpu(t testenv.TB) map[int]time.Duration {
	pids := []int{s.pid}
	if s.databaseURL != "" {
		db := s.open(t)
		defer db.Close()
		var list []byte
		check(t, db.QueryRow(`SELECT json_agg(pid) FROM pg_stat_activity WHERE datname = current_database()`).Scan(&list))
		check(t, json.Unmarshal(list, &pids))
		pids = append(pids, s.pid)
	}
	if s.forks {
		pids = append(pids, descendants(t, s.pid)...)
	}
	times := map[int]time.Duration{}
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			continue // a session that has ended
		}
		// After the name come the state and ten more fields, then user and system time in hundredths.
		for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:13] {
			ticks, err := strconv.Atoi(field)
			check(t, err)
			times[pid] += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return times
}

// descendants returns those of a process that has one thread.
func descendants(t testenv.TB, pid int) (pids []int) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid)) // it may have ended
	for field := range strings.FieldsSeq(string(children)) {
		child, err := strconv.Atoi(field)
		check(t, err)
		pids = append(append(pids, child), descendants(t, child)...)
	}
	return pids
}

// peakMemory returns the most bytes that the contender has had resident.
func (s *server) peakMemory(t testenv.TB) float64 {
	if s.forks {
		return 0
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	check(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	check(t, err)
	return kibibytes * 1024
}
