package relay

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// endsWait reports a row from the states in which callers wait for word of the end.
func (t *transition) endsWait() bool {
	return slices.ContainsFunc(t.from, func(s State) bool { return s == Unknown || s == Pending || s == reversing })
}

// doneEvent announces the end of an entry. Its id covers the Seq, since a purge frees the GUID.
// It is a digest because a node of an earlier release shows it to every reader of the feed.
func doneEvent(entry *Entry, m *Move) *wire.Event {
	id := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", entry.GUID, entry.Seq, entry.CreatedAt.UnixMicro()))
	return &wire.Event{
		Type: wire.EventTransactionDone, IdempotenceID: hex.EncodeToString(id[:16]), Time: time.Now().UTC().Truncate(time.Millisecond),
		GUID: entry.GUID, Target: entry.Target, Caller: entry.Caller, Code: m.Code, Outcome: m.Class,
	}
}
