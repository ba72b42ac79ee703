package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/durable"
)

const (
	// longestWait is the most that one request asks the hub to wait. It stays below the idle limit of common proxies.
	longestWait = 30 * time.Second
	// maxPending bounds the messages that are postponed. Beyond it, the next that fails holds up the rest.
	maxPending = 1000
)

// Inbox saves each message in a folder once, under its own name.
type Inbox struct {
	Service
	Dir string
	// StateDir, if set, holds the record and the downloads, so that Dir has nothing but messages. It must be on Dir's file system.
	StateDir string
	// Hub returns the client with the present credential.
	Hub func() *client.Client
	// Follow goes on until the context ends, and waits faults out. Without it the work ends
	// when no message is left, or at the first fault that is not one message's own.
	Follow bool
	// Wait is how long to wait for a first message, without Follow.
	Wait time.Duration

	source  source
	records receivedMessages
	pending []*pendingOffer
	names   takenNames
	// waitUntil is zero once a message has come.
	waitUntil time.Time
	// doubts counts the messages in a row whose failure may have been the hub's.
	doubts int
}

// source is where an Inbox learns of messages.
type source interface {
	// recover finds the place that the state has kept, if any.
	recover() error
	// read returns what follows the place, and whether that was the end. It gives the same again until advance.
	read(ctx context.Context, wait time.Duration) (offers []offer, end bool, _ error)
	// advance moves the place past what was last read.
	advance() error
	// probe fails if the hub does not answer.
	probe(ctx context.Context) error
}

// offer is the news of one message. Its JSON is stored.
type offer struct {
	ID       wire.MessageID `json:"messageId"`
	FileName string         `json:"fileName,omitempty"`
	Type     string         `json:"messageType"`
	Partner  string         `json:"bpId"`
	// Outbound is set if the message is for Partner, who is to confirm it.
	Outbound   bool            `json:"outbound,omitempty"`
	ScanStatus wire.ScanStatus `json:"scanStatus,omitempty"`
	// Time tells a repeat from a later message with the same id.
	Time time.Time `json:"time"`
}

type pendingOffer struct {
	offer
	retry
}

func (in *Inbox) start(ctx context.Context, from source) error {
	if err := durable.MkdirAllShared(in.Dir); err != nil && (!in.Follow || !isFull(err)) {
		return &StartError{err}
	}
	if isSameFolder(in.StateDir, in.Dir) {
		return &StartError{fmt.Errorf("%s is the receiving folder itself, so the record would lie among the messages", in.StateDir)}
	}
	in.state.dir, in.state.name, in.state.tables = cmp.Or(in.StateDir, filepath.Join(in.Dir, stateFolder)), "received", receivedTables
	in.source, in.waitUntil = from, time.Now().Add(in.Wait)
	in.records.state, in.records.limit = &in.state, cmp.Or(in.records.limit, maxRemembered)
	err := in.run(ctx, in, in.Follow)
	if left := len(in.pending); err == nil && !in.Follow && left > 0 {
		return fmt.Errorf("%s could not be collected; the next run tries again", english.Plural(left, "message", ""))
	}
	return err
}

func (in *Inbox) recover() error {
	if err := in.recoverFiles(); err != nil {
		return err
	}
	stored, err := in.records.pending()
	if err != nil {
		return err
	}
	for _, p := range stored {
		if earlier := in.findPending(p.ID); earlier != nil {
			p.retry = earlier.retry
		}
	}
	in.pending = stored
	return in.source.recover()
}

func (in *Inbox) round(ctx context.Context) (time.Duration, error) {
	in.names = nil
	for _, p := range slices.Clone(in.pending) {
		if !p.isDue() {
			continue
		}
		if err := in.handle(ctx, &p.offer); err != nil {
			return 0, err
		}
		if in.Follow && in.findPending(p.ID) != nil {
			break // a failure takes time, and new messages must not wait for a thousand of them
		}
	}
	wait, began := in.nextWait(), time.Now()
	offers, end, err := in.source.read(ctx, wait)
	if err != nil {
		return 0, hubError{err}
	}
	in.admitted = true
	in.names = nil // the wait may have been long
	for i := range offers {
		in.waitUntil = time.Time{}
		if o := &offers[i]; in.findPending(o.ID) == nil || o.ScanStatus == wire.ScanThreatsFound {
			if err := in.handle(ctx, o); err != nil {
				return 0, err
			}
		}
	}
	if err := in.state.check(); err != nil {
		return 0, err
	}
	switch err := in.source.advance(); {
	case err != nil || !end:
		return 0, err
	case !in.Follow && wait == 0:
		return 0, errDone
	}
	// A node that is stopping answers at once, and must not be hammered.
	return min(wait, time.Second) - time.Since(began), nil
}

// nextWait is how long the hub may hold the next request.
func (in *Inbox) nextWait() time.Duration {
	if !in.Follow {
		return min(max(time.Until(in.waitUntil), 0), longestWait)
	}
	if in.failures > 0 {
		return 0 // to say at once that the fault is over
	}
	wait := longestWait
	for _, p := range in.pending {
		wait = min(wait, max(time.Until(p.due), 0))
	}
	return wait
}

// handle takes an offer up. It returns only the faults that would hold up any other too.
func (in *Inbox) handle(ctx context.Context, o *offer) error {
	if err := in.state.check(); err != nil {
		return err
	}
	confirmed, err := in.take(ctx, o)
	if err == nil {
		in.doubts = 0
		return in.endPending(o.ID, confirmed)
	}
	if _, own := errors.AsType[fileError](err); ctx.Err() == nil && (own || blameFor(err) == theMessage) {
		return in.postpone(o, err)
	}
	// An application's limits may have come to hide one message, which the probe then shows.
	if ctx.Err() != nil || blameFor(err) == everything && !hasCode(err, wire.ProblemForbidden) || in.source.probe(ctx) != nil {
		return err
	}
	known := in.findPending(o.ID) != nil
	if err := in.postpone(o, err); err != nil || known {
		return err
	}
	// The hub answers, yet gives no message at all: its payloads' store may be down.
	if in.doubts++; in.doubts >= maxDoubts {
		return err
	}
	return nil
}

// take brings the folder in line with an offer, and returns when it confirmed the message, if it did.
func (in *Inbox) take(ctx context.Context, o *offer) (confirmed time.Time, _ error) {
	known, err := in.records.get(o.ID)
	if err != nil {
		return confirmed, err
	}
	switch {
	case known.fate == infected && known.repeats(o):
		return confirmed, nil
	case o.ScanStatus == wire.ScanThreatsFound:
		return confirmed, in.revoke(ctx, o, known)
	case known.fate == saved && o.Time.Unix() <= known.at: // a later offer may be of other bytes
	case o.ScanStatus == wire.ScanFailed:
		return confirmed, in.skip(o, known, held, "its scan failed; it is collected if an operator lets it through")
	default:
		if isSaved, err := in.save(ctx, o, known); !isSaved || err != nil {
			return confirmed, err
		}
	}
	if !o.Outbound {
		return confirmed, nil
	}
	if err := in.Hub().Confirm(ctx, o.Partner, o.ID); err != nil && !client.IsGone(err) && !hasCode(err, wire.ProblemNotFound) {
		return confirmed, hubError{err}
	}
	return time.Now(), nil
}

// skip passes over a message, and says so unless it has.
func (in *Inbox) skip(o *offer, known received, why fate, detail string) error {
	if known.fate == why && (o.Outbound || known.repeats(o)) {
		return nil
	}
	return in.tell(o.report(Skipped, detail), func() error {
		if known.fate == saved {
			return nil // the record of an earlier file is worth more
		}
		return in.records.put(o.record(why))
	})
}

func (in *Inbox) findPending(id wire.MessageID) *pendingOffer {
	if i := slices.IndexFunc(in.pending, func(p *pendingOffer) bool { return p.ID == id }); i >= 0 {
		return in.pending[i]
	}
	return nil
}

// keepPending makes sure that an offer is taken up again, whatever its source does.
func (in *Inbox) keepPending(o *offer) (*pendingOffer, error) {
	p := in.findPending(o.ID)
	if p != nil && p.ScanStatus == o.ScanStatus {
		return p, nil
	}
	if err := in.records.addPending(o); err != nil {
		return nil, err
	}
	if p == nil {
		p = new(pendingOffer)
		in.pending = append(in.pending, p)
	}
	*p = pendingOffer{offer: *o}
	return p, nil
}

func (in *Inbox) postpone(o *offer, fault error) error {
	if len(in.pending) >= maxPending && in.findPending(o.ID) == nil {
		return hubError{fmt.Errorf("%d messages are postponed, and now %s: %w", len(in.pending), o.ID, fault)}
	}
	p, err := in.keepPending(o)
	if err == nil && p.postpone(in.pace) {
		in.Report(o.report(Postponed, fmt.Sprintf("it is tried again later: %v", fault)))
	}
	return err
}

func (in *Inbox) endPending(id wire.MessageID, confirmed time.Time) error {
	if in.findPending(id) == nil {
		return nil
	}
	if err := in.records.endPending(id, confirmed); err != nil {
		return err
	}
	in.pending = slices.DeleteFunc(in.pending, func(p *pendingOffer) bool { return p.ID == id })
	return nil
}

func (o *offer) record(what fate) *received {
	return &received{id: o.ID, fate: what, partner: o.Partner, kind: o.Type, at: o.Time.Unix()}
}

func (o *offer) report(kind Kind, detail string) Report {
	return Report{Kind: kind, ID: o.ID, FileName: o.FileName, Partner: o.Partner, Type: o.Type, Detail: detail}
}
