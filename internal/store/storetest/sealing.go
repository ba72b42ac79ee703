package storetest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/encryption/encryptiontest"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/sealed"
)

// RunSealed is Run with encryption on, for the subjects that have anything
// encrypted, and then checks the encryption itself. open gives a sealed.Database.
func RunSealed(t *testing.T, open func(*testing.T) store.Store) {
	others := maps.Clone(operatorChecks)
	maps.Copy(others, controlChecks)
	maps.DeleteFunc(others, func(name string, _ func(*fixture)) bool { return !sealedSubjects.MatchString(name) })
	for _, subject := range []checks{entryChecks, moveChecks, entryListChecks, fieldChecks, openOutcomeChecks, approvalChecks, others} {
		for _, name := range slices.Sorted(maps.Keys(subject)) {
			t.Run(name, func(t *testing.T) { subject[name](newSealing(t, open).fixture) })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sealingChecks)) {
		t.Run(name, func(t *testing.T) { sealingChecks[name](newSealing(t, open)) })
	}
}

var sealedSubjects = regexp.MustCompile(`Entr|Job|Audit`)

// sealing is a fixture whose store encrypts.
type sealing struct {
	*fixture
	db     sealed.Database
	sealed *sealed.Store
	key    encryption.Key
	// raw sees the same database as it is stored, and keyless as a node without keys does.
	raw, keyless *fixture
}

func newSealing(t *testing.T, open func(*testing.T) store.Store) *sealing {
	db, key := open(t).(sealed.Database), encryptiontest.Key(t)
	wrapped := sealed.Wrap(db, encryptiontest.Start(t, db, key))
	return &sealing{newFixture(t, wrapped), db, wrapped, key, newFixture(t, db), newFixture(t, sealed.Wrap(db, nil))}
}

var sealingChecks = map[string]func(*sealing){
	"DataKeys":                      dataKeys,
	"NothingIsStoredInClear":        nothingIsStoredInClear,
	"SealingChangesNothingVisible":  sealingChangesNothingVisible,
	"SealingLosesToEveryOtherWrite": sealingLosesToEveryOtherWrite,
	"SealingGoesThroughManyBatches": sealingGoesThroughManyBatches,
	"RowsMayBePartlySealed":         rowsMayBePartlySealed,
	"FieldsAreFoundUnderEveryKey":   fieldsAreFoundUnderEveryKey,
	"FieldsInClearAreSealedAlone":   fieldsInClearAreSealedAlone,
	"MovedValuesAreRefused":         movedValuesAreRefused,
	"SealedNeedsKeys":               sealedNeedsKeys,
}

// marker is in every value that must not be stored in clear. Nine bytes are the same in any Base64.
const marker = "CH9300762"

// written names the rows of writeMarked.
type written struct {
	entries  []relay.Entry
	job      job.ID
	approval approval.ID
}

// writeMarked puts the marker wherever a request or an answer can land.
func (f *fixture) writeMarked() (w written) {
	marked := func(e *relay.Entry) {
		e.Reason, e.Fingerprint = marker, relay.Fingerprint([]byte(strings.Repeat(marker, 4)))
		e.Fields = fieldsOf("account", marker)
		e.Request = relay.Request{Method: "POST", Path: "/" + marker, Header: relay.Header{"Account": {marker}}, Body: []byte(marker)}
	}
	paid := &relay.Answer{Status: 200, Header: relay.Header{"Account": {marker}}, Body: []byte(marker)}
	note := audit.Entry{Actor: "on-call", Action: audit.LedgerResolve, Subject: "replied", Detail: marker}

	replied := f.insert(entry("replied", marked, routed), window)
	done := moveOf(replied, relay.Done)
	done.Answer, done.Reason, done.DropBody, done.Audit = paid, marker, true, &note
	f.move(done)
	f.ok(f.store.EntryReplied(f.ctx, replied.GUID, replied.Seq, marker))
	f.ok(f.store.AuditAppend(f.ctx, note))

	again := moveOf(f.insert(entry("again", marked), window), relay.Failed)
	again.Request = &relay.Request{Header: relay.Header{"Again": {marker}}, Body: []byte(marker + marker)}
	again.Fields = fieldsOf("account", marker+marker)
	later := postponementOf(f.move(again))
	later.Reason = marker + " once more"
	f.ok(f.store.EntryPostpone(f.ctx, later))

	empty := f.finish(entry("empty", marked, func(e *relay.Entry) { e.Request.Header, e.Request.Body = nil, nil }), &relay.Answer{Status: 204})
	w.entries = []relay.Entry{replied, f.entry("again"), empty, f.finish(entry("kept", marked), paid)}

	w.job, w.approval = "a-job", "an-approval"
	results := []job.Result{{Row: 0, Detail: marker}, {Row: 1, Change: &relay.Change{Reason: marker}}}
	must(f.store.JobInsert(f.ctx, w.job, "on-call", job.Request{Action: "settle", Answer: &job.Answer{Status: 200, Body: marker}}, long))(f)
	f.ok(f.store.JobReport(f.ctx, w.job, results, true))
	asked := audit.Entry{Actor: "on-call", Action: audit.ApprovalAsk, Subject: string(w.approval)}
	must(f.store.ApprovalInsert(f.ctx, approval.Record{ID: w.approval, Turn: 1, Body: []byte(`{"body":"` + marker + `"}`)}, long, asked))(f)
	must(f.store.ApprovalDecide(f.ctx, approval.Approved, asked))(f)
	f.ok(f.store.ApprovalReport(f.ctx, w.approval, results, true))
	return w
}

// readMarked returns the rows of writeMarked as text, one for each.
func (f *fixture) readMarked(w written) (texts []string) {
	add := func(values ...any) { texts = append(texts, string(must(json.Marshal(values))(f))) }
	for _, e := range w.entries {
		e = f.entry(e.GUID)
		add(e, string(e.Fingerprint[:]), f.steps(e))
	}
	ran, approved := must(f.store.JobGet(f.ctx, w.job))(f), must(f.store.ApprovalGet(f.ctx, w.approval))(f)
	add(ran.Request)
	add(ran.Results)
	add(string(approved.Body))
	add(approved.Results)
	add(must(f.store.AuditList(f.ctx, audit.Filter{Subject: "replied", Limit: many}))(f))
	return texts
}

// marked counts the texts that hold the marker.
func marked(texts []string) (count int) {
	for _, text := range texts {
		if strings.Contains(text, marker) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(marker))) {
			count++
		}
	}
	return count
}

// sealAll goes through every part, and counts what it has sealed.
func (f *sealing) sealAll() (count int) {
	f.Helper()
	for _, part := range f.sealed.Parts() {
		for batch, first := (sealed.Batch{}), true; first || batch.Next != (sealed.Position{}); first = false {
			batch = must(part.Seal(f.ctx, batch.Next))(f.fixture)
			count += batch.Sealed
		}
	}
	return count
}

func dataKeys(f *sealing) {
	first := must(f.db.DataKeysList(f.ctx))(f.fixture)[0]
	second := encryption.DataKey{Number: 2, ID: 1<<63 - 1, MadeFor: "new", WrappedBy: "new", Wrapped: []byte{0, 255}}
	won := f.winner(together(8, func(i int) error {
		rival := second
		rival.ID -= encryption.DataKeyID(i)
		return f.db.DataKeyInsert(f.ctx, rival)
	}), encryption.ErrStale)
	second.ID -= encryption.DataKeyID(won)
	f.fails("an id twice", f.db.DataKeyInsert(f.ctx, encryption.DataKey{Number: 3, ID: first.ID, Wrapped: []byte{1}}), encryption.ErrStale)

	first.WrappedBy, first.Wrapped = "new", []byte{1, 2}
	f.ok(f.db.DataKeyRewrap(f.ctx, first))
	lists(f.fixture, "the data keys", must(f.db.DataKeysList(f.ctx))(f.fixture), first, second)
	f.ok(f.db.DataKeysMarkAllSealed(f.ctx))
	first.AllSealed, second.AllSealed = true, true
	lists(f.fixture, "the marked data keys", must(f.db.DataKeysList(f.ctx))(f.fixture), first, second)
}

func nothingIsStoredInClear(f *sealing) {
	w := f.writeMarked()
	seen := f.readMarked(w)
	equal(f.fixture, "the rows that show the marker", marked(seen), len(seen))
	equal(f.fixture, "the rows that store the marker", marked(f.raw.readMarked(w)), 0)
	equal(f.fixture, "what is left to seal", f.sealAll(), 0)
}

func sealingChangesNothingVisible(f *sealing) {
	w := f.keyless.writeMarked()
	before := f.readMarked(w)
	equal(f.fixture, "the rows that store the marker", marked(f.raw.readMarked(w)), len(before))
	equal(f.fixture, "the sealed entries, documents and details", f.sealAll(), 4+6+2)
	equal(f.fixture, "the rows that still store the marker", marked(f.raw.readMarked(w)), 0)
	equal(f.fixture, "what is read", f.readMarked(w), before)

	stored := f.raw.readMarked(w)
	equal(f.fixture, "what a second rotation seals", f.sealAll(), 0)
	f.ok(f.db.Scrub(f.ctx, true))
	equal(f.fixture, "what is stored after that", f.raw.readMarked(w), stored)
}

func sealingLosesToEveryOtherWrite(f *sealing) {
	for name, write := range map[relay.GUID]func(relay.Entry) error{
		"moved":     func(e relay.Entry) error { return f.store.EntryMove(f.ctx, moveOf(e, e.State)) },
		"postponed": func(e relay.Entry) error { return f.store.EntryPostpone(f.ctx, postponementOf(e)) },
		"replied":   func(e relay.Entry) error { return f.store.EntryReplied(f.ctx, e.GUID, e.Seq, "replied") },
	} {
		read := f.raw.insert(entry(name, routed, func(e *relay.Entry) { e.State = relay.Failed }), window)
		if name == "replied" {
			read = f.raw.move(moveOf(read, relay.Done))
		}
		tick()
		f.ok(write(read))
		f.fails("sealing an entry that was "+string(name), f.db.EntrySeal(f.ctx, read, nil), relay.ErrStale)
	}
}

func sealingGoesThroughManyBatches(f *sealing) {
	const count = 300
	for _, err := range together(count, func(i int) error {
		_, _, err := f.db.EntryInsert(f.ctx, entry(relay.GUID(fmt.Sprint("g", i))), window)
		return err
	}) {
		f.ok(err)
	}
	equal(f.fixture, "the sealed entries", f.sealAll(), count)
	for _, e := range must(f.db.EntriesList(f.ctx, relay.Filter{Limit: count}))(f.fixture) {
		f.holds("the entry is sealed", e.Sealed.Head != nil && e.Sealed.Request)
	}
}

// A call may begin before encryption is switched on and end after it. And a node
// without keys must still record the answer to a call that it has made.
func rowsMayBePartlySealed(f *sealing) {
	for guid, by := range map[relay.GUID][2]*fixture{"clear first": {f.keyless, f.fixture}, "sealed first": {f.fixture, f.keyless}} {
		done := moveOf(by[0].insert(entry(guid), window), relay.Done)
		done.Answer, done.Reason = answer(200), "answered"
		f.ok(by[1].store.EntryMove(f.ctx, done))
		before := f.entry(guid)
		equal(f.fixture, "the request", before.Request, entry(guid).Request)
		equal(f.fixture, "the answer", before.Answer, answer(200))
		equal(f.fixture, "the sealed entries", f.sealAll(), 1)
		equal(f.fixture, "the entry", f.entry(guid), before)
	}
}

func movedValuesAreRefused(f *sealing) {
	f.finish(entry("other", withFields("a", "1")), answer(201))
	other := f.raw.entry("other")
	for name, damage := range map[relay.GUID]func(*relay.Entry){
		"another row's head":    func(e *relay.Entry) { e.Sealed.Head = other.Sealed.Head },
		"another row's answer":  func(e *relay.Entry) { e.Answer.Body = other.Answer.Body },
		"another row's header":  func(e *relay.Entry) { e.Answer.Header = other.Answer.Header },
		"another row's request": func(e *relay.Entry) { e.Request.Body = other.Request.Body },
		"another row's fields":  func(e *relay.Entry) { e.Sealed.Fields = other.Sealed.Fields },
		"another column":        func(e *relay.Entry) { e.Answer.Body = e.Request.Body },
		"a cut answer":          func(e *relay.Entry) { e.Answer.Body = e.Answer.Body[:len(e.Answer.Body)-1] },
		"an emptied answer":     func(e *relay.Entry) { e.Answer.Body = nil },
		"a clear answer":        func(e *relay.Entry) { e.Answer.Body = bytes.Repeat([]byte("paid"), 20) },
	} {
		f.finish(entry(name), answer(200))
		stored := f.raw.entry(name)
		damage(&stored)
		f.ok(f.db.EntrySeal(f.ctx, stored, nil))
		_, err := f.store.EntryGet(f.ctx, name)
		f.fails("reading "+string(name), err, relay.ErrUnreadable)
		if name != "another row's request" { // a replay does without that
			_, _, err = f.store.EntryInsert(f.ctx, entry(name), window)
			f.fails("replaying "+string(name), err, relay.ErrUnreadable)
		}
	}
	emptied := f.raw.entry(f.insert(entry("an emptied request"), window).GUID)
	emptied.Request.Body = nil
	f.ok(f.db.EntrySeal(f.ctx, emptied, nil))
	_, err := f.store.EntryGet(f.ctx, emptied.GUID)
	f.fails("reading a request that is still to be sent", err, relay.ErrUnreadable)

	listed := must(f.store.EntriesList(f.ctx, relay.Filter{Limit: many}))(f.fixture)
	equal(f.fixture, "the listed entries", len(listed), 11)
	for _, e := range listed {
		equal(f.fixture, string(e.GUID)+" is listed as unreadable", strings.Contains(e.Reason, "cannot be decrypted"), e.GUID == "another row's head" || e.GUID == "another row's fields")
	}
}

func sealedNeedsKeys(f *sealing) {
	w := f.writeMarked()
	_, _, err := f.keyless.store.EntryInsert(f.ctx, entry("kept"), window)
	f.fails("a resend", err, relay.ErrUnreadable)
	_, err = f.keyless.store.EntryGet(f.ctx, "kept")
	f.fails("an entry", err, relay.ErrUnreadable)
	_, err = f.keyless.store.JobGet(f.ctx, w.job)
	f.fails("a job", err, encryption.ErrUnreadable)
	_, err = f.keyless.store.ApprovalGet(f.ctx, w.approval)
	f.fails("an approval", err, encryption.ErrUnreadable)
}
