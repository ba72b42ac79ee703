package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
)

func outboxCommand() *cobra.Command {
	return group("outbox", "See and mend the delivery of events", `  waybill outbox status
  waybill outbox retry billing`, outboxStatusCommand(), outboxListCommand(), outboxParkCommand(), outboxRetryCommand(), outboxDropCommand())
}

func outboxStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what waits for each sink, and what it has refused", Args: cobra.NoArgs, Example: "  waybill outbox status"}
	return remote(command, func(s *session, _ []string) error {
		status, err := s.admin.OutboxStatus(s.ctx)
		return show(s, status, err, func() {
			if len(status.Sinks) == 0 {
				s.say("There are no sinks, so nothing is waiting.")
			}
			var parked int
			table(s, "SINK,WAITING,LAG,PARKED,RETRYING,HELD BY,FAULT", status.Sinks, func(sink admin.Sink) []string {
				if parked += sink.Parked; !sink.Configured {
					sink.Fault = "it has left the config, and holds back the purge until it is dropped"
				}
				var heldBy string
				if sink.HeldBy != nil {
					heldBy = sink.HeldBy.Cursor.String()
				}
				lag := time.Duration(sink.LagSeconds) * time.Second
				return []string{string(sink.Name), strconv.Itoa(sink.Waiting), lag.String(), strconv.Itoa(sink.Parked), strconv.Itoa(sink.Retrying), heldBy, sink.Fault}
			})
			if s.parked(status.Parked); parked > len(status.Parked) {
				s.note("These are %d of %d parked events: waybill outbox list shows more.", len(status.Parked), parked)
			}
		})
	})
}

func outboxRetryCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "retry SINK", Short: "Send a sink's parked events again", Args: one("SINK"),
		Example: `  waybill outbox retry billing --reason "the receiver is mended"`,
	}
	why, chosen := reasonFlag(command), chosenFlag(command)
	return remote(command, func(s *session, args []string) error {
		if command.Flags().Changed("cursor") {
			return s.changeChosen(args[0], *chosen, *why, "it will be sent again", s.admin.RetryParked)
		}
		result, err := s.admin.RetrySink(s.ctx, args[0], *why)
		return show(s, result, err, func() { s.say("%s will be sent again.", count(result.Retrying, "parked event")) })
	})
}

func outboxDropCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "drop SINK", Short: "Forget a sink that has left the config, or a configured one's parked events", Args: one("SINK"),
		Example: `  waybill outbox drop billing --reason "switched off in May"`,
	}
	why, chosen := reasonFlag(command), chosenFlag(command)
	return remote(command, func(s *session, args []string) error {
		if command.Flags().Changed("cursor") {
			return s.changeChosen(args[0], *chosen, *why, "dropped", s.admin.DropParked)
		}
		result, err := s.admin.DropSink(s.ctx, args[0], *why)
		return show(s, result, err, func() {
			if result.Sink {
				s.say("The sink is forgotten, with the events that waited for it.")
			} else {
				s.say("Dropped %s. The sink is in the config, so it stays.", count(result.Parked, "parked event"))
			}
		})
	})
}
