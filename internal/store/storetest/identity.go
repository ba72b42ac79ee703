package storetest

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/identity"
)

func (f *fixture) identity() identity.Store { return f.store.(identity.Store) }

func (f *fixture) state(node identity.NodeID) identity.State {
	f.Helper()
	return must(f.identity().IdentityGet(f.ctx, node))(f)
}

func firstIDStays(f *fixture) {
	start := f.now()
	equal(f, "a new store's mark", f.state("").Mark, identity.Mark{})
	f.since("Now", f.state("").Now, start)
	for _, err := range together(8, func(i int) error {
		return f.identity().IdentityClaim(f.ctx, identity.ID(fmt.Sprint("id", i)), identity.ID(fmt.Sprint("before id", i)))
	}) {
		f.ok(err)
	}
	won := f.state("")
	f.holds("one claim won whole", won.ID != "" && won.Former == "before "+won.ID && won.BeganEmpty)
	f.ok(f.identity().IdentityClaim(f.ctx, "late", ""))
	equal(f, "the id", f.state("").ID, won.ID)
}

func markIsCompareAndSet(f *fixture) {
	moving := identity.Mark{ID: "a", Phase: identity.Moving, Move: awkward}
	f.ok(f.identity().IdentityMark(f.ctx, identity.Mark{}, moving))
	for _, from := range []identity.Mark{{}, {ID: "b", Phase: identity.Moving, Move: awkward}, {ID: "a", Move: awkward}, {ID: "a", Phase: identity.Moving}} {
		f.fails("another mark", f.identity().IdentityMark(f.ctx, from, identity.Mark{ID: "c"}), identity.ErrStale)
	}
	equal(f, "the mark", f.state("").Mark, moving)
}

func (f *fixture) advanceNote(note identity.Note) identity.Note {
	f.Helper()
	note.Progress = must(f.identity().ProgressAdvance(f.ctx, note))(f)
	return note
}

func progressIsGuarded(f *fixture) {
	f.ok(f.identity().IdentityClaim(f.ctx, "a", ""))
	start := f.now()
	first := f.advanceNote(identity.Note{ID: "a", Node: "one"})
	f.since("the counter's time", first.Progress.Time(), start)
	second := f.advanceNote(first)
	f.holds("it rises", second.Progress > first.Progress)
	f.advanceNote(identity.Note{ID: "a", Node: "two"})
	for what, note := range map[string]identity.Note{
		"another store":   {ID: "b", Node: "one"},
		"another epoch":   {ID: "a", Node: "one", Epoch: 1},
		"a note ahead":    {ID: "a", Node: "one", Progress: second.Progress + 1},
		"an unknown node": {ID: "a", Node: "three", Progress: 1},
	} {
		_, err := f.identity().ProgressAdvance(f.ctx, note)
		f.fails(what, err, identity.ErrStale)
	}
	equal(f, "a node's own counter", f.state("one").Progress, second.Progress)
	equal(f, "an unknown node's", f.state("three").Progress, 0)
}

func renewalVoidsNotes(f *fixture) {
	store := f.identity()
	f.ok(store.IdentityClaim(f.ctx, "a", "earlier"))
	note := f.advanceNote(identity.Note{ID: "a", Node: "one"})
	f.ok(store.IdentityBehind(f.ctx, 0, "first", 0))
	f.ok(store.IdentityBehind(f.ctx, 0, "second", 7))
	f.ok(store.IdentityBehind(f.ctx, 0, "third", 8))
	f.holds("the first of each stays", f.state("").Behind == "first" && f.state("").LastSeen == 7)
	_, err := store.ProgressAdvance(f.ctx, note)
	f.fails("while it is behind", err, identity.ErrStale)

	start := f.now()
	f.ok(store.IdentityRenew(f.ctx, identity.Renewal{Audit: auditEntry("store")}))
	got := f.state("one")
	f.since("the epoch", time.UnixMicro(got.Epoch).UTC(), start)
	equal(f, "the state", got, identity.State{Mark: identity.Mark{ID: "a"}, Former: "earlier", Epoch: got.Epoch, Now: got.Now})
	f.fails("a finding from before", store.IdentityBehind(f.ctx, 0, "late", 0), identity.ErrStale)
	f.ok(store.IdentityRenew(f.ctx, identity.Renewal{Former: "other", Audit: auditEntry("store")}))
	f.holds("a second renewal", f.state("").Epoch > got.Epoch && f.state("").Former == "other")
	lists(f, "trail", f.audited(), "store", "store")
}

func extentAndNewest(f *fixture) {
	var last int64
	equal(f, "an empty store's extent", must(f.identity().IdentityExtent(f.ctx))(f), last)
	for what, add := range map[string]func(){
		"a transaction":       func() { f.insert(entry("a"), relay.Window{}) },
		"an inbound message":  func() { f.put(inbound(1, storedAt(longAgo))) },
		"an outbound message": func() { f.put(outbound(2, ofPartner("acme"))) },
		"an audit entry":      func() { f.ok(f.store.AuditAppend(f.ctx, auditEntry("a"))) },
	} {
		add()
		extent := must(f.identity().IdentityExtent(f.ctx))(f)
		f.holds(what+" changes the extent", extent != last)
		last = extent
	}
	f.ok(f.identity().IdentityClaim(f.ctx, "a", ""))
	equal(f, "BeganEmpty", f.state("").BeganEmpty, false)

	newest := must(f.identity().IdentityNewest(f.ctx))(f)
	lists(f, "objects", pluck(newest, func(m identity.Message) blob.Key { return m.Object }),
		blob.Key{Bucket: blob.Partner, Name: string(id(1))}, blob.Key{Bucket: blob.Internal, Name: "acme/" + string(id(2))})
	f.holds("ages", newest[0].Age > long && newest[1].Age < long)
	for n := range identity.NewestMessages {
		f.put(inbound(10 + n))
	}
	newest = must(f.identity().IdentityNewest(f.ctx))(f)
	equal(f, "how many", len(newest), identity.NewestMessages+1)
	equal(f, "the first", newest[0].Object.Name, string(id(9+identity.NewestMessages)))
}
