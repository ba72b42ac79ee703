package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// advice says where an item stands, and what can be done about it.
type advice struct {
	Tone            tone
	Heading, Detail string
	Buttons         []button
}

type button struct{ Label, Link string }

// buttonsFor offers each action that fits an item, and an auditor none.
func (v *call) buttonsFor(item admin.Item) (buttons []button) {
	if !v.reader.CanAct() {
		return nil
	}
	for _, offer := range v.Hub.Offers(item) {
		buttons = append(buttons, button{offer.Title, v.offerLink(offer)})
	}
	return buttons
}

func (v *call) adviseOnScan(m *admin.Message) []advice {
	var a advice
	switch {
	case m.Erased():
		return nil
	case m.PayloadExpired:
		return []advice{{plain, "The payload has expired", "The message is remembered a little longer, and a file for as long as its sender repeats it.", nil}}
	case m.Waits():
		a = advice{busy, "The file is not known to be whole", "A route would take it, but " + m.ScanReason + ". So it is neither scanned nor served. " + m.WaitingAdvice(), nil}
		if time.Since(m.StoredAt) > admin.WaitingTooLong {
			a.Tone = warn
		}
	case m.ScanStatus == exchange.ThreatsFound:
		a = advice{bad, "The scanner found a threat", "The message is never served again, not to operators either. Tell the partner, and whoever collected it before the verdict.", nil}
	case m.ScanStatus == exchange.ScanFailed:
		a = advice{warn, "The scan gave no verdict", "The gate holds the message while scanning is on. Remove the cause and scan it again, or release it if you know it to be safe.", nil}
	case m.ScanStatus == exchange.ScanPending && !v.Hub.Scanner().Scanning:
		a = advice{warn, "Scanning is off, so no verdict will come", "The message is not announced or routed until it is released. After scan.max_wait it becomes SCAN_FAILED.", nil}
	case m.ScanStatus == exchange.ScanPending:
		a = advice{busy, "Waiting for the scanner", "The gate holds the message while scanning is on. Without a verdict within scan.max_wait it becomes SCAN_FAILED.", nil}
	default:
		return nil
	}
	if m.Seen {
		a.Tone, a.Heading = plain, a.Heading+" (marked as seen)"
	}
	a.Buttons = v.buttonsFor(*m)
	return []advice{a}
}

// adviseOnErasure says who has erased a message, when and why.
func adviseOnErasure(m *admin.Message) []advice {
	if m == nil || !m.Erased() {
		return nil
	}
	detail := "Erased by " + cmp.Or(m.ErasedBy, "an operator") + " at " + stamp(m.ErasedAt) + " UTC"
	if m.ErasedReason != "" {
		detail += ": " + m.ErasedReason
	}
	if detail = sentence(detail); m.ScanStatus == exchange.Erased {
		detail += " It had not passed the gate, and never will."
	}
	return []advice{{plain, "The " + string(m.Direction) + " message is erased", detail + " A download gets 410, and its sender's retry stores nothing.", nil}}
}

func (v *call) adviseOnTransaction(t *admin.Transaction) []advice {
	const mayHaveRun, hasNotRun = "The backend may have executed this request", "The backend has not executed this request"
	advise := func(tone tone, heading, detail string) []advice {
		return []advice{{tone, heading, detail, v.buttonsFor(*t)}}
	}
	switch {
	case t.Reversing:
		return advise(warn, "The reversal is not confirmed", v.nextStepOfReversal(t))
	case t.Denied:
		return advise(warn, "The backend took this request, yet its lookup finds no trace of it",
			"It stays PENDING, and is never sent again. The hub keeps looking it up. Ask the backend what it decided, and record its answer, be that a refusal.")
	case t.Stuck():
		return advise(warn, "The backend's decision has not come", sentence(t.Reason)+" Ask the backend what it decided, and record its answer, be that a refusal.")
	case t.State == relay.Pending:
		return advise(busy, "The backend has taken the request, and will decide later", "The hub keeps looking it up. Nothing needs to be done.")
	case t.State == relay.Unknown && time.Now().Before(t.ResolveAfter):
		return advise(warn, mayHaveRun, "It can still do so until "+stamp(t.ResolveAfter)+" UTC. Until then, “not executed” proves nothing: ask the backend after that time.")
	case v.Hub.Fits(admin.RowActionNamed(admin.Resolve.Name), *t):
		return advise(warn, mayHaveRun, "The hub keeps looking it up. If the lookup cannot tell, ask the backend yourself and record what it says.")
	case t.State == relay.Unknown:
		return advise(warn, mayHaveRun, "Ask the backend what became of this GUID, then record what it says. The hub does not send it again meanwhile.")
	case t.State == relay.Failed && t.NeedsCaller:
		return advise(bad, hasNotRun, "Only its caller can send it again: the request needs headers or fields that the hub never stores.")
	case t.State == relay.Failed && t.WillRetry:
		return advise(bad, hasNotRun, "The hub will send it again on the target's schedule.")
	case t.State == relay.Failed:
		return advise(bad, hasNotRun, "No retry is scheduled. Its caller may have paid another way: check before you send it again.")
	case t.State == relay.Received:
		return advise(busy, "Waiting to be sent", "The hub sends it by itself while the target is neither paused nor failing.")
	case t.State == relay.Sent:
		return advise(busy, "The backend has the request", "Without an answer by the target's timeout it becomes UNKNOWN.")
	case t.Reply == relay.ReplyPending:
		return advise(warn, "The reply is not published yet", "The transaction is done. The hub keeps trying to answer the partner.")
	}
	return nil
}

// nextStepOfReversal leads to a settlement, which needs the repeats to stop and the last of them to have passed.
func (v *call) nextStepOfReversal(t *admin.Transaction) string {
	const ask = "ask the backend whether the request stands in its books, and record what it says."
	switch {
	case v.Hub.RepeatsReversals(t.Target):
		return "The hub sends it again until the backend confirms it. If that never comes, pause the target, wait until no reversal can still land, and then " + ask
	case time.Now().Before(t.ResolveAfter):
		return "The hub does not send it again by itself now. The latest one can still land until " + stamp(t.ResolveAfter) + " UTC. After that, " + ask
	}
	return "The hub does not send it again by itself now, and none can still land. So " + ask
}

// adviseOnEncryption says why a rotation is due, or is empty.
func (v *call) adviseOnEncryption() (string, error) {
	if !v.Hub.Encryption.On() {
		return "", nil
	}
	switch status, err := v.reader.EncryptionStatus(v.context()); {
	case err != nil:
		return "", err
	case status.ClearData:
		return "What was stored before encryption was switched on may still be in clear", nil
	case slices.ContainsFunc(status.Keys, func(key admin.KeyStatus) bool { return key.Needed && !key.First }):
		return "The store still needs an earlier key", nil
	}
	return "", nil
}
