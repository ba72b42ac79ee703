package folder

import (
	"context"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// rewindEvery is how often the list is read from its start, for a message that the hub could not serve and has got back.
const rewindEvery = 15 * time.Minute

// Poll saves and confirms the messages that wait for a partner. It calls partner, which
// may have to ask the hub, until that succeeds.
func (in *Inbox) Poll(ctx context.Context, query client.ListQuery, partner func() (string, error)) error {
	return in.start(ctx, &list{inbox: in, query: query, partner: partner})
}

// list offers a partner's messages. It keeps no place on disk, since the hub knows what is confirmed.
type list struct {
	inbox   *Inbox
	query   client.ListQuery
	partner func() (string, error)
	next    wire.MessageID
	rewound time.Time
}

func (l *list) recover() error {
	l.query.After, l.rewound = "", time.Now()
	return nil
}

func (l *list) read(ctx context.Context, wait time.Duration) (offers []offer, end bool, err error) {
	if l.query.Partner == "" {
		if l.query.Partner, err = l.partner(); err != nil {
			return nil, false, err
		}
	}
	l.query.Wait, l.next = wait, l.query.After
	page, err := l.inbox.Hub().List(ctx, l.query)
	for _, m := range page {
		o := offer{ID: m.MessageID, FileName: m.FileName, Type: m.MessageType, Partner: l.query.Partner, Outbound: true}
		// Only a message that was confirmed long ago, and is listed as not confirmed, is a new one.
		if !l.query.IncludeConfirmed {
			o.Time = time.Now()
		}
		offers, l.next = append(offers, o), m.MessageID
	}
	if len(page) == 0 && !l.query.IncludeConfirmed && time.Since(l.rewound) >= rewindEvery {
		l.next, l.rewound = "", time.Now()
	}
	return offers, len(page) == 0, err
}

func (l *list) advance() error {
	l.query.After = l.next
	return nil
}

func (l *list) probe(ctx context.Context) error {
	query := l.query
	query.Wait = 0
	_, err := l.inbox.Hub().List(ctx, query)
	return err
}
