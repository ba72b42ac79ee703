package storetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

var operatorChecks = checks{
	"EntriesFindFilters":        entriesFindFilters,
	"AFindStopsAndGoesOn":       aFindStopsAndGoesOn,
	"AFindGoesByTime":           aFindGoesByTime,
	"MessagesFindFilters":       messagesFindFilters,
	"NamesAreFoundInAnyCase":    namesAreFoundInAnyCase,
	"FilesThatWaitAreCounted":   filesThatWaitAreCounted,
	"ErasedMessagesNeedNobody":  erasedMessagesNeedNobody,
	"ASeenMarkIsForOneStatus":   aSeenMarkIsForOneStatus,
	"PrefixesAndPartners":       prefixesAndPartners,
	"AJobIsInsertedOnce":        aJobIsInsertedOnce,
	"AJobKeepsItsFirstResults":  aJobKeepsItsFirstResults,
	"ANewJobDeletesExpiredOnes": aNewJobDeletesExpiredOnes,
}

var wholeList = search.Page{Limit: many, Count: many, Read: many}

func guidsOf(entries []relay.Entry) string {
	return fmt.Sprint(pluck(entries, func(e relay.Entry) relay.GUID { return e.GUID }))
}

func listedIDs(messages []search.Message) []exchange.MessageID {
	return pluck(messages, func(m search.Message) exchange.MessageID { return m.ID })
}

func entriesFindFilters(f *fixture) {
	f.fillLedger()
	f.insert(entry("i", toTarget("cards"), inState(relay.Failed), func(e *relay.Entry) { e.Caller, e.Attempts = awkward, 3 }), window)
	for _, c := range []struct {
		filter search.Entries
		want   string
	}{
		{search.Entries{}, "[i h g f e d c b a]"},
		{search.Entries{State: relay.Sent}, "[h b a]"},
		{search.Entries{State: relay.Sent, Target: "bank"}, "[h a]"},
		{search.Entries{State: relay.Done, Target: "cards"}, "[f]"},
		{search.Entries{Caller: awkward}, "[i]"},
		{search.Entries{Caller: awkward, State: relay.Done}, "[]"},
		{search.Entries{ReplyPending: true}, "[f e]"},
		{search.Entries{ReplyPending: true, StuckFor: long}, "[f]"},
		{search.Entries{State: relay.Sent, StuckFor: time.Microsecond}, "[h]"},
		{search.Entries{State: relay.Failed, MinAttempts: map[relay.TargetName]int{"cards": 4}}, "[]"},
		{search.Entries{State: relay.Failed, MinAttempts: map[relay.TargetName]int{"cards": 3, "bank": 9}}, "[i]"},
		{search.Entries{State: relay.Failed, MinAttempts: map[relay.TargetName]int{"bank": 9}}, "[i]"},
		{search.Entries{Seqs: []int64{f.entry("a").Seq, f.entry("d").Seq}}, "[d a]"},
		{search.Entries{Seqs: []int64{f.entry("a").Seq, f.entry("d").Seq}, State: relay.Sent}, "[a]"},
		{search.Entries{Seqs: []int64{}}, "[]"},
	} {
		found := must(f.store.EntriesFind(f.ctx, c.filter, wholeList))(f)
		equal(f, fmt.Sprintf("%+v", c.filter), guidsOf(found.Rows), c.want)
		f.holds("all are counted", found.Count == len(found.Rows) && found.StoppedAt == 0)
	}
	f.insert(entry("partial", toTarget("cards"), inState(relay.Failed), func(e *relay.Entry) { e.Partial = true }), window)
	f.finds(search.Entries{State: relay.Failed, MinAttempts: map[relay.TargetName]int{"cards": 4}}, "[partial]")
	found := must(f.store.EntriesFind(f.ctx, search.Entries{}, search.Page{Limit: 2, Count: 5, Read: many, OldestFirst: true, PastSeq: f.entry("a").Seq}))(f)
	equal(f, "a page", fmt.Sprint(guidsOf(found.Rows), found.Count), "[b c]5")
}

func aFindStopsAndGoesOn(f *fixture) {
	for i, caller := range "xyyyyxyx" {
		f.insert(entry(relay.GUID(fmt.Sprint(i)), func(e *relay.Entry) { e.Caller = relay.Caller(caller) }), window)
	}
	for oldestFirst, want := range map[bool]string{false: "[7 5] [] [0]", true: "[0] [5] [7]"} {
		page := search.Page{OldestFirst: oldestFirst, Limit: many, Count: many, Read: 3}
		var steps []string
		for more := true; more; more = page.PastSeq != 0 {
			found := must(f.store.EntriesFind(f.ctx, search.Entries{Caller: "x"}, page))(f)
			equal(f, "count", found.Count, len(found.Rows))
			steps, page.PastSeq = append(steps, guidsOf(found.Rows)), found.StoppedAt
		}
		equal(f, "steps", strings.Join(steps, " "), want)
	}
}

func aFindGoesByTime(f *fixture) {
	var times []time.Time
	for n := range 3 {
		tick()
		times = append(times, f.now())
		tick()
		f.insert(entry(relay.GUID(fmt.Sprint(n))), window)
		f.put(inbound(n))
		f.put(outbound(n))
		f.ok(f.store.AuditAppend(f.ctx, auditEntry(fmt.Sprint(n))))
	}
	for _, c := range []struct {
		from, to time.Time
		want     []int
	}{
		{times[1], time.Time{}, []int{2, 1}},
		{time.Time{}, times[2], []int{1, 0}},
		{times[1], times[2], []int{1}},
		{time.Time{}, times[0], nil},
		{times[2].Add(long), time.Time{}, nil},
	} {
		page := wholeList
		page.From, page.To = c.from, c.to
		equal(f, "entries", guidsOf(must(f.store.EntriesFind(f.ctx, search.Entries{State: relay.Sent}, page))(f).Rows), fmt.Sprint(c.want))
		equal(f, "the trail", fmt.Sprint(subjectsOf(must(f.store.AuditFind(f.ctx, "", page))(f).Rows)), fmt.Sprint(c.want))
		for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
			lists(f, "messages", listedIDs(must(f.store.MessagesFind(f.ctx, search.Messages{Direction: direction}, page))(f).Rows), ids(c.want...)...)
		}
	}
	lists(f, "a subject", subjectsOf(must(f.store.AuditFind(f.ctx, "1", wholeList))(f).Rows), "1")
}

func (f *fixture) found(filter search.Messages, want ...int) []search.Message {
	f.Helper()
	found := must(f.store.MessagesFind(f.ctx, filter, wholeList))(f)
	lists(f, fmt.Sprintf("%+v", filter), listedIDs(found.Rows), ids(want...)...)
	equal(f, "count", found.Count, len(want))
	return found.Rows
}

func messagesFindFilters(f *fixture) {
	reference := func(text string) messageOption { return func(m *exchange.Message) { m.PartnerReference = text } }
	for direction, sample := range map[exchange.Direction]func(int, ...messageOption) *exchange.Message{exchange.Inbound: inbound, exchange.Outbound: outbound} {
		first := f.put(sample(1, ofPartner("a"), reference("Po-7 "+awkward)))
		f.put(sample(2, ofPartner("b"), reference("PO-7 "+awkward)))
		f.put(sample(3, ofPartner("a"), reference("")))
		f.found(search.Messages{Direction: direction, Partner: "a"}, 3, 1)
		f.found(search.Messages{Direction: direction, Reference: "po-7 " + awkward}, 2, 1)
		f.found(search.Messages{Direction: direction, Reference: "po-7"})
		rows := f.found(search.Messages{Direction: direction, Reference: "pO-7 " + awkward, Partner: "a"}, 1)
		equal(f, "a row", rows[0].Message, *f.record(first.Key()).Message)
	}
	f.put(inbound(4, ofPartner("a"), withStatus(exchange.ThreatsFound)))
	f.put(inbound(5, ofPartner("a"), withStatus(exchange.NoThreatsFound)))
	for n, status := range map[int]exchange.ScanStatus{4: exchange.ThreatsFound, 5: exchange.NoThreatsFound} {
		f.found(search.Messages{Direction: exchange.Inbound, Status: status}, n)
		f.found(search.Messages{Direction: exchange.Inbound, Status: status, Partner: "a"}, n)
		f.found(search.Messages{Direction: exchange.Inbound, Status: status, Partner: "b"})
	}
}

func aSeenMarkIsForOneStatus(f *fixture) {
	mark := func(n int, action audit.Action, status exchange.ScanStatus) {
		tick()
		f.ok(f.store.AuditAppend(f.ctx, audit.Entry{Action: action, Subject: string(id(n)), Detail: string(status)}))
		tick()
	}
	mark(4, audit.MessageSeen, exchange.ThreatsFound) // of an earlier message under that id
	for n := 1; n <= 4; n++ {
		f.put(inbound(n, withStatus(exchange.ThreatsFound)))
	}
	mark(1, audit.MessageSeen, exchange.ThreatsFound)
	mark(2, audit.MessageSeen, exchange.ScanFailed)
	mark(3, audit.MessageRescan, exchange.ThreatsFound)
	f.found(search.Messages{Direction: exchange.Inbound, Status: exchange.ThreatsFound, Unseen: true}, 4, 3, 2)
	rows := f.found(search.Messages{Direction: exchange.Inbound}, 4, 3, 2, 1)
	lists(f, "marks", pluck(rows, func(m search.Message) bool { return m.Seen }), false, false, false, true)
}

func prefixesAndPartners(f *fixture) {
	for _, guid := range []relay.GUID{"ab~", "ab", "a%c", "AB1", "ab-1", "ac"} {
		f.insert(entry(guid), window)
	}
	equal(f, "a prefix", guidsOf(must(f.store.EntriesByPrefix(f.ctx, "ab", many))(f)), "[ab ab-1 ab~]")
	equal(f, "a limit", guidsOf(must(f.store.EntriesByPrefix(f.ctx, "ab", 1))(f)), "[ab]")
	equal(f, "a percent sign", guidsOf(must(f.store.EntriesByPrefix(f.ctx, "a%", many))(f)), "[a%c]")

	lists(f, "no partners", must(f.store.PartnersList(f.ctx, exchange.Inbound, many))(f))
	for n, partner := range []exchange.PartnerID{"b", "a", "b", "c"} {
		f.put(inbound(n, ofPartner(partner)))
	}
	f.put(outbound(1, ofPartner("d")))
	lists(f, "ids", listedIDs(must(f.store.MessagesByID(f.ctx, search.Table{Direction: exchange.Inbound}, id(1), id(2), many))(f)), ids(1, 2)...)
	lists(f, "outbound ids", listedIDs(must(f.store.MessagesByID(f.ctx, search.Table{Direction: exchange.Outbound}, id(0), id(3), many))(f)), id(1))
	lists(f, "partners", must(f.store.PartnersList(f.ctx, exchange.Inbound, many))(f), "a", "b", "c")
	lists(f, "two partners", must(f.store.PartnersList(f.ctx, exchange.Inbound, 2))(f), "a", "b")
	lists(f, "outbound partners", must(f.store.PartnersList(f.ctx, exchange.Outbound, many))(f), "d")
}

var sampleOrder = job.Request{
	Action: "settle-done", Reason: awkward, Answer: &job.Answer{Status: 200, Body: "\x00" + awkward},
	Rows: []job.Row{{Subject: "a", Attempt: new(0)}, {Subject: "b", Cursor: 7}},
}

func aJobIsInsertedOnce(f *fixture) {
	_, err := f.store.JobGet(f.ctx, "j")
	f.fails("an unknown job", err, job.ErrNotFound)
	start, inserted := f.now(), make([]bool, 8)
	for _, err := range together(len(inserted), func(i int) (err error) {
		inserted[i], err = f.store.JobInsert(f.ctx, "j", fmt.Sprint(i), sampleOrder, long)
		return err
	}) {
		f.ok(err)
	}
	winner := slices.Index(inserted, true)
	f.holds("one insert wins", winner >= 0 && !slices.Contains(inserted[winner+1:], true))
	record := must(f.store.JobGet(f.ctx, "j"))(f)
	f.since("StartedAt", record.StartedAt, start)
	equal(f, "the job", record, job.Record{Actor: fmt.Sprint(winner), Request: sampleOrder, StartedAt: record.StartedAt, Idle: record.Idle})
}

func aJobKeepsItsFirstResults(f *fixture) {
	must(f.store.JobInsert(f.ctx, "j", "ops", sampleOrder, long))(f)
	second := job.Result{Row: 1, Effect: job.Applied, Change: &relay.Change{GUID: "b", State: relay.Done}, Detail: awkward}
	f.ok(f.store.JobReport(f.ctx, "j", []job.Result{second}, false))
	tick()
	record := must(f.store.JobGet(f.ctx, "j"))(f)
	f.holds("it runs, and has been idle", !record.Ended && record.Idle > 0)
	first, reported := job.Result{Effect: job.LeftOut, Status: 409}, f.now()
	f.ok(f.store.JobReport(f.ctx, "j", []job.Result{{Row: 1, Effect: job.Broken}, first}, true))
	f.ok(f.store.JobReport(f.ctx, "j", nil, true))
	record = must(f.store.JobGet(f.ctx, "j"))(f)
	lists(f, "results", record.Results, first, second)
	f.holds("it has ended, and its idle time began anew", record.Ended && record.Idle <= f.now().Sub(reported))
}

func aNewJobDeletesExpiredOnes(f *fixture) {
	must(f.store.JobInsert(f.ctx, "old", "ops", sampleOrder, long))(f)
	f.ok(f.store.JobReport(f.ctx, "old", []job.Result{{Effect: job.Applied}}, true))
	tick()
	must(f.store.JobInsert(f.ctx, "new", "ops", sampleOrder, 0))(f)
	f.ok(f.store.JobReport(f.ctx, "old", []job.Result{{Effect: job.Applied}}, true))
	_, err := f.store.JobGet(f.ctx, "old")
	f.fails("an expired job", err, job.ErrNotFound)
	f.holds("its id is free", must(f.store.JobInsert(f.ctx, "old", "ops", sampleOrder, long))(f))
	lists(f, "its results", must(f.store.JobGet(f.ctx, "old"))(f).Results)
}
