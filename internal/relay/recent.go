package relay

import (
	"cmp"
	"sync"
	"time"
)

const (
	// recentBytes bounds each of the two generations.
	recentBytes = 8 << 20
	// recentAnswer is the largest answer that is worth the room.
	recentAnswer = 16 << 10
	recentFor    = time.Minute
	// recentOverhead is about what an entry takes beside its answer's text.
	recentOverhead = 250
)

// recent remembers the latest Done entries, so that a storm of retries takes
// neither the ledger's time nor a target's slots. It cannot be wrong, since it
// holds only what has committed, and Done never changes.
type recent struct {
	mu         sync.Mutex
	young, old map[GUID]*remembered
	bytes      int
}

type remembered struct {
	fingerprint Fingerprint
	status      int
	// header is encoded, which spares the collector a map for each entry.
	header, body []byte
	code         Code
	class        Class
	settledBy    Settler
	until        time.Time
}

// put remembers a caller's small answer for lasts at most, after which a purge may
// free its GUID. It ignores whatever is not Done.
func (r *recent) put(entry *Entry, done Summary, lasts time.Duration) {
	answer := done.Answer
	if done.State != Done || answer == nil || answer.TooLarge || len(answer.Body) > recentAnswer || entry.Routing != nil {
		return
	}
	kept := &remembered{
		entry.Fingerprint, answer.Status, answer.Header.Encode(), answer.Body, done.Code, done.Class, done.SettledBy, time.Now().Add(min(lasts, recentFor)),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil || r.bytes > recentBytes {
		r.young, r.old, r.bytes = map[GUID]*remembered{}, r.young, 0
	}
	r.young[entry.GUID] = kept
	r.bytes += recentOverhead + cap(kept.header) + cap(kept.body)
}

// replay answers a resend. Any other request under the GUID is left to the ledger.
func (r *recent) replay(entry *Entry) (Summary, bool) {
	r.mu.Lock()
	kept := cmp.Or(r.young[entry.GUID], r.old[entry.GUID])
	r.mu.Unlock()
	if kept == nil || kept.fingerprint != entry.Fingerprint || !time.Now().Before(kept.until) {
		return Summary{}, false
	}
	answer := &Answer{Status: kept.status, Header: DecodeHeader(kept.header), Body: kept.body}
	return Summary{State: Done, Code: kept.code, Class: kept.class, Answer: answer, SettledBy: kept.settledBy, Replayed: true}, true
}

func (r *recent) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.young, r.old = nil, nil
}
