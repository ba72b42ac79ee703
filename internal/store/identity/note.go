package identity

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/lib/durable"
)

// Note is what a node remembers of its database. It holds only what the
// database has acknowledged. Its JSON is a stored format.
type Note struct {
	ID       ID       `json:"id"`
	Epoch    int64    `json:"epoch"`
	Node     NodeID   `json:"node"`
	Progress Progress `json:"progress"`
}

// ReadNote returns the note at path. One that is absent or cannot be read is no
// evidence, and comes back as the zero Note.
func ReadNote(path string) Note {
	var note Note
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &note) != nil {
		return Note{}
	}
	return note
}

// Write replaces the note at path, whole or not at all.
func (n Note) Write(path string) error {
	text, _ := json.Marshal(n) // it holds only texts and numbers
	return durable.WriteFile(path, append(text, '\n'))
}

func newNodeID() NodeID { return NodeID(rand.Text()) }

// updateNote raises the node's counter and notes it, if anything has been committed.
// So an idle hub writes nothing, and a copy of it that is put back has lost nothing.
func (g *Guard) updateNote(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	sent := g.sent.Swap(false)
	extent, err := g.options.Store.IdentityExtent(ctx)
	if err == nil && !sent && extent == g.notedExtent {
		return
	}
	var note Note
	if err == nil {
		note, err = g.advance(ctx)
	}
	if err != nil {
		g.notedExtent = -1 // try again; the outage or the Stop is reported elsewhere
		return
	}
	g.notedExtent = extent
	if err = durable.MkdirAll(filepath.Dir(g.options.NotePath)); err == nil {
		err = note.Write(g.options.NotePath)
	}
	if err != nil && !g.noteFault {
		g.options.Log.Warn("the node cannot keep its note, so after a restart it would not notice a database that has lost commits", "error", err)
	}
	g.noteFault = err != nil
}

// advance raises the node's counter in the database, and returns the note that says so.
// It checks the database first: raising the counter would hide that it was behind.
func (g *Guard) advance(ctx context.Context) (note Note, err error) {
	// Nodes that share a folder share a counter. One that has slept must not raise
	// it past what the others have noted.
	own, filed := *g.note.Load(), ReadNote(g.options.NotePath)
	if filed.ID == own.ID && filed.Node == own.Node && filed.Epoch == own.Epoch && filed.Progress > own.Progress {
		g.note.Store(new(filed))
	}
	seen, err := g.check(ctx)
	if err == nil {
		err = g.bars(Act)
	}
	if err != nil {
		return Note{}, err
	}
	note = *g.note.Load()
	if note == seen.note && (note.Epoch != seen.state.Epoch || seen.state.Progress == 0) {
		// The check found no loss, so the note is of an earlier epoch, or the database
		// has forgotten this node. Either way the counter starts afresh.
		note.Epoch, note.Progress = seen.state.Epoch, 0
	}
	if note.Progress, err = g.options.Store.ProgressAdvance(ctx, note); err != nil {
		return Note{}, err
	}
	g.note.Store(new(note))
	return note, nil
}
