package mailbox

import (
	"sync"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/account"
)

// maxFeedReaders bounds a hiddenEvents.
const maxFeedReaders = 4096

// feedReader is a cursor, with all that decides which events its reader sees.
type feedReader struct {
	caller string
	// app is one version of the application's limits.
	app   *account.Record
	types string
	after wire.Cursor
}

// hiddenEvents keeps how far nothing follows a reader's cursor that it may see, so that
// each of its polls reads only what is new. The zero value is ready.
type hiddenEvents struct {
	mu      sync.Mutex
	reached map[feedReader]wire.Cursor
}

func (h *hiddenEvents) recall(reader feedReader) wire.Cursor {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reached[reader]
}

func (h *hiddenEvents) note(reader feedReader, reached wire.Cursor) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reached == nil {
		h.reached = map[feedReader]wire.Cursor{}
	}
	if _, known := h.reached[reader]; !known && len(h.reached) == maxFeedReaders {
		for random := range h.reached {
			delete(h.reached, random)
			break
		}
	}
	h.reached[reader] = reached
}
