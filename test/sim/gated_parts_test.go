package sim

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

type gatedBlobs struct{ *node }

type blobWrite func(context.Context, blob.Key, blob.Content, blob.Attributes) (blob.ETag, error)

// put also starts the scan that a bucket with malware protection would.
func (b gatedBlobs) put(ctx context.Context, method string, write blobWrite, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	w := b.world
	return through(ctx, b.call(writes, method, objectLabel(key)), func(ctx context.Context) (blob.ETag, error) {
		etag, err := write(ctx, key, content, attributes)
		if err == nil && key.Bucket == blob.Partner && w.verdicts == byReport {
			w.scanner.report(exchange.MessageID(key.Name), etag, string(must(readContent(content))))
		}
		return etag, err
	})
}

func (b gatedBlobs) Create(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	return b.put(ctx, "Create", b.world.blobs.Create, key, content, attributes)
}

func (b gatedBlobs) Replace(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	return b.put(ctx, "Replace", b.world.blobs.Replace, key, content, attributes)
}

func (b gatedBlobs) Open(ctx context.Context, key blob.Key) (io.ReadCloser, blob.Info, error) {
	var info blob.Info
	body, err := through(ctx, b.call(reads, "Open", objectLabel(key)), func(ctx context.Context) (body io.ReadCloser, err error) {
		body, info, err = b.world.blobs.Open(ctx, key)
		return body, err
	})
	return body, info, err
}

func (b gatedBlobs) Stat(ctx context.Context, key blob.Key) (blob.Info, error) {
	return through(ctx, b.call(reads, "Stat", objectLabel(key)), func(ctx context.Context) (blob.Info, error) { return b.world.blobs.Stat(ctx, key) })
}

func (b gatedBlobs) Tags(ctx context.Context, key blob.Key) (blob.Tags, error) {
	return through(ctx, b.call(reads, "Tags", objectLabel(key)), func(ctx context.Context) (blob.Tags, error) { return b.world.blobs.Tags(ctx, key) })
}

func (b gatedBlobs) SetTag(ctx context.Context, key blob.Key, name, value string) error {
	return throughVoid(ctx, b.call(writes, "SetTag", objectLabel(key)+" "+value), func(ctx context.Context) error {
		return b.world.blobs.SetTag(ctx, key, name, value)
	})
}

func (b gatedBlobs) Delete(ctx context.Context, key blob.Key) error {
	return throughVoid(ctx, b.call(writes, "Delete", objectLabel(key)), func(ctx context.Context) error { return b.world.blobs.Delete(ctx, key) })
}

func (b gatedBlobs) Sweep(ctx context.Context, age time.Duration) (int, error) {
	return through(ctx, b.call(writes, "Sweep", ""), func(ctx context.Context) (int, error) { return b.world.blobs.Sweep(ctx, age) })
}

func (gatedBlobs) Check(context.Context) error { return nil }

type gatedScanner struct{ *node }

func (s gatedScanner) Scan(ctx context.Context, payload io.Reader) (exchange.Verdict, error) {
	body, err := io.ReadAll(payload)
	if err != nil {
		return exchange.Verdict{}, err
	}
	return through(ctx, s.call(reads, "Scan", string(body)), func(context.Context) (exchange.Verdict, error) {
		return s.world.scanner.scan(string(body)), nil
	})
}

type gatedSink struct{ *node }

func (s gatedSink) Deliver(ctx context.Context, events []wire.Event) (int, error) {
	return through(ctx, s.call(sends, "Deliver", events[0].Cursor.String()), func(context.Context) (int, error) {
		w := s.world
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.sinkRefuses {
			return 0, &outbox.Refusal{Reason: "the sink answered 410"}
		}
		for _, e := range events {
			w.history.noteDelivery(e)
		}
		return len(events), nil
	})
}

// gatedBank is the way to the bank. A fault on it leaves the outcome open.
type gatedBank struct{ *node }

func (b gatedBank) Send(ctx context.Context, call relay.Call) relay.Outcome {
	return b.exchange(ctx, "Send", call.GUID, func() reaction { return b.world.bank.receive(call) })
}

func (b gatedBank) Reverse(ctx context.Context, subject relay.Subject, writeBy time.Time) relay.Outcome {
	return b.exchange(ctx, "Reverse", subject.GUID, func() reaction { return b.world.bank.reverse(subject.GUID, writeBy) })
}

func (b gatedBank) exchange(ctx context.Context, method string, guid relay.GUID, react func() reaction) relay.Outcome {
	reaction, err := through(ctx, b.call(sends, method, short(guid)), func(context.Context) (reaction, error) { return react(), nil })
	if err != nil {
		return relay.Outcome{Reason: err.Error()}
	}
	answered := time.NewTimer(reaction.after)
	defer answered.Stop()
	select {
	case <-answered.C:
		return reaction.outcome
	case <-ctx.Done():
		return relay.Outcome{Reason: ctx.Err().Error()}
	}
}

func (b gatedBank) CheckReversal(relay.Subject) error {
	if b.world.irreversible {
		return errors.New("the request lacks a value that its reversal names")
	}
	return nil
}

func (b gatedBank) Abilities() relay.Abilities { return relay.Abilities{Inquirer: b, Reverser: b} }

func (b gatedBank) Lookup(ctx context.Context, subject relay.Subject) relay.Outcome {
	guid := subject.GUID
	outcome, err := through(ctx, b.call(reads, "Lookup", short(guid)), func(context.Context) (relay.Outcome, error) {
		return b.world.bank.lookup(guid), nil
	})
	if err != nil {
		return relay.Outcome{Reason: err.Error()}
	}
	return outcome
}
