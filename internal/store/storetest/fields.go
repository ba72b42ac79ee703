package storetest

import (
	"fmt"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/encryption/encryptiontest"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/sealed"
)

var fieldChecks = checks{
	"FieldsAreKeptAndFound":    fieldsAreKeptAndFound,
	"FieldsFollowAMove":        fieldsFollowAMove,
	"FieldsAreFoundPageByPage": fieldsAreFoundPageByPage,
	"FieldsGoWithTheirEntry":   fieldsGoWithTheirEntry,
}

// fieldsOf takes names and values in turn.
func fieldsOf(pairs ...string) relay.Fields {
	fields := relay.Fields{}
	for i := 0; i < len(pairs); i += 2 {
		fields[pairs[i]] = pairs[i+1]
	}
	return fields
}

func withFields(pairs ...string) entryOption {
	return func(e *relay.Entry) { e.Fields = fieldsOf(pairs...) }
}

func (f *fixture) findsByFields(want string, pairs ...string) {
	f.Helper()
	f.finds(search.Entries{Fields: fieldsOf(pairs...)}, want)
}

func (f *fixture) finds(filter search.Entries, want string) {
	f.Helper()
	found := must(f.store.EntriesFind(f.ctx, filter, wholeList))(f)
	equal(f, fmt.Sprintf("%+v", filter), guidsOf(found.Rows), want)
	f.holds("all are counted", found.Count == len(found.Rows) && found.StoppedAt == 0)
}

// stepsOf reads a search to its end, and returns what each step has found.
func (f *fixture) stepsOf(filter search.Entries, page search.Page) string {
	f.Helper()
	var steps []string
	for more := true; more; more = page.PastSeq != 0 {
		found := must(f.store.EntriesFind(f.ctx, filter, page))(f)
		equal(f, "count", found.Count, len(found.Rows))
		steps, page.PastSeq = append(steps, guidsOf(found.Rows)), found.StoppedAt
	}
	return strings.Join(steps, " ")
}

func fieldsAreKeptAndFound(f *fixture) {
	const iban, odd = "CH93 0076 2011", "\x00" + awkward
	all := []relay.Entry{
		entry("a", withFields("account", iban, "amount", "100")),
		entry("b", withFields("account", "ch9300762011", "amount", "5"), toTarget("cards"), inState(relay.Failed)),
		entry("c", withFields("account", "100", "amount", "100", "note", odd)),
		entry("plain"), entry("none", withFields()),
	}
	for _, e := range all[:2] {
		stored, _, err := f.store.EntryInsert(f.ctx, e, window)
		f.ok(err)
		equal(f, "the inserted fields", stored.Fields, e.Fields)
	}
	// A batch has entries with fields and without, and resends that must index nothing.
	batch := append(all[2:], entry("a", withFields("amount", "5")))
	for _, err := range together(len(batch), func(i int) error {
		_, _, err := f.store.EntryInsert(f.ctx, batch[i], window)
		return err
	}) {
		f.ok(err)
	}
	done := moveOf(f.entry("a"), relay.Done)
	done.DropBody = true
	equal(f, "the fields without a body", f.move(done).Fields, all[0].Fields)
	equal(f, "no fields", f.entry("none").Fields, nil)
	equal(f, "the listed fields", must(f.store.EntriesByPrefix(f.ctx, "c", 1))(f)[0].Fields, all[2].Fields)

	f.findsByFields("[b a]", "account", " Ch93\u200c0076\u00a02011\n")
	f.findsByFields("[c a]", "amount", "100")
	f.findsByFields("[c]", "note", odd)
	f.findsByFields("[a]", "account", iban, "amount", "100")
	f.findsByFields("[b]", "amount", "5")
	for _, pairs := range [][]string{{"account", "CH93"}, {"amount", "100.00"}, {"other", "100"}, {"amount", ""}, {"account", "100", "amount", "5"}} {
		f.findsByFields("[]", pairs...)
	}
	account := fieldsOf("account", iban)
	f.finds(search.Entries{Fields: account, Target: "cards"}, "[b]")
	f.finds(search.Entries{Fields: account, State: relay.Done}, "[a]")
	f.finds(search.Entries{Fields: account, State: relay.Sent}, "[]")
	f.finds(search.Entries{Fields: account, Seqs: []int64{done.Seq, f.entry("c").Seq}}, "[a]")
}

func fieldsFollowAMove(f *fixture) {
	e := f.insert(entry("g", routed), window)
	for _, step := range []struct {
		given, want relay.Fields
		one, two    string
	}{
		{fieldsOf("a", "1"), fieldsOf("a", "1"), "[g]", "[]"},
		{nil, fieldsOf("a", "1"), "[g]", "[]"},
		{fieldsOf("a", "1", "b", "2"), fieldsOf("a", "1", "b", "2"), "[g]", "[g]"},
		{fieldsOf("b", "2"), fieldsOf("b", "2"), "[]", "[g]"},
		{fieldsOf(), nil, "[]", "[]"},
	} {
		move := moveOf(e, relay.Sent)
		move.Fields = step.given
		e = f.move(move)
		move.Fields = fieldsOf("a", "1", "b", "2")
		f.fails("a repeat", f.store.EntryMove(f.ctx, move), relay.ErrStale)
		equal(f, "the fields", f.entry("g").Fields, step.want)
		f.findsByFields(step.one, "a", "1")
		f.findsByFields(step.two, "b", "2")
	}
}

func fieldsAreFoundPageByPage(f *fixture) {
	from := f.now()
	for i, payee := range "xyyyyxy" {
		if i == 5 {
			tick()
			from = f.now()
			tick()
		}
		state := map[bool]relay.State{true: relay.Failed, false: relay.Sent}[i == 1]
		f.insert(entry(relay.GUID(fmt.Sprint(i)), inState(state), withFields("amount", "100", "payee", string(payee))), window)
	}
	common, page := fieldsOf("amount", "100"), search.Page{Limit: many, Count: many, Read: 3}
	equal(f, "a common value", f.stepsOf(search.Entries{Fields: common}, page), "[6 5 4] [3 2 1] [0]")
	equal(f, "with a rare one", f.stepsOf(search.Entries{Fields: fieldsOf("amount", "100", "payee", "x")}, page), "[5 0]")
	equal(f, "with a rarer one", f.stepsOf(search.Entries{Fields: fieldsOf("amount", "100", "payee", "y")}, page), "[6 4 3] [2 1]")
	equal(f, "with a rare state", f.stepsOf(search.Entries{Fields: common, State: relay.Failed}, page), "[1]")
	page.OldestFirst = true
	equal(f, "oldest first", f.stepsOf(search.Entries{Fields: fieldsOf("amount", "100", "payee", "y")}, page), "[1 2 3] [4 6]")
	page.From = from
	equal(f, "in a span", f.stepsOf(search.Entries{Fields: common}, page), "[5 6]")
}

func fieldsGoWithTheirEntry(f *fixture) {
	f.finish(entry("purged", withFields("amount", "100", "payee", "x")), answer(200))
	f.insert(entry("kept", withFields("amount", "100")), window)
	tick()
	equal(f, "purged", must(f.store.EntriesPurge(f.ctx, relay.Purge{Limit: many}))(f), 1)
	// A row that the index had kept would take a step of its own.
	equal(f, "steps", f.stepsOf(search.Entries{Fields: fieldsOf("amount", "100")}, search.Page{Limit: many, Count: many, Read: 1}), "[kept]")
}

// Three nodes write: one from before encryption, and one under each of two keys.
func fieldsAreFoundUnderEveryKey(f *sealing) {
	indexed := withFields("account", marker)
	f.keyless.insert(entry("clear", indexed), window)
	f.insert(entry("old", indexed), window)
	newKey := encryptiontest.Key(f)
	// This node has started before the new key's data key is made, and is not told of that.
	reader := newFixture(f.T, sealed.Wrap(f.db, encryptiontest.Start(f, f.db, f.key, newKey)))
	ring := encryptiontest.Start(f, f.db, newKey, f.key)
	newFixture(f.T, sealed.Wrap(f.db, ring)).insert(entry("new", indexed), window)
	reader.findsByFields("[new old clear]", "account", marker)
	f.keyless.findsByFields("[clear]", "account", marker)

	equal(f.fixture, "the sealed entries", f.sealAll(), 1)
	must(ring.Rewrap(f.ctx, f.db))(f.fixture)
	f.ok(f.db.DataKeysMarkAllSealed(f.ctx))
	reader.findsByFields("[new old clear]", "account", marker)
	newFixture(f.T, sealed.Wrap(f.db, encryptiontest.Start(f, f.db, newKey))).findsByFields("[new old clear]", "account", marker)
	f.keyless.findsByFields("[]", "account", marker)
}

// A call that a node without keys had begun can put fields in clear into a sealed row.
func fieldsInClearAreSealedAlone(f *sealing) {
	move := moveOf(f.insert(entry("g", withFields("account", "1")), window), relay.Sent)
	move.Fields = fieldsOf("account", marker)
	f.ok(f.keyless.store.EntryMove(f.ctx, move))
	equal(f.fixture, "the sealed entries", f.sealAll(), 1)
	equal(f.fixture, "the stored fields", f.raw.entry("g").Fields, nil)
	f.findsByFields("[g]", "account", marker)
}
