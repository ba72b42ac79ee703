package mailbox

import (
	"context"
	"errors"
	"sync"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
)

var errDraftEnded = errors.New("the file is closed")

// Draft is a file that a client is writing, in pieces and in any order. Nothing of it is
// stored before Finish, and after one failed write nothing ever is. It is safe for concurrent use.
type Draft struct {
	mailbox  Partner
	path     Path
	limit    int64
	assembly *spool.Assembly

	// using is shared by the writes. Whoever ends the draft, or changes a member below, holds it alone.
	using sync.RWMutex
	// announced is the size that the client has set, or -1.
	announced int64
	ended     error
	place     quota.Reservation
	// room grows within a write, under the assembly's own lock.
	room quota.Reservation
}

// Begin opens a file for writing. It refuses all that can be known by then, since some
// clients take no notice of a refusal that comes later. The caller calls Finish or Abort.
func (p Partner) Begin(ctx context.Context, path Path) (*Draft, error) {
	if err := p.admitFile(ctx, path); err != nil {
		return nil, err
	}
	// If this upload fails and its client renames all the same, no earlier draft may stand in for it.
	if path.kind() == exchange.StagedDraft {
		if err := p.discard(ctx, path); err != nil && !errors.Is(err, exchange.ErrNotFound) {
			return nil, err
		}
	}
	limit, err := p.screenFile(ctx, path)
	if err != nil {
		return nil, err
	}
	d := &Draft{mailbox: p, path: path, limit: limit, announced: -1, place: p.service.uploads.For(p.user), room: p.service.spooled.For(p.user)}
	if err := d.place.Add(1); err != nil {
		return nil, err
	}
	d.assembly = p.parts.Spool.Assemble(limit, func(total int64) error { return d.room.Add(total - d.room.Held()) })
	return d, nil
}

// WriteAt implements io.WriterAt.
func (d *Draft) WriteAt(p []byte, offset int64) (int, error) {
	n, err := d.write(p, offset)
	if errors.Is(err, spool.ErrTooLarge) {
		err = TooLarge(d.limit)
	}
	if err != nil {
		return 0, d.end(err)
	}
	return n, nil
}

func (d *Draft) write(p []byte, offset int64) (int, error) {
	d.using.RLock()
	defer d.using.RUnlock()
	if d.ended != nil {
		return 0, d.ended
	}
	return d.assembly.WriteAt(p, offset)
}

// Size returns the end of the furthest write.
func (d *Draft) Size() int64 { return d.assembly.Size() }

// Truncate takes the client's word for the file's final size, before or after its writes.
// Finish refuses a file of another. Zero, before any write, says nothing.
func (d *Draft) Truncate(size int64) error {
	if size < 0 || size > d.limit {
		return d.end(TooLarge(d.limit))
	}
	d.using.Lock()
	defer d.using.Unlock()
	if size > 0 || d.assembly.Size() > 0 {
		d.announced = size
	}
	return d.ended
}

// Abort drops the file. After Finish it does nothing.
func (d *Draft) Abort() { _ = d.end(errDraftEnded) }

// end frees all that the draft holds, and returns the first reason for which it has ended.
func (d *Draft) end(why error) error {
	d.using.Lock()
	defer d.using.Unlock()
	if d.ended == nil {
		d.release(why)
	}
	return d.ended
}

func (d *Draft) release(why error) {
	d.ended = why
	d.assembly.Abort()
	d.room.Free()
	d.place.Free()
}

// Finish stores a file that its client has closed: see [Path] for what becomes of it. It is
// durable when Finish returns. A door first makes sure that the client is still signed in.
func (d *Draft) Finish(ctx context.Context) (Entry, error) {
	d.using.Lock()
	defer d.using.Unlock()
	if d.ended != nil {
		return Entry{}, d.ended
	}
	defer d.release(errDraftEnded)
	if size := d.assembly.Size(); d.announced >= 0 && size != d.announced {
		return Entry{}, refuse(wire.ProblemInvalidRequest, "the file was said to have %d bytes, and %d were written", d.announced, size)
	}
	content, err := d.assembly.Finish()
	if err != nil {
		return Entry{}, err
	}
	defer content.Close()
	p := d.mailbox
	if err := p.admit(ctx, PartnerSends, nil); err != nil {
		return Entry{}, err
	}
	return p.takeFile(ctx, d.path, content)
}

// admitFile is admit for a file that is about to be written to a path.
func (v *view) admitFile(ctx context.Context, path Path) error {
	if err := v.admitTo(ctx, path.Type); err != nil || path.kind() != "" {
		return err
	}
	return v.checkType(v.messageAt(path).ContentType)
}

// screenFile refuses a file by the partner's limits, and returns how long it may be. Unlike
// screen it cannot let a repeat pass, since the id is known only with the last byte.
func (v view) screenFile(ctx context.Context, path Path) (maxBody int64, _ error) {
	if path.kind() != "" {
		if err := v.checkRoomToStage(ctx); err != nil {
			return 0, err
		}
	}
	if path.kind() == exchange.StagedChecksum {
		return maxChecksum, nil
	}
	return v.maxBody(), v.countSend(ctx, new(v.messageAt(path)), true)
}
