package main

import (
	_ "embed"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"

	"github.com/waybill/waybill/test/testenv"
)

const (
	growingLedger   = "New GUIDs as rows grow"
	growingMessages = "Publishing as rows grow"
)

// The scripts that fill a database with {rows} transactions and as many
// messages, all two days old.
var (
	//go:embed fill_sqlite.sql
	fillSQLite string
	//go:embed fill_postgres.sql
	fillPostgres string
)

func withFew(db database) string      { return string(db) + ", 200,000" }
func withMany(db database) string     { return string(db) + ", 2 million" }
func whilePurging(db database) string { return withMany(db) + ", purging" }

func (b *bench) growthTrials(shared testenv.TB) []trial {
	var trials []trial
	for _, db := range databases {
		few := sync.OnceValue(func() *site { return b.filledSite(shared, db, b.few) })
		many := sync.OnceValue(func() *site { return b.filledSite(shared, db, b.many) })
		trials = append(trials,
			trial{name{growingLedger, withFew(db)}, func(t testenv.TB) sample { return b.sendNew(t, b.startWaybill(t, few()), connections) }},
			trial{name{growingLedger, withMany(db)}, func(t testenv.TB) sample { return b.sendNew(t, b.startWaybill(t, many()), connections) }},
			trial{name{growingLedger, whilePurging(db)}, func(t testenv.TB) sample { return b.sendWhilePurging(t, *many()) }},
			trial{name{growingMessages, withFew(db)}, func(t testenv.TB) sample { return b.publishMany(t, few()) }},
			trial{name{growingMessages, withMany(db)}, func(t testenv.TB) sample { return b.publishMany(t, many()) }},
		)
	}
	return trials
}

func (b *bench) filledSite(t testenv.TB, kind database, rows int) *site {
	at, script := b.markedSite(t, kind), fillSQLite
	if kind == postgres {
		script = fillPostgres
	}
	at.execute(t, strings.NewReplacer("{rows}", strconv.Itoa(rows), "{partners}", strconv.Itoa(partnerCount)).Replace(script))
	return at
}

// markedSite is for rows without payloads, which a hub accepts only in a folder that it has marked as its own.
func (b *bench) markedSite(t testenv.TB, kind database) *site {
	at, first := b.newSite(t, kind), within(t)
	defer first.cleanUp()
	b.startWaybill(first, at)
	return at
}

// sendWhilePurging shortens the retention, and fails unless the purge was at
// work from the start of the round to its end.
func (b *bench) sendWhilePurging(t testenv.TB, at site) sample {
	at.env = []string{"WAYBILL_RELAY_RETENTION=1d"}
	db, oldest := at.open(t), "SELECT min(seq) FROM entry"
	defer db.Close()
	if at.databaseURL != "" {
		oldest = "SELECT min(seq) FROM waybill_ledger"
	}
	var before, after int
	check(t, db.QueryRow(oldest).Scan(&before))
	measured := b.sendNew(t, b.startWaybill(t, &at), connections)
	check(t, db.QueryRow(oldest).Scan(&after))
	if after == before || after > b.many && b.many == fullScale.many {
		t.Fatalf("the purge went from row %d to row %d of %d", before, after, b.many)
	}
	return measured
}

func (b *bench) publishMany(t testenv.TB, at *site) sample {
	measured, _ := b.measure(t, b.startWaybill(t, at), connections, func(c *connection) error { return b.publish(c, rand.N(partnerCount), randomID()) })
	return measured
}
