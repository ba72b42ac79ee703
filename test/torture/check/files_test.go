package check

import (
	"slices"
	"testing"
)

// The numbers of the ops that withFiles adds.
const (
	putHalf = 600 + 10*iota
	putDropped
	putWhole
	putChecksum
	renameDocument
	eraseDocument
	collectErased
	writeWatched
	writeAnew
	publishStatement
	publishNewer
	browseBoth
	fetchStatement
	removeStatement
	removeAgain
	fetchReply
	pickUpWatched
	pickUpAnew
	fileHooks
	afterFiles = 900
)

// The places of what withFiles adds to the final messages.
const (
	halfFile = 3 + iota
	wholeFile
	erasedFile
	watchedFile
	anewFile

	statement, newerStatement = 3, 4
)

// withFiles makes a change to the sound history with files in it. A CSV file is closed in
// half, dropped, and sent whole with its checksum. A document is renamed, erased and cancelled. A
// watched file is written twice. Of two statements with one name, the first is fetched and removed.
func withFiles(apply change) change {
	return func(r *Run) {
		file := func(id, messageType, name string, content Digest) Message {
			return Message{ID: id, Partner: "acme", Type: messageType, Name: name, Scan: Clean, SHA256: content, Served: content}
		}
		reply := func(id, to, code string, content Digest) Message {
			m := Message{ID: id, Partner: "acme", Served: content}
			m.Metadata.InReplyTo, m.Metadata.Code = to, code
			return m
		}
		f := &r.Final
		f.Inbound = append(f.Inbound,
			Message{ID: "half", Partner: "acme", Type: "Transfer", Name: "a.csv", Scan: Waiting, ScanReason: "no checksum", SHA256: "H"},
			file("whole", "Transfer", "a.csv", "W"),
			Message{ID: "erased", Partner: "acme", Type: "Transfer", Name: "b.xml", Scan: Clean, SHA256: "E", ErasedAt: at(eraseDocument)},
			file("watched", "Order", "c.csv", "C"), file("anew", "Order", "c.csv", "C"))
		f.Outbound = append(f.Outbound,
			Message{ID: "statement", Partner: "acme", Name: "s.csv", Served: "S", AcknowledgedAt: at(removeStatement)},
			Message{ID: "newer", Partner: "acme", Name: "s.csv", Served: "N"},
			reply("booking", "whole", "0000", "booked too"), reply("cancellation", "erased", CodeCancelled, "not executed"))
		f.Lists["acme"] = append(f.Lists["acme"], "statement", "newer", "booking", "cancellation")
		f.Transactions = append(f.Transactions,
			Transaction{GUID: "whole", State: Done, Code: "0000", Status: 200}, Transaction{GUID: "erased", State: Done, Code: CodeCancelled})
		r.Book = append(r.Book, Arrival{GUID: "whole", Partner: "acme", At: at(putChecksum + 5), Request: "W", ExecutedAt: at(putChecksum + 5), Answer: "booked too"})

		put := Op{Kind: Put, Party: "acme", Type: "Transfer", Name: "a.csv", Sent: "W", Routed: true, Status: 201}
		r.add(putWhole, put)
		r.again(putWhole, putChecksum).Kind = Checksum
		put.Sent, put.Cut = "H", Halved
		r.add(putHalf, put)
		put.Sent, put.Cut, put.Status = "D", Dropped, 0
		r.add(putDropped, put)
		r.add(renameDocument, Op{Kind: Rename, Party: "acme", Type: "Transfer", Name: "b.xml", Sent: "E", Document: true, Routed: true, Status: 201})
		r.add(eraseDocument, Op{Kind: Erase, ID: "erased", Status: 200})
		r.add(collectErased, Op{Kind: Collect, ID: "erased", Status: 410})
		r.add(writeWatched, Op{Kind: Watched, ID: "watched", Party: "acme", Type: "Order", Name: "c.csv", Sent: "C", Status: 201})
		r.again(writeWatched, writeAnew).ID = "anew"
		r.add(publishStatement, Op{Kind: Publish, ID: "statement", Party: "acme", Sent: "S", Status: 201})
		r.add(publishNewer, Op{Kind: Publish, ID: "newer", Party: "acme", Sent: "N", Status: 201})
		r.add(browseBoth, Op{Kind: Browse, Party: "acme", Status: 200, Listed: []string{"second.txt", "reply.json", "s.csv"}})
		r.add(fetchStatement, Op{Kind: Fetch, Party: "acme", Name: "s.csv", Status: 200, Got: "S"})
		r.add(removeStatement, Op{Kind: Remove, Party: "acme", Name: "s.csv", Sent: "S", Status: 204})
		r.again(removeStatement, removeAgain).Status = 409
		r.add(fetchReply, Op{Kind: Fetch, Party: "acme", Name: "booking.json", Status: 200, Got: "booked too"})
		r.Collected = "Order"
		r.add(pickUpWatched, Op{Kind: Pickup, Name: "c.csv", Status: 200, Got: "C"})
		r.again(pickUpWatched, pickUpAnew)

		events := []Event{{Type: MessageAcknowledged, ID: "statement"}}
		for _, m := range f.Inbound[wholeFile:] {
			events = append(events, Event{Type: MessageReceived, ID: m.ID, Scan: Clean})
		}
		for _, m := range f.Outbound[statement:] {
			events = append(events, Event{Type: MessageSent, ID: m.ID})
		}
		for i, e := range events {
			e.Cursor, e.Partner = e.Type+e.ID, "acme"
			f.Feed = append(f.Feed, e)
			r.add(fileHooks+i, Op{Kind: Webhook, Status: 204, Events: []Event{e}})
		}
		apply(r)
	}
}

func (r *Run) addTwin(of int) *Message {
	r.Final.Inbound = append(r.Final.Inbound, r.Final.Inbound[of])
	twin := &r.Final.Inbound[len(r.Final.Inbound)-1]
	twin.ID = "twin"
	return twin
}

func (r *Run) dropInbound(place int) {
	r.Final.Inbound = slices.Delete(r.Final.Inbound, place, place+1)
}

// vouchForHalf gives the file that waits a checksum, as if it were whole and its name had no other.
func (r *Run) vouchForHalf() {
	r.op(putHalf).Cut = ""
	r.again(putHalf, putHalf+3).Kind = Checksum
}

var fileBreaches = map[Rule]map[string]change{
	HalfFile: {
		"at the bank":        func(r *Run) { r.Book = append(r.Book, Arrival{GUID: "half", At: at(afterFiles)}) },
		"in a download":      func(r *Run) { r.add(afterFiles, Op{Kind: Collect, ID: "half", Status: 200}) },
		"past the gate":      func(r *Run) { r.Final.Inbound[halfFile].Scan = Clean },
		"never closed":       func(r *Run) { r.addTwin(halfFile).SHA256 = "D" },
		"renamed, if broken": func(r *Run) { r.op(putDropped).Kind, r.op(putDropped).Status = Rename, 201 },
	},
	Unproven: {
		"before its checksum":   func(r *Run) { r.Book[len(r.Book)-1].At = at(putWhole + 5) },
		"on another's checksum": func(r *Run) { r.op(putChecksum).Sent = "X" },
	},
	Doubled: {
		"by SFTP":    func(r *Run) { r.addTwin(wholeFile) },
		"by a watch": func(r *Run) { r.addTwin(watchedFile) },
		"by collect": func(r *Run) { r.again(pickUpAnew, afterFiles) },
	},
	Unread: {
		"by a repeated rm": func(r *Run) { r.Final.Outbound[newerStatement].AcknowledgedAt = at(removeAgain) },
		"after a part":     func(r *Run) { r.op(fetchStatement).Got = "" },
	},
	Unerased: {
		"served afterwards": func(r *Run) { r.op(collectErased).Status = 200 },
		"served in the end": func(r *Run) { r.Final.Inbound[erasedFile].Served = "E" },
		"forgotten":         func(r *Run) { r.again(eraseDocument, afterFiles).ID = "whole" },
	},
	Lost: {
		"a closed file":  func(r *Run) { r.dropInbound(halfFile) },
		"a renamed file": func(r *Run) { r.again(renameDocument, afterFiles).Name = "other.xml" },
		"a file never told": func(r *Run) {
			r.add(afterFiles, Op{Kind: Watched, Party: "acme", Type: "Order", Name: "c.csv", Sent: "C"})
		},
		"erased unasked":       func(r *Run) { r.Final.Inbound[wholeFile].ErasedAt = at(afterFiles) },
		"gone before it was":   func(r *Run) { r.again(collectErased, eraseDocument-5) },
		"a file without bytes": func(r *Run) { r.Final.Inbound[wholeFile].Served = "" },
	},
	Invented: {"a draft": func(r *Run) { r.addTwin(wholeFile).Name = "a.csv.part" }},
	Altered: {
		"by SFTP":    func(r *Run) { r.op(fetchReply).Got = "S" },
		"by collect": func(r *Run) { r.op(pickUpAnew).Got = "H" },
	},
	InfectedOut: {
		"by SFTP":    func(r *Run) { r.op(putWhole).Infected = true },
		"by collect": func(r *Run) { r.op(pickUpAnew).Marked = true },
	},
	Skipped: {
		"by a listing": func(r *Run) { r.op(browseBoth).Listed = r.op(browseBoth).Listed[:2] },
		"by collect":   func(r *Run) { r.Collected = "Transfer" },
	},
	Unsettled: {"a proved file waits": (*Run).vouchForHalf},
	WrongVerdict: {
		"a document waits":            func(r *Run) { r.op(putHalf).Cut, r.op(putHalf).Document = "", true },
		"a file for no route waits":   func(r *Run) { r.op(putHalf).Routed = false },
		"an upload by HTTP is ERASED": func(r *Run) { r.op(orderReceipt).Scan = Erased },
	},
	NoReason:   {"a file waits": func(r *Run) { r.Final.Inbound[halfFile].ScanReason = "" }},
	LostAck:    {"an rm": func(r *Run) { r.again(removeStatement, afterFiles).Sent = "N" }},
	Twice:      {"a file": func(r *Run) { r.Book = append(r.Book, r.Book[len(r.Book)-1]) }},
	NoReply:    {"a watched file": func(r *Run) { r.op(writeAnew).Routed = true }},
	FalseEvent: {"of a file that waits": func(r *Run) { r.op(fileHooks + 1).Events[0].ID = "half" }},
	EarlyEvent: {
		"before any rm": func(r *Run) { r.again(fileHooks, removeStatement-5) },
		"while it waits": func(r *Run) {
			r.add(afterFiles, Op{Kind: Receipt, ID: "whole", Party: "acme", Status: 200, Scan: Waiting})
		},
	},
}

func TestEveryRuleBitesOnFiles(t *testing.T) {
	for rule, cases := range fileBreaches {
		for name, apply := range cases {
			wantBroken(t, rule, name, withFiles(apply))
		}
	}
}

func TestWhatARaceCanExplainOfFilesIsNoViolation(t *testing.T) {
	for name, apply := range map[string]change{
		"nothing changed":            func(*Run) {},
		"a file sent again":          func(r *Run) { r.again(putWhole, afterFiles).Kind = Rename },
		"an erased file sent again":  func(r *Run) { r.again(renameDocument, afterFiles) },
		"a close without an answer":  func(r *Run) { r.op(putHalf).Status = 0 },
		"a close that left nothing":  func(r *Run) { r.op(putHalf).Status = 0; r.dropInbound(halfFile) },
		"a checksum before its file": func(r *Run) { r.again(putChecksum, putWhole-5); r.Book[len(r.Book)-1].At = at(putWhole + 1) },
		"a checksum without an answer": func(r *Run) {
			r.vouchForHalf()
			r.op(putHalf + 3).Status = 0
		},
		"a late close takes over the name": func(r *Run) {
			r.vouchForHalf()
			r.again(putWhole, putHalf-5).Status = 0
		},
		"a download beside the erasure": func(r *Run) { r.again(collectErased, eraseDocument+1).Status = 200 },
		"a listing during a publish":    func(r *Run) { r.again(browseBoth, publishNewer+1).Listed = []string{"second.txt", "reply.json"} },
		"an rm without an answer":       func(r *Run) { r.op(removeStatement).Status, r.op(removeAgain).Status = 0, 404 },
		"saved, and then erased": func(r *Run) {
			r.Final.Inbound[erasedFile].Type, r.op(renameDocument).Type = "Order", "Order"
			r.add(afterFiles, Op{Kind: Pickup, Name: "b.xml", Status: 200, Got: "E"})
		},
	} {
		if found := judged(withFiles(apply)); len(found) > 0 {
			t.Errorf("%s: %v", name, found)
		}
	}
}
