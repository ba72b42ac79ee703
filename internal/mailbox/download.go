package mailbox

import (
	"context"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
)

const (
	// recheckEvery is how long a download goes on after another node has withdrawn its message.
	recheckEvery = 500 * time.Millisecond
	// A download that has passed the gate needs no database, unless its node has withdrawn something
	// since. So one that does not answer within recheckTimeout is left alone for recheckPause.
	recheckTimeout = 2 * time.Second
	recheckPause   = 10 * time.Second
)

// Deliver sends a message to the client. The message stays open, and takes one of the
// node's places for downloads, until Deliver returns. Its error is passed on.
// After a wait it runs on another goroutine, while the caller's stands still.
type Deliver func(Download) error

// Download is a message on its way to a client. Its copies share their state.
type Download struct {
	*exchange.Payload
	*transfer
}

type transfer struct {
	// opened is the context of the request that has opened the message, since Read has none.
	opened   context.Context //nolint:containedctx // the payload's reader holds it too
	exchange *exchange.Exchange
	by       string

	mu    sync.Mutex
	place quota.Reservation
	// The message is checked again at due, or when the exchange's count of withdrawals has changed.
	due         time.Time
	withdrawals uint64
	withdrawn   error
}

// Read fails from the moment at which Check does.
func (d Download) Read(p []byte) (int, error) {
	if err := d.Check(d.opened); err != nil {
		return 0, err
	}
	return d.Payload.Read(p)
}

// Check returns exchange.ErrErased or an *exchange.BlockedError once the message has been
// erased or found infected: at once if this node did that, and else within a second.
// A door that keeps bytes of the message calls it before it sends them. As a rule it does no I/O.
func (d Download) Check(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	withdrawals := d.exchange.Withdrawals()
	if d.withdrawn != nil || withdrawals == d.withdrawals && time.Now().Before(d.due) {
		return d.withdrawn
	}
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	withdrawn, unread := d.exchange.Withdrawn(ctx, &d.Message)
	if unread != nil && withdrawals != d.withdrawals {
		return unread // it may be this message that the node has withdrawn
	}
	d.withdrawn, d.withdrawals, d.due = withdrawn, withdrawals, time.Now().Add(recheckEvery)
	if unread != nil {
		d.due = time.Now().Add(recheckPause)
	}
	return d.withdrawn
}

// Delivered notes that the client has been sent the last byte, which only the door
// can know. It does so even if the client has left since.
func (d Download) Delivered(ctx context.Context) error {
	return d.exchange.Collected(context.WithoutCancel(ctx), &d.Message, d.by)
}

// Close ends a download that [Partner.Open] has begun.
func (d Download) Close() error {
	d.mu.Lock()
	d.place.Free()
	d.mu.Unlock()
	return d.Payload.Close()
}

func (v view) beginDownload(ctx context.Context, open func() (*exchange.Payload, error)) (Download, error) {
	// The count is read before the gate is, so that no withdrawal falls between the two.
	t := &transfer{
		opened: ctx, exchange: v.parts.Exchange, by: v.principal.Subject, place: v.service.downloads.For(v.user),
		withdrawals: v.parts.Exchange.Withdrawals(), due: time.Now().Add(recheckEvery),
	}
	if err := t.place.Add(1); err != nil {
		return Download{}, err
	}
	payload, err := open()
	if err != nil {
		t.place.Free()
		return Download{}, err
	}
	return Download{payload, t}, nil
}

func (v view) download(ctx context.Context, deliver Deliver, open func() (*exchange.Payload, error)) error {
	download, err := v.beginDownload(ctx, open)
	if err != nil {
		return err
	}
	defer download.Close()
	return deliver(download)
}
