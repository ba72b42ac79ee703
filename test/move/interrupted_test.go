package move_test

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

// through returns the site with a proxy before its S3 server. The handler is
// given the server, to pass requests on to.
func through(t *testing.T, site *hubtest.Site, handle func(w http.ResponseWriter, r *http.Request, s3 http.Handler)) *hubtest.Site {
	t.Helper()
	upstream, err := url.Parse(site.S3Endpoint)
	check(t, err)
	s3 := httputil.NewSingleHostReverseProxy(upstream)
	s3.ErrorLog = log.New(io.Discard, "", 0) // requests break off when their sender is killed
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, s3) }))
	t.Cleanup(proxy.Close)
	return changed(t, site, func(_ *testing.T, s *hubtest.Site) {
		s.S3Endpoint = proxy.URL
		s.Env = append(s.Env, "WAYBILL_STORAGE_S3_ENDPOINT="+proxy.URL)
	})
}

func writesMark(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/waybill-store.json")
}

func writesPayload(r *http.Request) bool {
	return r.Method == http.MethodPut && !strings.Contains(r.URL.Path, "/waybill-") && !r.URL.Query().Has("lifecycle")
}

// run is a move that is under way.
type run struct {
	command        *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

func startMove(t *testing.T, from, to *hubtest.Site) *run {
	t.Helper()
	r := &run{command: to.Command(t.Context(), "migrate", "--from", from.Data, "--json"), ended: make(chan struct{})}
	r.command.Stdout, r.command.Stderr = &r.stdout, &r.stderr
	check(t, r.command.Start())
	go func() {
		_ = r.command.Wait() // result reads the exit code
		close(r.ended)
	}()
	t.Cleanup(func() { <-r.ended })
	return r
}

func (r *run) result() hubtest.Result {
	<-r.ended
	return hubtest.Result{Stdout: r.stdout.String(), Stderr: r.stderr.String(), ExitCode: r.command.ProcessState.ExitCode()}
}

// kill is kill -9. It returns when the process has gone.
func (r *run) kill(t *testing.T) {
	t.Helper()
	check(t, r.command.Process.Kill())
	<-r.ended
}

// killAt kills the run once it has come to a point that it cannot pass.
func (r *run) killAt(t *testing.T, reached <-chan struct{}) {
	t.Helper()
	select {
	case <-reached:
		r.kill(t)
	case <-r.ended:
		t.Fatalf("the move ended before it could be killed: %s", r.result())
	}
}

// holdingAt returns the site with an S3 server that never gets the nth request
// of a kind, and a channel that is closed when that has come.
func holdingAt(t *testing.T, site *hubtest.Site, n int64, ofKind func(*http.Request) bool) (*hubtest.Site, <-chan struct{}) {
	var seen atomic.Int64
	reached := make(chan struct{})
	return through(t, site, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if !ofKind(r) || seen.Add(1) != n {
			s3.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body) // or the end of the connection would go unnoticed
		close(reached)
		<-r.Context().Done()
	}), reached
}

func killAtRequest(t *testing.T, from, to *hubtest.Site, n int64, ofKind func(*http.Request) bool) {
	t.Helper()
	holding, reached := holdingAt(t, to, n, ofKind)
	startMove(t, from, holding).killAt(t, reached)
}

// The writes to the databases' marks are made to fail, which leaves the same
// state as a crash just before them.
func TestNeitherSideServesUntilTheMoveIsFinished(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	h := live(t, old.As(latest))
	site := changed(t, old, toPostgres, toS3, toNewFolder)
	conn := connect(t, site)
	failInSQLite := func(when string) {
		inSQLite(t, old, `CREATE TRIGGER fail BEFORE UPDATE ON store WHEN `+when+` BEGIN SELECT RAISE(ABORT, 'a test'); END`)
		wantFailure(t, site.Run("migrate", "--from", old.Data), "a test", "run the command again")
		inSQLite(t, old, `DROP TRIGGER fail`)
	}
	for _, step := range []struct {
		before    string
		interrupt func()
	}{
		{"the first bucket is marked", func() { killAtRequest(t, old, site, 1, writesMark) }},
		{"the second bucket is marked", func() { killAtRequest(t, old, site, 2, writesMark) }},
		{"the last payload is written", func() { killAtRequest(t, old, site, 3, writesPayload) }},
		{"the checks are noted", func() { failInSQLite(`new.move LIKE '%"checked"%'`) }},
		{"the first bucket is opened", func() { killAtRequest(t, old, site, 1, writesMark) }},
		{"the second bucket is opened", func() { killAtRequest(t, old, site, 2, writesMark) }},
		{"the old database is closed", func() { failInSQLite(`new.phase = 'moved'`) }},
		{"the new database is opened", func() {
			inPostgres(t, conn, `ALTER TABLE waybill_store ADD CONSTRAINT a_test CHECK (phase <> '')`)
			wantFailure(t, site.Run("migrate", "--from", old.Data), "a_test", "run the command again")
			inPostgres(t, conn, `ALTER TABLE waybill_store DROP CONSTRAINT a_test`)
		}},
	} {
		t.Log("interrupted before", step.before)
		step.interrupt()
		for _, side := range []*hubtest.Site{old, site} {
			wantNoHub(t, side, "move")
			wantNoHub(t, side.As(latest), "version")
		}
	}
	wantFailure(t, site.Run("migrate", "--from", old.Data, "--undo"), "too late")
	wantFailure(t, changed(t, site, toPostgres).Run("migrate", "--from", old.Data), "name the config")
	wantFailure(t, changed(t, site, toS3).Run("migrate", "--from", old.Data), "name the config")
	if got := move(t, old, site); got.Payloads.Moved != 3 || got.Database.Transactions != 3 {
		t.Errorf("it reports %+v and %+v", *got.Payloads, *got.Database)
	}
	h.goesOn(t, site)
}

func TestAnUndoneMoveLeavesTheHubAsItWas(t *testing.T) {
	t.Parallel()
	for name, changes := range map[string][]change{"both": {toPostgres, toS3}, "the payloads": {toS3}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old := hubtest.NewSite(t, hubtest.Embedded)
			h := live(t, old)
			site := changed(t, old, changes...)
			killAtRequest(t, old, site, 3, writesPayload)
			wantNoHub(t, old, "--undo")
			wantFailure(t, changed(t, old, toPostgres).Run("migrate", "--from", old.Data), "an unfinished move takes")

			// The old config will do, so the new stores need not answer.
			for _, want := range []string{"is undone", "no unfinished move"} {
				if result := old.Run("migrate", "--from", old.Data, "--undo"); result.ExitCode != 0 || !strings.Contains(result.Stdout, want) {
					t.Fatal(result)
				}
			}
			wantNoHub(t, site, "move")
			h.goesOn(t, old).Stop()
			wantFailure(t, site.Run("migrate", "--from", old.Data), "not empty", "undone")
			if got := move(t, old, changed(t, old, changes...)).Payloads; got.Moved != 4 || got.Earlier != 0 {
				t.Errorf("the next move reports %+v", *got)
			}
		})
	}
}

func TestOnlyOneOfTwoTargetsIsFinished(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	h := live(t, old)
	first, second := changed(t, old, toPostgres, toS3), changed(t, old, toPostgres, toS3)
	killAtRequest(t, old, first, 3, writesPayload)
	move(t, old, second)
	wantFailure(t, first.Run("migrate", "--from", old.Data), "had been moved")
	wantNoHub(t, first, "move")
	h.goesOn(t, second)
}

func TestACopiedDatabaseFileIsNotTakenForTheHub(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	h := live(t, old)
	site := changed(t, old, toS3, toNewFolder)
	inSQLite(t, old, `CREATE TRIGGER fail BEFORE UPDATE ON store WHEN new.move LIKE '%"checked"%' BEGIN SELECT RAISE(ABORT, 'a test'); END`)
	wantFailure(t, site.Run("migrate", "--from", old.Data), "a test")
	inSQLite(t, old, `DROP TRIGGER fail`)
	wantNoHub(t, site, "move")
	wantFailure(t, site.Run("migrate", "--from", site.Data, "--undo"), "the target of an unfinished move")
	move(t, old, site)
	h.goesOn(t, site)
}

func TestAnObjectThatReadsBackDifferentlyStopsTheMove(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	h := live(t, old)
	site := changed(t, old, toS3)
	altering := through(t, site, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, h.waiting) {
			io.WriteString(w, strings.ToUpper(invoice))
			return
		}
		s3.ServeHTTP(w, r)
	})
	wantFailure(t, altering.Run("migrate", "--from", old.Data), h.waiting, "other bytes", "unfinished")
	wantNoHub(t, site, "move")
	if got := move(t, old, site).Payloads; got.Moved != 3 || got.Earlier != 2 {
		t.Errorf("the second run reports %+v", *got)
	}
	h.goesOn(t, site)
}
