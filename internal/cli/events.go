package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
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
		after, err := wire.ParseCursor(*start)
		if err != nil {
			return usage("--after: %w", err)
		}
		report := streamed(s, "CURSOR,TIME,EVENT,MESSAGE,PARTNER,TYPE,SCAN", func(e wire.Event) []string {
			return []string{e.Cursor.String(), moment(e.Time), string(e.Type), string(e.MessageID), e.Partner, e.MessageType, string(e.ScanStatus)}
		})
		return stream.read(s, "There are no new events.", func(wait time.Duration) (int, error) {
			page, err := s.hub.Events(s.ctx, client.EventQuery{After: after, Wait: wait})
			if err != nil || len(page) == 0 {
				return 0, err
			}
			after = page[len(page)-1].Cursor
			return len(page), report(page...)
		})
	})
}
