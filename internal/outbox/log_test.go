package outbox_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
)

type unreachable struct{ outbox.Store }

func (unreachable) SinkRegister(context.Context, outbox.SinkName) error { return errFault }

func TestAWebhooksURLStaysOutOfTheLogAndOfErrors(t *testing.T) {
	const name outbox.SinkName = "https://hooks.example/s3cret-path?token=s3cret"
	synctest.Test(t, func(t *testing.T) {
		var written strings.Builder
		store, log, faults := &memory{}, slog.New(slog.NewTextHandler(&written, nil)), []error{errFault, &outbox.Refusal{Reason: "no"}}
		sink := &receiver{judge: func(wire.Cursor) (fault error) {
			fault, faults = faults[0], faults[1:]
			return fault
		}}
		options := outbox.Options{Store: store, Watcher: outbox.NewWatcher(store), Sinks: map[outbox.SinkName]outbox.Sink{name: sink}, Log: log}
		node, err := outbox.Open(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		store.commit(1, wire.Event{})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		chore.Run(ctx, log, node.Chores()...)

		options.Store = unreachable{}
		_, err = outbox.Open(t.Context(), options)
		log.Error("the start failed", "error", err)

		for _, want := range []string{"will be tried again", "now parked", "succeeds again", "register the sink"} {
			if !strings.Contains(written.String(), want) {
				t.Errorf("%q is missing from:\n%s", want, &written)
			}
		}
		for line := range strings.Lines(written.String()) {
			if strings.Contains(line, "s3cret") || !strings.Contains(line, name.Label()) {
				t.Errorf("want the label and no secret, got %s", line)
			}
		}
	})
}
