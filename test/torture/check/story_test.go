package check

import (
	"slices"
	"time"
)

func at(second int) time.Time { return time.Unix(int64(1000+second), 0) }

// The numbers of the ops in sound, which are also the seconds at which they start.
const (
	uploadOrder = 10 * (iota + 1)
	earlyCollect
	uploadVirus
	uploadTransfer
	publishFirst
	publishSecond
	refusedCall
	unknownCall
	replayedCall
	abandonedCall
	readFeed
	collectOrder
	orderReceipt
	listBoth
	downloadFirst
	nextAfterFirst
	ackFirst
	webhooks
	afterAll = 500
)

// sound is a small history that keeps every promise: a clean, an infected and a
// routed upload, two published messages, a call that is DONE by lookup at its
// second attempt, and one that stays FAILED.
func sound() *Run {
	feed := []Event{
		{"1", MessageReceived, "order", "acme", Clean},
		{"2", MessageReceived, "virus", "acme", Threat},
		{"3", MessageReceived, "transfer", "acme", Clean},
		{"4", MessageSent, "first", "acme", ""},
		{"5", MessageSent, "second", "acme", ""},
		{"6", MessageSent, "reply", "acme", ""},
		{"7", MessageAcknowledged, "first", "acme", ""},
	}
	reply := Message{ID: "reply", Partner: "acme", Served: "booked"}
	reply.Metadata.InReplyTo, reply.Metadata.Code = "transfer", "0000"
	r := &Run{
		Book: []Arrival{
			{GUID: "transfer", Partner: "acme", At: at(uploadTransfer + 5), Request: "T", ExecutedAt: at(uploadTransfer + 5), Answer: "booked"},
			{GUID: "pay", Op: refusedCall, At: at(refusedCall + 1), Request: "P"},
			{GUID: "pay", Op: unknownCall, At: at(unknownCall + 1), Request: "P", ExecutedAt: at(unknownCall + 8), Answer: "paid"},
		},
		Final: Final{
			Inbound: []Message{
				{ID: "order", Partner: "acme", Scan: Clean, Served: "O"},
				{ID: "virus", Partner: "acme", Scan: Threat},
				{ID: "transfer", Partner: "acme", Scan: Clean, Served: "T"},
			},
			Outbound: []Message{{ID: "first", Partner: "acme", Served: "1", AcknowledgedAt: at(ackFirst)}, {ID: "second", Partner: "acme", Served: "2"}, reply},
			Lists:    map[string][]string{"acme": {"reply", "first", "second"}},
			Transactions: []Transaction{
				{GUID: "pay", State: Done, Code: "0000", Status: 200},
				{GUID: "abandoned", State: Failed, Code: CodeNotExecuted, Reason: "held back"},
				{GUID: "transfer", State: Done, Code: "0000", Status: 200},
			},
			Feed:  feed,
			Sinks: []Sink{{Name: "hook"}},
		},
	}
	r.add(uploadOrder, Op{Kind: Upload, ID: "order", Party: "acme", Sent: "O", Status: 201})
	r.add(earlyCollect, Op{Kind: Collect, ID: "order", Status: 403})
	r.add(uploadVirus, Op{Kind: Upload, ID: "virus", Party: "acme", Sent: "V", Infected: true, Status: 201})
	r.add(uploadTransfer, Op{Kind: Upload, ID: "transfer", Party: "acme", Sent: "T", Routed: true, Status: 201})
	r.add(publishFirst, Op{Kind: Publish, ID: "first", Party: "acme", Sent: "1", Status: 201})
	r.add(publishSecond, Op{Kind: Publish, ID: "second", Party: "acme", Sent: "2", Status: 201})
	r.add(refusedCall, Op{Kind: Relay, ID: "pay", Sent: "P", Status: 503, State: Failed, Code: CodeNotExecuted})
	r.add(unknownCall, Op{Kind: Relay, ID: "pay", Sent: "P", Status: 504, State: Unknown, Code: "E901"})
	r.add(replayedCall, Op{Kind: Relay, ID: "pay", Sent: "P", Status: 200, State: Done, Code: "0000", Got: "paid"})
	r.add(abandonedCall, Op{Kind: Relay, ID: "abandoned", Sent: "A", Status: 503, State: Failed, Code: CodeNotExecuted})
	r.add(readFeed, Op{Kind: Feed, Status: 200, Events: slices.Clone(feed[:6])})
	r.add(collectOrder, Op{Kind: Collect, ID: "order", Status: 200, Got: "O"})
	r.add(orderReceipt, Op{Kind: Receipt, ID: "order", Party: "acme", Status: 200, Got: "O", Scan: Clean})
	r.add(listBoth, Op{Kind: List, Party: "acme", After: "reply", Status: 200, Listed: []string{"first", "second"}})
	r.add(downloadFirst, Op{Kind: Download, ID: "first", Party: "acme", Status: 200, Got: "1"})
	r.add(nextAfterFirst, Op{Kind: Next, ID: "second", Party: "acme", After: "first", Status: 200, Got: "2"})
	r.add(ackFirst, Op{Kind: Ack, ID: "first", Party: "acme", Status: 204})
	for i, e := range feed {
		r.add(webhooks+i, Op{Kind: Webhook, Status: 204, Events: []Event{e}})
	}
	return r
}

// The numbers of the ops that withCard adds.
const (
	takenCall = 300 + 10*iota
	decidedCall
	obscureCall
	reversedCall
	decidedHook
	reversedHook
)

// The places of what withCard adds to the book and to the final transactions.
const (
	deferred = 3 + iota
	undone
)

// withCard makes a change to the sound history with more in it: a call that is PENDING
// and then approved, one that is reversed, word of both ends, and two reloads.
func withCard(apply change) change {
	return func(r *Run) {
		r.ResolveWait, r.Expiring, r.AnnouncesEnds = 5*time.Second, "card", true
		r.Reloads = []Reload{{Revision: Revision{0, 2}, Applied: true, End: at(takenCall + 5)}, {Revision: Revision{0, 3}, Unfit: true, Refused: true, End: at(takenCall + 6)}}
		r.Book = append(r.Book,
			Arrival{GUID: "later", Op: takenCall, At: at(takenCall + 1), ExecutedAt: at(takenCall + 1), Deferred: true, DecidedAt: at(takenCall + 5), Answer: "decided", Config: Revision{0, 1}},
			Arrival{GUID: "undone", Op: obscureCall, At: at(obscureCall + 1), ExecutedAt: at(obscureCall + 1), UndoneAt: at(obscureCall + 7), Answer: "unheard", Config: Revision{0, 2}})
		r.Reversals = []Reversal{{GUID: "undone", At: at(obscureCall + 7), Confirmed: true}}
		r.Final.Transactions = append(r.Final.Transactions,
			Transaction{GUID: "later", State: Done, Code: "0000", Outcome: "approved", Status: 200},
			Transaction{GUID: "undone", State: Done, Code: CodeReversed, Outcome: "reversed"})
		r.Final.Endings = []Ending{{"later", "0000", "approved"}, {"undone", CodeReversed, "reversed"}}
		r.add(takenCall, Op{Kind: Relay, ID: "later", Sent: "L", Status: 202, State: Taken, Code: "E903"})
		r.add(decidedCall, Op{Kind: Relay, ID: "later", Sent: "L", Status: 200, State: Done, Code: "0000", Got: "decided"})
		r.add(obscureCall, Op{Kind: Relay, ID: "undone", Sent: "U", Status: 504, State: Unknown, Code: "E901"})
		r.add(reversedCall, Op{Kind: Relay, ID: "undone", Sent: "U", Status: 410, State: Done, Code: CodeReversed, Got: "problem"})
		r.add(decidedHook, Op{Kind: Webhook, Status: 204, Ending: new(r.Final.Endings[0])})
		r.add(reversedHook, Op{Kind: Webhook, Status: 204, Ending: new(r.Final.Endings[1])})
		apply(r)
	}
}

// add appends an op that takes two seconds.
func (r *Run) add(number int, op Op) {
	op.Number, op.Start, op.End = number, at(number), at(number+2)
	r.Ops = append(r.Ops, op)
}

func (r *Run) op(number int) *Op {
	return &r.Ops[slices.IndexFunc(r.Ops, func(op Op) bool { return op.Number == number })]
}

// again repeats an op at another time, and returns the copy.
func (r *Run) again(number, when int) *Op {
	r.add(when, *r.op(number))
	return r.op(when)
}

func (o *Op) answered(status int, state State, code string) {
	o.Status, o.State, o.Code, o.Got, o.Scan, o.Listed = status, state, code, "", "", nil
}
