package load

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	readTries     = 50
	downloadWidth = 8
	settlePoll    = 200 * time.Millisecond
)

// StopBeginning starts no more stories. Those under way go on to their end.
func (l *Load) StopBeginning() { l.stopBeginning() }

// Settle gives the clients and a healed hub this long to finish, and then reads
// the hub's state, settled or not.
func (l *Load) Settle(patience time.Duration) (check.Final, error) {
	l.stopBeginning()
	defer time.AfterFunc(patience, l.abort).Stop()
	// No fault can take a message any more, so the downloads need not wait.
	r := &reader{Load: l}
	r.downloadAhead()
	if l.stories.Wait(); l.life.Err() != nil {
		l.complain("some clients still had no final answer %s after the last fault", patience)
	}
	r.rescan()
	r.awaitQuiet()
	l.stopFollowing()
	l.followers.Wait()
	r.awaitQuiet() // for the events of the last acks

	final := check.Final{Lists: map[string][]string{}, Feed: r.wholeFeed(), Sinks: r.sinks()}
	final.Inbound, final.Outbound = r.messages()
	final.Transactions = r.all("/transactions?").Transactions
	if l.Card {
		final.Endings = r.endings()
	}
	for _, partner := range l.RoutedPartners() {
		final.Lists[partner] = r.wholeList(partner)
	}
	return final, r.err
}

// reader reads the final state, unrecorded. After its first error it reads nothing.
type reader struct {
	*Load
	served sync.Map // path to check.Digest
	err    error
}

// page has the members of every list of the API.
type page struct {
	Messages     []check.Message
	Transactions []check.Transaction
	Events       []check.Event
	Sinks        []check.Sink
	Next         string
}

// ask retries, as a node may still be finding its connections dead.
func (r *reader) ask(q request) (a answer) {
	for range readTries {
		if a = r.exchange(context.Background(), q); a.final() {
			break
		}
		time.Sleep(settlePoll)
	}
	return a
}

func (r *reader) get(q request) (p page) {
	r.decode(q, &p)
	return p
}

func (r *reader) decode(q request, into any) {
	if r.err != nil {
		return
	}
	if a := r.ask(q); a.Status != http.StatusOK || json.Unmarshal(a.body, into) != nil {
		r.err = fmt.Errorf("GET %s: %d %s %.300s", q.path, a.Status, a.Broken, a.body)
	}
}

// all reads every page of an operators' list.
func (r *reader) all(path string) (whole page) {
	for {
		p := r.get(r.view(path + "&size=1000&before=" + whole.Next))
		whole.Messages, whole.Transactions = append(whole.Messages, p.Messages...), append(whole.Transactions, p.Transactions...)
		if whole.Next = p.Next; p.Next == "" {
			return whole
		}
	}
}

func (r *reader) wholeFeed() (events []check.Event) {
	for cursor := ""; ; cursor = events[len(events)-1].Cursor {
		more := r.get(r.feed(cursor, "size=1000")).Events
		if len(more) == 0 {
			return events
		}
		events = append(events, more...)
	}
}

func (r *reader) endings() (endings []check.Ending) {
	for cursor := ""; ; {
		var p struct {
			Events []struct {
				check.Ending
				Cursor string
			}
		}
		if r.decode(r.feed(cursor, "size=1000&types="+check.TransactionDone), &p); len(p.Events) == 0 {
			return endings
		}
		for _, e := range p.Events {
			endings, cursor = append(endings, e.Ending), e.Cursor
		}
	}
}

func (r *reader) wholeList(partner string) (ids []string) {
	for cursor := ""; ; cursor = ids[len(ids)-1] {
		more := r.get(r.list(partner, cursor, "size=1000")).Messages
		for _, m := range more {
			ids = append(ids, m.ID)
		}
		if len(more) == 0 || ids[len(ids)-1] == cursor {
			return ids
		}
	}
}

func (r *reader) sinks() []check.Sink { return r.get(r.view("/outbox")).Sinks }

// downloadAhead leaves out what the clients can still change: a file may be erased, and one
// that has been downloaded here could be confirmed unread.
func (r *reader) downloadAhead() {
	ofFiles := func(m check.Message) bool { return isFilePartner(m.Partner) }
	each(slices.DeleteFunc(r.listed("inbound"), ofFiles), r.readInbound)
	each(slices.DeleteFunc(r.listed("outbound"), ofFiles), r.readOutbound)
}

// messages lists all messages, and downloads those that it has not got yet.
func (r *reader) messages() (inbound, outbound []check.Message) {
	inbound, outbound = r.listed("inbound"), r.listed("outbound")
	each(inbound, r.readInbound)
	each(outbound, r.readOutbound)
	return inbound, outbound
}

func (r *reader) listed(direction string) []check.Message {
	return r.all("/messages?direction=" + direction).Messages
}

func (r *reader) readInbound(m *check.Message) {
	m.Served = r.digestOf(r.collect(m.ID))
	if m.Name != "" {
		receipt := r.ask(r.receipt(m.Partner, m.ID))
		_ = receipt.interpret() // the checker reports a file without a digest
		m.SHA256 = receipt.Got
	}
}

func (r *reader) readOutbound(m *check.Message) { m.Served = r.digestOf(r.download(m.Partner, m.ID)) }

func each(messages []check.Message, read func(*check.Message)) {
	var workers sync.WaitGroup
	for first := range downloadWidth {
		workers.Go(func() {
			for i := first; i < len(messages); i += downloadWidth {
				read(&messages[i])
			}
		})
	}
	workers.Wait()
}

func (r *reader) digestOf(download request) check.Digest {
	if digest, known := r.served.Load(download.path); known {
		return digest.(check.Digest)
	}
	a := r.ask(download)
	if a.Status != http.StatusOK || a.Broken != "" {
		return ""
	}
	digest := bank.Digest(a.body)
	r.served.Store(download.path, digest)
	return digest
}

// rescan does what an operator would for a failed scan. The final state shows the result.
func (r *reader) rescan() {
	for _, m := range r.all("/messages?status=" + string(check.ScanFailed)).Messages {
		r.ask(r.order("", m.ID, "/messages/"+m.ID+"/rescan", ""))
	}
}

// awaitQuiet wants two quiet looks in a row, as work moves between the lists during one.
func (r *reader) awaitQuiet() {
	for looks := 0; looks < 2 && sleep(r.life, settlePoll); {
		if looks++; r.busy() {
			looks = 0
		}
	}
}

func (r *reader) busy() bool {
	paths := []string{"/messages?status=SCAN_PENDING", "/transactions?state=RECEIVED", "/transactions?state=SENT", "/transactions?state=UNKNOWN"}
	if r.Card {
		paths = append(paths, "/transactions?state=PENDING", "/transactions?state=FAILED&target="+cardTarget)
	}
	for _, path := range paths {
		if p := r.get(r.view(path + "&size=1")); len(p.Messages)+len(p.Transactions) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(r.sinks(), func(s check.Sink) bool { return s.Waiting > 0 })
}
