package check

import (
	"testing"
	"time"
)

// cardBreaches is breaches for the history of withCard.
var cardBreaches = map[Rule]map[string]change{
	Undone: {
		"approved, then reversed":   func(r *Run) { r.op(obscureCall).answered(200, Done, "0000") },
		"reversed, then approved":   func(r *Run) { r.op(reversedCall).answered(200, Done, "0000") },
		"PENDING, then reversed":    func(r *Run) { r.op(obscureCall).answered(202, Taken, "E903") },
		"approved, and nobody asks": func(r *Run) { r.Final.Transactions[undone].Code = "0000" },
	},
	FalseReversed: {
		"without a confirmation":  func(r *Run) { r.Reversals[0].Confirmed = false },
		"before the confirmation": func(r *Run) { r.Reversals[0].At = at(afterAll) },
		"the request came after":  func(r *Run) { r.Book[undone].UndoneAt = time.Time{} },
		"before it was undone":    func(r *Run) { r.Book[undone].UndoneAt = at(afterAll) },
		"in the end":              func(r *Run) { r.op(reversedCall).answered(0, "", ""); r.Reversals = nil },
	},
	StrayReversal: {
		"before resolve_after": func(r *Run) { r.Reversals[0].At = at(obscureCall + 4) },
		"of a FAILED call":     func(r *Run) { r.Reversals = append(r.Reversals, Reversal{GUID: "abandoned", At: at(afterAll)}) },
		"of a DONE call":       func(r *Run) { r.Reversals = append(r.Reversals, Reversal{GUID: "later", At: at(afterAll)}) },
		"of nothing":           func(r *Run) { r.Reversals = append(r.Reversals, Reversal{GUID: "ghost", At: at(afterAll)}) },
	},
	Reopened: {
		"PENDING, then FAILED":    func(r *Run) { r.again(takenCall, takenCall+3).answered(503, Failed, CodeNotExecuted) },
		"PENDING, then UNKNOWN":   func(r *Run) { r.again(takenCall, takenCall+3).answered(504, Unknown, "E901") },
		"reversing, then sent":    func(r *Run) { r.again(obscureCall, obscureCall+8).answered(409, Sent, "E903") },
		"reversing, then PENDING": func(r *Run) { r.again(obscureCall, obscureCall+8).answered(202, Taken, "E903") },
	},
	FalseTaken: {
		"decided at once": func(r *Run) { r.Book[deferred].Deferred = false },
		"too early":       func(r *Run) { r.Book[deferred].ExecutedAt = at(takenCall + 4) },
	},
	FalseDone: {
		"before the decision": func(r *Run) { r.Book[deferred].DecidedAt = at(afterAll) },
		"without a decision":  func(r *Run) { r.Book[deferred].DecidedAt = time.Time{} },
	},
	Unsettled: {
		"still PENDING": func(r *Run) { r.Final.Transactions[deferred].State = Taken },
		"not expired":   func(r *Run) { r.Final.Transactions[1].Target = "card" },
	},
	MissingEvent: {
		"of a PENDING call":  func(r *Run) { r.Final.Endings = r.Final.Endings[1:] },
		"of a reversed call": func(r *Run) { r.op(reversedHook).Status = 503 },
		"of a routed one":    func(r *Run) { r.Final.Transactions[2].Route = "transfers" },
		"of an async call":   func(r *Run) { r.again(refusedCall, refusedCall-3).answered(202, Received, "E903") },
		"of an UNKNOWN call": func(r *Run) { r.again(unknownCall, unknownCall+3).Kind = Inquire },
		"of a call found":    func(r *Run) { r.Final.Transactions[0].SettledBy = "lookup" },
	},
	EarlyEvent: {"of an end": func(r *Run) { r.again(decidedHook, takenCall-5) }},
	FalseEvent: {
		"another outcome": func(r *Run) { r.op(reversedHook).Ending.Outcome = "approved" },
		"another code":    func(r *Run) { r.Final.Endings[0].Code = "B200" },
		"of an open one": func(r *Run) {
			r.Final.Endings = append(r.Final.Endings, Ending{GUID: "abandoned", Code: CodeNotExecuted})
		},
	},
	WrongConfig: {
		"an unfit one is taken":    func(r *Run) { r.Reloads[1].Applied, r.Reloads[1].End = true, at(afterAll) },
		"a fit one is refused":     func(r *Run) { r.Reloads[0].Applied, r.Reloads[0].Refused = false, true },
		"a refused one is used":    func(r *Run) { r.Book[undone].Config.Number = 3 },
		"the old one stays in use": func(r *Run) { r.Book[undone].Config.Number = 1 },
		"two are mixed":            func(r *Run) { r.Book[undone].Missigned = true },
	},
}

func TestEveryRuleBitesAtTheCardDesk(t *testing.T) {
	for rule, cases := range cardBreaches {
		for name, apply := range cases {
			wantBroken(t, rule, name, withCard(apply))
		}
	}
}

func TestWhatARaceCanExplainAtTheCardDeskIsNoViolation(t *testing.T) {
	for name, apply := range map[string]change{
		"nothing changed":               func(*Run) {},
		"a reversal of nothing":         func(r *Run) { r.Book = r.Book[:undone] },
		"a repeat after the end":        func(r *Run) { r.Reversals = append(r.Reversals, Reversal{GUID: "undone", At: at(afterAll)}) },
		"UNKNOWN during the reversal":   func(r *Run) { r.again(obscureCall, obscureCall+8) },
		"SENT beside the first PENDING": func(r *Run) { r.again(takenCall, takenCall+1).answered(409, Sent, "E903") },
		"a repeated event":              func(r *Run) { r.again(reversedHook, afterAll) },
		"a call during the reload":      func(r *Run) { r.Book[undone].Config.Number, r.Reloads[0].End = 1, at(obscureCall+1) },
		"another node's old config":     func(r *Run) { r.Book[undone].Config = Revision{1, 1} },
		"a node that ends in a reload":  func(r *Run) { r.Book[undone].Config.Number, r.Reloads[0].Applied = 1, false },
	} {
		if found := judged(withCard(apply)); len(found) > 0 {
			t.Errorf("%s: %v", name, found)
		}
	}
}

func TestAnEndThatNobodyAskedForIsFalse(t *testing.T) {
	end := Event{Cursor: "2a", Type: TransactionDone}
	wantBroken(t, FalseEvent, "in the feed", func(r *Run) {
		r.add(afterAll, Op{Kind: Feed, After: "1", Status: 200, Events: []Event{r.Final.Feed[1], end}})
	})
	wantBroken(t, FalseEvent, "at a webhook", func(r *Run) { r.add(afterAll, Op{Kind: Webhook, Status: 204, Events: []Event{end}}) })
}
