package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/waybill/waybill/internal/lib/durable"
)

// marksTimeout covers a look for every one of the newest messages.
const marksTimeout = 20 * time.Second

func newNodeID() NodeID { return NodeID(rand.Text()) }

func (g *Guard) currentNote() Note {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.note
}

func (g *Guard) setNote(note Note) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.note = note
}

// keepNote raises the node's counter and notes it, if anything has been committed.
// So an idle hub writes nothing, and a copy of it that is put back has lost nothing.
func (g *Guard) keepNote(ctx context.Context) {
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

func (g *Guard) advance(ctx context.Context) (note Note, err error) {
	// Nodes that share a folder share a counter. One that has slept must not raise
	// it past what the others have noted.
	own, filed := g.currentNote(), ReadNote(g.options.NotePath)
	if filed.ID == own.ID && filed.Node == own.Node && filed.Epoch == own.Epoch && filed.Progress > own.Progress {
		g.setNote(filed)
	}
	seen, err := g.look(ctx)
	if err == nil {
		err = g.bars(Act)
	}
	if err != nil {
		return Note{}, err
	}
	if note = g.currentNote(); note == seen.note && (note.Epoch != seen.state.Epoch || seen.state.Progress == 0) {
		// The look found no loss, so the note is void or forgotten.
		note.Epoch, note.Progress = seen.state.Epoch, 0
	}
	if note.Progress, err = g.options.Store.ProgressAdvance(ctx, note); err != nil {
		return Note{}, err
	}
	g.setNote(note)
	return note, nil
}

// keepMarks checks the payloads' marks, and writes those that are merely missing.
func (g *Guard) keepMarks(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, marksTimeout)
	defer cancel()
	payloads, names := g.payloadStore, g.names
	marks, err := ReadMarks(ctx, payloads.Store)
	if err != nil {
		return err
	}
	mark := Mark{ID: g.id}
	if marks[buckets[0]] == mark && marks[buckets[1]] == mark {
		g.publish(&g.payloads, nil)
		return nil
	}
	seen, err := g.look(ctx)
	if err != nil || seen.state.ID != g.id || seen.state.Phase != InUse {
		return err // only the hub's own database can tell whose payloads these are
	}
	without := unmarked(marks, g.id)
	found := checkMarks(marks, g.id, seen.state.Former, names)
	if found == nil {
		newest, err := g.options.Store.IdentityNewest(ctx)
		if err == nil {
			found, err = payloads.checkUnmarked(ctx, newest, without, names)
		}
		if err != nil {
			return fmt.Errorf("look for the newest messages' payloads: %w", err)
		}
	}
	if g.publish(&g.payloads, found); found != nil {
		return nil
	}
	var errs []error
	for i, bucket := range without {
		write := payloads.Store.MarkCreate
		if _, former := marks[bucket]; former {
			write = payloads.Store.MarkReplace
		}
		errs = append(errs, writeMarks(ctx, write, mark, without[i:i+1]))
	}
	if err = errors.Join(errs...); err == nil {
		g.options.Log.Info("the store's id was written beside the payloads", "store", g.id)
	}
	return err
}
