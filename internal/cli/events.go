package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/outbox/event"
)

func eventsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "events", Short: "As an application, read the event feed, the oldest first", Args: cobra.NoArgs,
		Example: `  waybill events
  waybill events --after 41 --follow --json`,
	}
	start := command.Flags().String("after", "", "only what follows this `cursor`")
	stream := streamFlags(command)
	return remote(command, func(s *session, _ []string) error {
		after, err := event.ParseCursor(*start)
		if err != nil {
			return usage("--after: %w", err)
		}
		report := streamed(s, "CURSOR,TIME,EVENT,MESSAGE,PARTNER,TYPE,SCAN", func(e event.Event) []string {
			return []string{e.Cursor.String(), moment(e.Time), string(e.Type), e.MessageID, e.BpID, e.MessageType, e.ScanStatus}
		})
		total, err := stream.read(s, func(hold time.Duration) (int, error) {
			page, err := s.hub.Events(s.ctx, after, hold)
			if err != nil || len(page) == 0 {
				return 0, err
			}
			after = page[len(page)-1].Cursor
			return len(page), report(page...)
		})
		if err == nil && total == 0 && isTerminal(s.errOut) {
			s.note("There are no new events.")
		}
		return err
	})
}
