package folder

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// Collect saves the messages that partners have sent, for an application. A blank type stands for all.
func (in *Inbox) Collect(ctx context.Context, messageType string) error {
	return in.start(ctx, &feed{inbox: in, messageType: messageType})
}

// feed offers what the events announce.
type feed struct {
	inbox       *Inbox
	messageType string
	after, next wire.Cursor
}

// setting is one for each type, so that a run for one skips nothing of another's.
func (f *feed) setting() string { return "cursor/" + f.messageType }

func (f *feed) recover() error {
	text, err := f.inbox.state.setting(f.setting())
	if err == nil {
		f.after, err = wire.ParseCursor(text)
	}
	return err
}

func (f *feed) read(ctx context.Context, wait time.Duration) (offers []offer, end bool, _ error) {
	events, next, err := f.events(ctx, wait)
	if hasCode(err, wire.ProblemUnknownCursor) && f.after > 0 {
		f.inbox.Report(Report{Kind: Resumed, Detail: fmt.Sprintf(
			"the hub's feed ends before the cursor %s, so it is read from its start; what was saved is not saved again", f.after)})
		f.next = 0
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	for _, e := range events {
		// Files are named after it.
		id, err := wire.ParseMessageID(string(e.MessageID))
		if err != nil {
			return nil, false, fmt.Errorf("the hub announces the id %.60q, which is %w", e.MessageID, err)
		}
		wanted := f.messageType == "" || e.MessageType == f.messageType
		if !wanted && e.ScanStatus == wire.ScanThreatsFound {
			known, err := f.inbox.records.get(id) // a run for another type may have saved it
			if err != nil {
				return nil, false, err
			}
			wanted = known.fate == saved
		}
		if wanted {
			offers = append(offers, offer{ID: id, FileName: e.FileName, Type: e.MessageType, Partner: e.Partner, ScanStatus: e.ScanStatus, Time: e.Time})
		}
	}
	f.next = next
	return offers, len(events) == 0, nil
}

func (f *feed) events(ctx context.Context, wait time.Duration) ([]wire.Event, wire.Cursor, error) {
	return f.inbox.Hub().Feed(ctx, client.EventQuery{After: f.after, Wait: wait}, wire.EventMessageReceived)
}

func (f *feed) advance() error {
	if f.next == f.after {
		return nil
	}
	f.after = f.next
	return f.inbox.state.set(f.setting(), f.after.String())
}

func (f *feed) probe(ctx context.Context) error {
	_, _, err := f.events(ctx, 0)
	return err
}
