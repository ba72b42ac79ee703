package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/outbox"
)

func outboxParkCommand(command *cobra.Command, reason *admin.WithReason) work {
	command.Args = one("SINK")
	given := command.Flags().String("cursor", "", "park only the event with this `cursor`, so that a repeat parks no other")
	return func(s *session, args []string) (err error) {
		request := &admin.ParkRequest{Sink: args[0], WithReason: *reason}
		if command.Flags().Changed("cursor") {
			if request.Cursor, err = parseCursor(*given); err != nil {
				return err
			}
		}
		parked, err := adminclient.Do(s.ctx, s.admin, admin.ParkEvent, request)
		return show(s, parked, err, func() {
			s.say("The event %s, %s of %s, is parked, and the sink goes on.", parked.Event.Cursor, parked.Event.Type, parked.Event.About())
		})
	}
}

func outboxRetryCommand(command *cobra.Command, reason *admin.WithReason) work {
	return onChosenEvents(command, reason, admin.RetryParked, "it will be sent again", func(s *session, request *admin.SinkRequest) error {
		result, err := adminclient.Do(s.ctx, s.admin, admin.RetrySink, request)
		return show(s, result, err, func() { s.say("%s will be sent again.", count(result.Retrying, "parked event")) })
	})
}

func outboxDropCommand(command *cobra.Command, reason *admin.WithReason) work {
	return onChosenEvents(command, reason, admin.DropParked, "dropped", func(s *session, request *admin.SinkRequest) error {
		result, err := adminclient.Do(s.ctx, s.admin, admin.DropSink, request)
		return show(s, result, err, func() {
			if result.Sink {
				s.say("The sink is forgotten, with the events that waited for it.")
			} else {
				s.say("Dropped %s. The sink is in the config, so it stays.", count(result.Parked, "parked event"))
			}
		})
	})
}

// parseCursor refuses blank text, so that an empty variable does not mean every event.
func parseCursor(text string) (wire.Cursor, error) {
	cursor, err := wire.ParseCursor(text)
	if err != nil || cursor == 0 {
		return 0, usage("--cursor %q is not the cursor of an event, as waybill outbox status shows them", text)
	}
	return cursor, nil
}

// onChosenEvents adds --cursor. With it the command runs an action on those events,
// and without it wholeSink.
func onChosenEvents(command *cobra.Command, reason *admin.WithReason, action admin.Typed[*admin.ParkedRequest, admin.ParkedResults], done string,
	wholeSink func(*session, *admin.SinkRequest) error,
) work {
	command.Args = one("SINK")
	cursors := command.Flags().StringArray("cursor", nil, "only the parked event with this `cursor`; may be repeated")
	return func(s *session, args []string) error {
		if !command.Flags().Changed("cursor") {
			return wholeSink(s, &admin.SinkRequest{Sink: args[0], WithReason: *reason})
		}
		request := &admin.ParkedRequest{WithReason: *reason}
		for _, text := range *cursors {
			cursor, err := parseCursor(text)
			if err != nil {
				return err
			}
			request.Events = append(request.Events, outbox.ParkedRef{Sink: outbox.SinkName(strings.TrimSpace(args[0])), Cursor: cursor})
		}
		answer, err := adminclient.Do(s.ctx, s.admin, action, request)
		err = show(s, answer, err, func() {
			table(s, "CURSOR,RESULT", answer.Results, func(r admin.ParkedResult) []string { return []string{r.Cursor.String(), cmp.Or(r.Error, done)} })
		})
		missed := slices.DeleteFunc(answer.Results, func(r admin.ParkedResult) bool { return r.Done })
		if err == nil && len(missed) > 0 {
			return fmt.Errorf("%d of %s could not be found", len(missed), count(len(answer.Results), "parked event"))
		}
		return err
	}
}
