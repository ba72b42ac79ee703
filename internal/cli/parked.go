package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
)

const parkedColumns = "SINK,CURSOR,TIME,EVENT,MESSAGE,REASON"

func parkedRow(p outbox.Parked) []string {
	return []string{string(p.Sink), p.Event.Cursor.String(), moment(p.At), string(p.Event.Type), p.Event.MessageID, p.Reason}
}

func (s *session) parked(events []outbox.Parked) {
	section(s, "Parked events", parkedColumns, events, parkedRow)
}

func outboxParkCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "park SINK", Short: "Set aside the event that holds a sink up", Args: one("SINK"),
		Example: `  waybill outbox park billing --cursor 4711 --reason "the receiver cannot handle it"`,
	}
	given := command.Flags().String("cursor", "", "park only the event with this `cursor`, so that a repeat parks no other")
	why := reasonFlag(command)
	return remote(command, func(s *session, args []string) (err error) {
		order := admin.ParkOrder{Sink: args[0], Why: *why}
		if command.Flags().Changed("cursor") {
			if order.Cursor, err = parseCursor(*given); err != nil {
				return err
			}
		}
		parked, err := s.admin.ParkEvent(s.ctx, order)
		return show(s, parked, err, func() {
			s.say("The event %s, %s of message %s, is parked, and the sink goes on.", parked.Event.Cursor, parked.Event.Type, parked.Event.MessageID)
		})
	})
}

func outboxListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List parked events", Args: cobra.NoArgs,
		Example: "  waybill outbox list --sink billing",
	}
	sink := command.Flags().String("sink", "", "only those of the sink with this `name`")
	limit := command.Flags().Uint32("limit", defaultLimit, "show the first `N`, or all with 0")
	return remote(command, func(s *session, _ []string) error {
		list, err := s.admin.ParkedEvents(s.ctx, *sink, int(*limit))
		return show(s, list, err, func() {
			if table(s, parkedColumns, list.Parked, parkedRow); len(list.Parked) == 0 {
				s.say("No event is parked.")
			}
			if list.Next != "" {
				s.note("These are %d of %d parked events: raise --limit, or give --limit 0 for all.", len(list.Parked), list.Total)
			}
		})
	})
}

// parseCursor refuses blank text, so that an empty variable does not mean every event.
func parseCursor(text string) (event.Cursor, error) {
	cursor, err := event.ParseCursor(text)
	if err != nil || cursor == 0 {
		return 0, usage("--cursor %q is not the cursor of an event, as waybill outbox status shows them", text)
	}
	return cursor, nil
}

func chosenFlag(command *cobra.Command) *[]string {
	return command.Flags().StringArray("cursor", nil, "only the parked event with this `cursor`; may be repeated")
}

// changeChosen retries or drops some of a sink's parked events, and shows each result.
func (s *session) changeChosen(sink string, cursors []string, why admin.Why, done string,
	change func(context.Context, admin.ParkedOrder) (admin.ParkedResults, error),
) error {
	order := admin.ParkedOrder{Why: why}
	for _, text := range cursors {
		cursor, err := parseCursor(text)
		if err != nil {
			return err
		}
		order.Events = append(order.Events, admin.ParkedRef{Sink: outbox.SinkName(strings.TrimSpace(sink)), Cursor: cursor})
	}
	answer, err := change(s.ctx, order)
	err = show(s, answer, err, func() {
		table(s, "CURSOR,RESULT", answer.Results, func(r admin.ParkedResult) []string { return []string{r.Cursor.String(), cmp.Or(r.Error, done)} })
	})
	var missed int
	for _, result := range answer.Results {
		if !result.Done {
			missed++
		}
	}
	if err == nil && missed > 0 {
		return fmt.Errorf("%d of %s could not be found", missed, count(len(answer.Results), "parked event"))
	}
	return err
}
