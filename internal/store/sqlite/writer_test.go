package sqlite

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// inOneBatch makes the calls' writes share a transaction. It needs a bubble.
func inOneBatch(t *testing.T, s *Store, calls ...func() error) []error {
	errs, release := make([]error, len(calls)), make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		if err := s.write(t.Context(), func(*conn) error { <-release; return nil }); err != nil {
			t.Error(err)
		}
	})
	for i, call := range calls {
		synctest.Wait()
		group.Go(func() { errs[i] = call() })
	}
	synctest.Wait()
	close(release)
	group.Wait()
	return errs
}

func TestOneBadWriteFailsAlone(t *testing.T) {
	const pause = `INSERT INTO pause VALUES ('bank', 1, '', '')`
	for name, bad := range map[string]change{
		"a fault":        func(c *conn) error { c.exec(pause); c.exec(pause); return nil },
		"a late refusal": func(c *conn) error { c.exec(pause); return relay.ErrStale },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := openFresh(t)
				var won [2]bool
				claim := func(i int) func() error {
					return func() (err error) { _, won[i], err = claimGUID(t, s, "g"); return err }
				}
				errs := inOneBatch(t, s, claim(0),
					func() error { return s.write(t.Context(), bad) },
					claim(1), func() error { _, err := publish(t, s); return err })
				check(t, errors.Join(errs[0], errs[2], errs[3]))
				equal(t, "the bad write has a fault", errs[1] != nil && !errors.Is(errs[1], relay.ErrStale), true)
				equal(t, "claims won", won, [2]bool{true, false})
				equal(t, "entries", must(s.EntriesCount(t.Context()))(t), 1)
				equal(t, "events", number(t, s, `SELECT count(*) FROM event`), 1)
				equal(t, "rows of the bad write", number(t, s, `SELECT count(*) FROM pause`), 0)
			})
		})
	}
}

// A COMMIT that reports an error may have happened, so nothing may run again.
func TestFailedCommitFailsItsBatchWithoutARerun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, runs := openFresh(t), 0
		tamper(t, s.path, `CREATE TABLE orphan (target TEXT REFERENCES pause DEFERRABLE INITIALLY DEFERRED)`)
		s.writer.conn.pragma("foreign_keys = ON")
		claim := func() error { _, _, err := claimGUID(t, s, "g"); return err }
		for _, err := range inOneBatch(t, s, claim, claim, func() error {
			return s.write(t.Context(), func(c *conn) error {
				runs += c.exec(`INSERT INTO orphan VALUES ('none')`)
				return nil
			})
		}) {
			wantError(t, err, "FOREIGN KEY")
		}
		equal(t, "runs", runs, 1)
		check(t, relayOnce(t, s, "g"))
	})
}

func TestFullDatabaseIsAnErrorAndNothingIsHalfWritten(t *testing.T) {
	s := openFresh(t)
	// SQLite reports its page limit as it does a full disk.
	s.writer.conn.pragma(fmt.Sprint("max_page_count = ", number(t, s, `PRAGMA page_count`)+20))
	wantWholeWritesUntilFull(t, s, func() { s.writer.conn.pragma("max_page_count = 1000000") })
}

// wantWholeWritesUntilFull writes until each of several writers has failed.
func wantWholeWritesUntilFull(t *testing.T, s *Store, makeRoom func()) {
	var messages, entries atomic.Int64
	errs := make([]error, 8)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() {
			for n := 0; errs[i] == nil && n < 10_000; n++ {
				if i%2 == 0 {
					if _, errs[i] = publish(t, s); errs[i] == nil {
						messages.Add(1)
					}
				} else if _, _, errs[i] = claimGUID(t, s, newGUID()); errs[i] == nil {
					entries.Add(1)
				}
			}
		})
	}
	writers.Wait()
	_, readErr := s.MessagesBacklog(t.Context())
	makeRoom()
	check(t, readErr)
	for _, err := range errs {
		wantError(t, err, "disk of the data folder")
	}
	must(publish(t, s))(t)
	check(t, s.Close())

	s = openAt(t, s.path)
	check(t, s.Verify(t.Context()))
	for _, table := range []string{"claim", "outbound", "event"} {
		equal(t, "rows in "+table, number(t, s, "SELECT count(*) FROM "+table), messages.Load()+1)
	}
	for _, table := range []string{"entry", "entry_request"} {
		equal(t, "rows in "+table, number(t, s, "SELECT count(*) FROM "+table), entries.Load())
	}
	equal(t, "EntriesCount", int64(must(s.EntriesCount(t.Context()))(t)), entries.Load())
}

const smallLog = 256 << 10

func openWithSmallLog(t *testing.T) *Store {
	s := must(open(t.Context(), freshPath(t), smallLog))(t)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// logSizes publishes n messages, and returns the log's size after each.
func logSizes(t *testing.T, s *Store, n int) (sizes []int64) {
	for range n {
		must(publish(t, s))(t)
		sizes = append(sizes, must(os.Stat(s.path+"-wal"))(t).Size())
	}
	return sizes
}

func TestLogStaysBoundedUnderOverlappingReads(t *testing.T) {
	s := openWithSmallLog(t)
	// A download that stalls holds the result of such a read, and no more.
	stalled := exchange.Key{Direction: exchange.Outbound, ID: must(publish(t, s))(t)}
	must(s.MessageGet(t.Context(), stalled))(t)
	stop := repeat(t, 2*readerCount, func() error {
		_, err := s.MessagesPoll(t.Context(), exchange.Poll{Partner: "acme", Limit: 20})
		return err
	})
	largest := slices.Max(logSizes(t, s, 60)) // about 3 MB in all
	stop()
	if largest > 2*smallLog {
		t.Errorf("the log grew to %d bytes, with a limit of %d", largest, smallLog)
	}
}

func TestLogShrinksOnceAnOutsideReaderHasGone(t *testing.T) {
	s := openWithSmallLog(t)
	outsider := must(connect(t.Context(), dataSource(s.path, readOnly)))(t)
	outsider.run("BEGIN")
	outsider.number(eventsHead)
	equal(t, "the reader holds the log back", slices.Max(logSizes(t, s, 30)) > 2*smallLog, true)
	outsider.rollback()
	check(t, outsider.close())
	equal(t, "the log has shrunk", logSizes(t, s, 10)[9] <= 2*smallLog, true)
}
