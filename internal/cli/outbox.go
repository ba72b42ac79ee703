package cli

import (
	"cmp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/outbox"
)

func outboxCommand() *cobra.Command {
	return group("outbox", "See and mend the delivery of events", `  waybill outbox status
  waybill outbox retry billing`, append(actionCommands("outbox"), outboxStatusCommand(), outboxListCommand())...)
}

func outboxStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what waits for each sink, and what it has refused", Args: cobra.NoArgs, Example: "  waybill outbox status"}
	return remote(command, func(s *session, _ []string) error {
		status, err := adminclient.Get[admin.OutboxStatus](s.ctx, s.admin, "/outbox", nil)
		return show(s, status, err, func() {
			if len(status.Sinks) == 0 {
				s.say("There are no sinks, so nothing is waiting.")
			}
			var parked int
			table(s, "SINK,WAITING,LAG,PARKED,RETRYING,HELD BY,FAULT", status.Sinks, func(sink admin.Sink) []string {
				parked += sink.Parked
				if !sink.Configured {
					sink.Fault = "it has left the config, and holds back the purge until it is dropped"
				}
				var heldBy string
				if sink.HeldBy != nil {
					heldBy = sink.HeldBy.Cursor.String()
				}
				lag := time.Duration(sink.LagSeconds) * time.Second
				return []string{string(sink.Name), strconv.Itoa(sink.Waiting), lag.String(), strconv.Itoa(sink.Parked), strconv.Itoa(sink.Retrying), heldBy, sink.Fault}
			})
			s.parked(status.Parked)
			if parked > len(status.Parked) {
				s.note("These are %d of %d parked events: waybill outbox list shows more.", len(status.Parked), parked)
			}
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
			table(s, parkedColumns, list.Parked, parkedRow)
			if len(list.Parked) == 0 {
				s.say("No event is parked.")
			}
			if list.Next != "" {
				s.note("These are %d of %d parked events: raise --limit, or give --limit 0 for all.", len(list.Parked), list.Total)
			}
		})
	})
}

const parkedColumns = "SINK,CURSOR,TIME,EVENT,MESSAGE,REASON"

func parkedRow(p outbox.Parked) []string {
	return []string{string(p.Sink), p.Event.Cursor.String(), moment(p.At), string(p.Event.Type), cmp.Or(string(p.Event.MessageID), string(p.Event.GUID)), p.Reason}
}

func (s *session) parked(events []outbox.Parked) {
	section(s, "Parked events", parkedColumns, events, parkedRow)
}
