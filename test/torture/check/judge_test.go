package check

import (
	"go/build"
	"slices"
	"strings"
	"testing"
)

type change func(r *Run)

// breaches holds, for each rule, one change to the sound history for each way in which it bites.
var breaches = map[Rule]map[string]change{
	Lost: {
		"gone in the end":       func(r *Run) { r.Final.Inbound = slices.Delete(r.Final.Inbound, 1, 2) },
		"a row without bytes":   func(r *Run) { r.Final.Inbound[0].Served = "" },
		"gone for a while":      func(r *Run) { r.op(earlyCollect).Status = 404 },
		"served, and then gone": func(r *Run) { r.add(afterAll, Op{Kind: Download, ID: "ghost", Party: "acme", Status: 200, Got: "G"}) },
	},
	Altered: {
		"in a download": func(r *Run) { r.op(downloadFirst).Got = "2" },
		"in a receipt":  func(r *Run) { r.op(orderReceipt).Got = "X" },
		"in the end":    func(r *Run) { r.Final.Outbound[1].Served = "X" },
		"without a 201": func(r *Run) { r.op(uploadOrder).Status, r.op(collectOrder).Got = 0, "X" },
		"a reply":       func(r *Run) { r.add(afterAll, Op{Kind: Download, ID: "reply", Party: "acme", Status: 200, Got: "X"}) },
	},
	Invented: {"listed": func(r *Run) { r.Final.Inbound = append(r.Final.Inbound, Message{ID: "ghost"}) }},
	LostEntry: {
		"in the end":  func(r *Run) { r.Final.Transactions = slices.Delete(r.Final.Transactions, 1, 2) },
		"for a while": func(r *Run) { r.add(afterAll, Op{Kind: Inquire, ID: "pay", Status: 404}) },
		"sent before its claim": func(r *Run) {
			r.Book = append(r.Book, Arrival{GUID: "ghost", At: at(afterAll)})
		},
	},
	LostAck: {"no trace": func(r *Run) { r.again(ackFirst, afterAll).ID = "second" }},
	WrongReply: {
		"other bytes":     func(r *Run) { r.Final.Outbound[2].Served = "X" },
		"another partner": func(r *Run) { r.Final.Outbound[2].Partner = "globex" },
		"another code":    func(r *Run) { r.Final.Outbound[2].Metadata.Code = "B200" },
		"two":             func(r *Run) { r.Final.Outbound = append(r.Final.Outbound, r.Final.Outbound[2]) },
	},
	OddAnswer: {"500": func(r *Run) { r.again(collectOrder, afterAll).answered(500, "", "payload_altered") }},
	TwoContents: {
		"other bytes":     func(r *Run) { r.again(uploadOrder, afterAll).Sent = "X" },
		"another partner": func(r *Run) { r.again(publishFirst, afterAll).Party = "globex" },
	},
	FalseConflict: {
		"without a rival": func(r *Run) { r.op(publishSecond).Status = 409 },
		"with a rival that lost": func(r *Run) {
			r.add(afterAll, Op{Kind: Upload, ID: "order", Party: "acme", Sent: "X", Status: 409})
			r.again(uploadOrder, afterAll+10).Status = 409
		},
		"a call": func(r *Run) { r.again(replayedCall, afterAll).answered(422, "", CodeConflict) },
	},
	WrongOwner: {
		"in the end":        func(r *Run) { r.Final.Inbound[1].Partner = "globex" },
		"served to another": func(r *Run) { r.op(downloadFirst).Party = "globex" },
	},
	InfectedOut: {
		"a part":     func(r *Run) { r.add(afterAll, Op{Kind: Collect, ID: "virus", Status: 200, Broken: "reset"}) },
		"a rival's":  func(r *Run) { r.op(collectOrder).Marked = true },
		"routed":     func(r *Run) { r.Book = append(r.Book, Arrival{GUID: "virus", At: at(afterAll)}) },
		"in the end": func(r *Run) { r.Final.Inbound[1].Served = "V" },
	},
	UnscannedOut: {
		"served, then refused": func(r *Run) { r.again(collectOrder, earlyCollect-5) },
		"routed, then pending": func(r *Run) {
			r.add(publishFirst+5, Op{Kind: Receipt, ID: "transfer", Party: "acme", Status: 200, Scan: Pending})
		},
		"never clean": func(r *Run) { r.Final.Inbound[0].Scan = ScanFailed },
	},
	WrongVerdict: {
		"in the end":   func(r *Run) { r.Final.Inbound[1].Scan = Clean },
		"in a receipt": func(r *Run) { r.op(orderReceipt).Scan = "NOT_SCANNED" },
	},
	MissingEvent: {
		"in the feed":              func(r *Run) { r.Final.Feed = r.Final.Feed[:6] },
		"a verdict at the webhook": func(r *Run) { r.op(webhooks + 1).Status = 503 },
		"a publish at the webhook": func(r *Run) { r.op(webhooks + 4).Events = nil },
	},
	EarlyEvent: {
		"a verdict": func(r *Run) { r.again(webhooks, earlyCollect-5) },
		"a publish": func(r *Run) {
			r.again(webhooks+3, 1)
			r.again(downloadFirst, 5).answered(404, "", "not_found")
		},
		"an ack": func(r *Run) { r.again(webhooks+6, ackFirst-5) },
	},
	FalseEvent: {
		"rolled back":     func(r *Run) { r.again(webhooks, afterAll).Events = []Event{{"8", MessageSent, "ghost", "acme", ""}} },
		"another verdict": func(r *Run) { r.Final.Feed = append(r.Final.Feed, Event{"8", MessageReceived, "virus", "acme", Clean}) },
	},
	Skipped: {
		"by a list":        func(r *Run) { r.op(listBoth).Listed = []string{"second"} },
		"by next":          func(r *Run) { r.op(nextAfterFirst).After = "reply" },
		"by an empty list": func(r *Run) { r.op(listBoth).Listed = nil },
		"by an empty next": func(r *Run) {
			r.add(afterAll, Op{Kind: Next, Party: "acme", After: "first", Status: 404, Code: CodeNothingNew})
		},
		"a forgotten cursor": func(r *Run) {
			r.add(afterAll, Op{Kind: Next, Party: "acme", After: "second", Status: 404, Code: "unknown_cursor"})
		},
		"a vanished cursor": func(r *Run) { r.add(afterAll, Op{Kind: List, Party: "acme", After: "ghost", Status: 200}) },
		"in no list":        func(r *Run) { r.Final.Outbound[2].Partner = "globex" },
		"listed twice":      func(r *Run) { r.Final.Lists["globex"] = []string{"x", "x"} },
	},
	SkippedEvent: {"a gap": func(r *Run) { r.op(readFeed).Events = slices.Delete(r.op(readFeed).Events, 2, 3) }},
	NotServed: {
		"just after": func(r *Run) { r.op(downloadFirst).answered(404, "", "not_found") },
		"in the end": func(r *Run) { r.Final.Outbound[1].Served = "" },
	},
	Twice: {"a resend": func(r *Run) { r.Book = append(r.Book, r.Book[2]) }},
	WrongRequest: {
		"replayed to another": func(r *Run) { r.op(replayedCall).Sent = "X" },
		"changed on the way":  func(r *Run) { r.Book[2].Request = "X" },
		"routed for another":  func(r *Run) { r.Book[0].Partner = "globex" },
		"without a route":     func(r *Run) { r.op(uploadTransfer).Routed = false },
	},
	FalseFailed: {
		"executed before":    func(r *Run) { r.again(refusedCall, unknownCall+9) },
		"executed late":      func(r *Run) { r.again(refusedCall, unknownCall+3) },
		"by that very call":  func(r *Run) { r.op(unknownCall).answered(503, Failed, CodeNotExecuted) },
		"by a call of E905":  func(r *Run) { r.op(unknownCall).answered(503, "", CodeNoLedger) },
		"after it cancelled": func(r *Run) { r.op(refusedCall).answered(410, Done, CodeCancelled) },
		"in the end": func(r *Run) {
			r.Book = append(r.Book, Arrival{GUID: "abandoned", At: at(afterAll), ExecutedAt: at(afterAll)})
		},
	},
	FalseDone: {
		"another answer": func(r *Run) { r.op(replayedCall).Got = "X" },
		"too early":      func(r *Run) { r.Book[2].ExecutedAt = at(afterAll) },
		"never executed": func(r *Run) { r.Final.Transactions[1].State, r.Final.Transactions[1].Code = Done, "0000" },
	},
	DoneChanged: {
		"in a receipt": func(r *Run) {
			r.add(afterAll, Op{Kind: Receipt, ID: "transfer", Party: "acme", Status: 200, State: Done, Code: "0000"})
			r.again(afterAll, afterAll+10).State = Sent
		},
		"its state":  func(r *Run) { r.again(unknownCall, afterAll) },
		"its code":   func(r *Run) { r.again(replayedCall, afterAll).Code = "B200" },
		"its status": func(r *Run) { r.again(replayedCall, afterAll).Status = 402 },
		"in the end": func(r *Run) { r.Final.Transactions[0].State = Unknown },
	},
	Unsettled: {
		"a call":         func(r *Run) { r.Final.Transactions[1].State = Sent },
		"a scan":         func(r *Run) { r.Final.Inbound[1].Scan = Pending },
		"a sink":         func(r *Run) { r.Final.Sinks[0].Waiting = 1 },
		"a parked event": func(r *Run) { r.Final.Sinks[0].Parked = 1 },
	},
	NoReason: {
		"a call": func(r *Run) { r.Final.Transactions[1].Reason = "" },
		"a scan": func(r *Run) { r.Final.Inbound[1].Scan = ScanFailed },
	},
	NoReply: {
		"not taken up": func(r *Run) { r.op(uploadOrder).Routed = true },
		"not answered": func(r *Run) { r.Final.Outbound = r.Final.Outbound[:2] },
		"taken by a new route, and not answered": func(r *Run) {
			r.op(uploadTransfer).Routed, r.op(uploadTransfer).MayBeRouted, r.Final.Outbound = false, true, r.Final.Outbound[:2]
		},
	},
	Unrouted: {
		"by a node with the new route": func(r *Run) {
			r.op(uploadOrder).MayBeRouted, r.op(orderReceipt).State = true, Received
		},
		"and then denied by another": func(r *Run) {
			r.again(orderReceipt, afterAll)
			r.op(uploadOrder).MayBeRouted, r.op(orderReceipt).State = true, Received
		},
	},
	Unpromised: {
		"by a node with the old config": func(r *Run) {
			r.add(afterAll, Op{Kind: Receipt, ID: "transfer", Party: "acme", Status: 200, Scan: Clean})
		},
	},
	Disowned: {
		"as another's": func(r *Run) {
			r.Refusals = []Refusal{{"node0", "the database is new: run `waybill migrate --start-empty --reason TEXT`"}}
		},
		"as behind": func(r *Run) { r.Refusals = []Refusal{{"node1", "run `waybill restore --in-place`"}} },
	},
}

func judged(apply change) []Violation {
	r := sound()
	apply(r)
	return Judge(*r)
}

func TestEveryRuleBites(t *testing.T) {
	for rule, cases := range breaches {
		for name, apply := range cases {
			wantBroken(t, rule, name, apply)
		}
	}
}

func wantBroken(t *testing.T, rule Rule, name string, apply change) {
	t.Helper()
	if found := judged(apply); !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == rule }) {
		t.Errorf("%s, %s: found only %v", rule, name, found)
	}
}

func TestWhatARaceCanExplainIsNoViolation(t *testing.T) {
	for name, apply := range map[string]change{
		"nothing changed":                  func(*Run) {},
		"an upload without an answer":      func(r *Run) { r.op(uploadOrder).Status = 0 },
		"an upload that left nothing":      func(r *Run) { r.add(afterAll, Op{Kind: Upload, ID: "new", Party: "acme", Sent: "N", Status: 503}) },
		"a route that no receipt promised": func(r *Run) { r.op(uploadOrder).MayBeRouted = true },
		"a route that was being added":     func(r *Run) { r.op(uploadTransfer).Routed, r.op(uploadTransfer).MayBeRouted = false, true },
		"an identical retry":               func(r *Run) { r.again(uploadOrder, afterAll) },
		"an infected rival that lost": func(r *Run) {
			r.add(uploadOrder+1, Op{Kind: Upload, ID: "order", Sent: "X", Infected: true, Status: 409})
		},
		"a 404 during the upload":       func(r *Run) { r.again(earlyCollect, uploadOrder+1).Status = 404 },
		"a 404 for another partner":     func(r *Run) { r.add(afterAll, Op{Kind: Download, ID: "first", Party: "globex", Status: 404}) },
		"a 403 beside a download":       func(r *Run) { r.again(collectOrder, earlyCollect-1) },
		"a download that broke off":     func(r *Run) { r.op(collectOrder).Got, r.op(collectOrder).Broken = "", "reset" },
		"a repeated event":              func(r *Run) { r.again(webhooks, afterAll) },
		"an empty list during publish":  func(r *Run) { r.again(listBoth, publishFirst+1).Listed = nil },
		"E902 beside the next attempt":  func(r *Run) { r.again(refusedCall, unknownCall-1) },
		"UNKNOWN beside the first DONE": func(r *Run) { r.again(unknownCall, replayedCall+1) },
		"E905 after DONE":               func(r *Run) { r.again(replayedCall, afterAll).answered(503, "", CodeNoLedger) },
		"another request refused":       func(r *Run) { r.add(afterAll, Op{Kind: Relay, ID: "pay", Sent: "X", Status: 422, Code: CodeConflict}) },
		"an operator sends a FAILED call": func(r *Run) {
			r.op(unknownCall).answered(503, Failed, CodeNotExecuted)
			r.add(unknownCall+1, Op{Kind: Reprocess, ID: "pay"})
		},
	} {
		if found := judged(apply); len(found) > 0 {
			t.Errorf("%s: %v", name, found)
		}
	}
}

func TestTheCheckerImportsOnlyTheStandardLibrary(t *testing.T) {
	self, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range self.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("it imports %s", path)
		}
	}
}
