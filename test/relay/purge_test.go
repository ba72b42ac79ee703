package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
)

// outliveRetention dates transactions back, in the database itself.
func (s *stage) outliveRetention(guids ...string) {
	s.Helper()
	const age = 8 * 24 * time.Hour
	site := s.node.Site
	table, amount := "waybill_ledger", fmt.Sprintf("interval '%d microseconds'", age.Microseconds())
	if site.Stack == hubtest.Embedded {
		table, amount = "entry", fmt.Sprint(age.Microseconds())
	}
	db := site.Database()
	defer db.Close()
	statement := fmt.Sprintf("UPDATE %s SET created_at = created_at - %s, updated_at = updated_at - %[2]s WHERE guid = $1", table, amount)
	for _, guid := range guids {
		if _, err := db.Exec(statement, guid); err != nil {
			s.Fatal(err)
		}
	}
}

func TestThePurgeCommandDeletesAndFreesTheGUID(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		stages := setUp(t, site, "", patient+throttles, patient)
		s, other := stages[0], stages[1]
		// The bank executes only the second call, as it allows no GUID two executions.
		old := s.guid(reply{ignore: true, status: 402})
		young, marker, elsewhere, failed := s.guid(), s.guid(), other.guid(), s.failed()
		s.want(s.send(old), "402 DONE B200")
		s.want(s.send(young), "201 DONE 0000")
		s.want(s.send(marker), "201 DONE 0000")
		other.want(other.send(elsewhere), "201 DONE 0000")

		// The background purge runs at the start, and then leaves the command a minute.
		s.outliveRetention(marker)
		s.node.Restart()
		s.await(marker, "")
		s.want(s.send(old), "402 DONE B200") // the node now has it in memory too
		s.outliveRetention(old, failed, elsewhere)

		s.wantText(s.operate("ledger", "purge", "--dry-run"), "2 transactions would be purged")
		s.wantText(s.operate("ledger", "purge", "--target", s.target), "Purged 1 transaction.")
		other.wantState(elsewhere, "DONE")
		s.wantState(old, "")
		s.wantState(young, "DONE")
		s.wantState(failed, "FAILED")

		s.wantHeader(s.want(s.send(old), "201 DONE 0000"), "Idempotent-Replayed", "")
		s.wantBank(old, 2, 1)
	})
}
