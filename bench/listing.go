package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/waybill/waybill/test/testenv"
)

const listing = "Files listed by SFTP"

// The scripts that give {partner} {rows} messages, and leave each {step}th unconfirmed.
var (
	//go:embed mailbox_sqlite.sql
	mailboxSQLite string
	//go:embed mailbox_postgres.sql
	mailboxPostgres string
)

func shortList(db database) string      { return string(db) + ", 10,000" }
func longList(db database) string       { return string(db) + ", 100,000" }
func fewAlone(db database) string       { return string(db) + ", 100" }
func amongConfirmed(db database) string { return fewAlone(db) + " among 100,000 confirmed" }

// mailbox is a partner's, with so many messages, of which so many are not confirmed and thus listed.
type mailbox struct{ partner, rows, listed int }

// step is the distance between two that are listed.
func (m mailbox) step() int { return m.rows / m.listed }

// The small mailboxes have a database to themselves, so that a query which reads whole tables cannot slow both sides.
func (b *bench) listingTrials(shared testenv.TB) []trial {
	few := b.longListing / 1000
	short, long := mailbox{0, b.longListing / 10, b.longListing / 10}, mailbox{0, b.longListing, b.longListing}
	alone, scattered := mailbox{1, few, few}, mailbox{1, b.longListing + few, few}
	var trials []trial
	for _, db := range databases {
		small := sync.OnceValue(func() *site { return b.siteWith(shared, db, short, alone) })
		large := sync.OnceValue(func() *site { return b.siteWith(shared, db, long, scattered) })
		add := func(contender string, at func() *site, m mailbox) {
			trials = append(trials, trial{name{listing, contender}, func(t testenv.TB) sample { return b.list(t, b.startSFTPHub(t, *at()), m) }})
		}
		add(shortList(db), small, short)
		add(longList(db), large, long)
		add(fewAlone(db), small, alone)
		add(amongConfirmed(db), large, scattered)
	}
	return trials
}

func (b *bench) siteWith(t testenv.TB, kind database, mailboxes ...mailbox) *site {
	at, script := b.markedSite(t, kind), mailboxSQLite
	if kind == postgres {
		script = mailboxPostgres
	}
	for _, m := range mailboxes {
		at.execute(t, strings.NewReplacer("{partner}", partnerName(m.partner), "{rows}", strconv.Itoa(m.rows), "{step}", strconv.Itoa(m.step())).Replace(script))
	}
	return at
}

func (b *bench) list(t testenv.TB, hub sftpHub, m mailbox) sample {
	want := make([]string, m.listed)
	for i := range want {
		want[i] = fmt.Sprintf("/receive/invoice-%d.xml", (i+1)*m.step())
	}
	client := hub.login(t, m.partner).open(t, tempDir(t), aesGCM)
	var names []string
	return b.measureInTurn(t, hub.server, func() (err error) {
		names, err = client.do("ls -1f /receive") // one name a line, in the server's order
		return err
	}, func() {
		if !slices.Equal(names, want) {
			t.Fatalf("the %d names that were listed are not the %d that wait", len(names), len(want))
		}
	}).each(m.listed)
}
