package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

func eventsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "events", Short: "As an application, read the event feed, the oldest first", Args: cobra.NoArgs,
		Example: `  waybill events
  waybill events --after 41 --follow --json
  waybill events --types transaction.done --wait 1m`,
	}
	start := command.Flags().String("after", "", "only what follows this `cursor`")
	named := command.Flags().StringSlice("types", nil, "the `types` of event, such as transaction.done (default: those about messages)")
	stream := streamFlags(command)
	return remote(command, func(s *session, _ []string) error {
		after, err := wire.ParseCursor(*start)
		if err != nil {
			return usage("--after: %w", err)
		}
		types, err := wire.ParseEventTypes(strings.Join(*named, ","))
		if err != nil {
			return usage("--types: %w", err)
		}
		report := eventPrinter(s, types)
		return stream.read(s, "There are no new events.", func(wait time.Duration) (int, error) {
			page, next, err := s.readFeed(client.EventQuery{After: after, Wait: wait}, types)
			if after = next; err != nil || len(page) == 0 {
				return 0, err
			}
			return len(page), report(page...)
		})
	})
}

// readFeed asks by type only if it must, since a hub of an earlier release cannot answer that.
func (s *session) readFeed(query client.EventQuery, types wire.EventTypes) (page []wire.Event, next wire.Cursor, err error) {
	if len(types) > 0 {
		return s.hub.Feed(s.ctx, query, types...)
	}
	if page, err = s.hub.Events(s.ctx, query); len(page) == 0 {
		return nil, query.After, err
	}
	return page, page[len(page)-1].Cursor, err
}

// eventPrinter has the columns of a message, of a transaction or of both, as the types need.
func eventPrinter(s *session, types wire.EventTypes) func(...wire.Event) error {
	header, messages, transactions := "CURSOR,TIME,EVENT", types.IncludesMessages(), types.Includes(wire.EventTransactionDone)
	if messages {
		header += ",MESSAGE,PARTNER,TYPE,SCAN"
	}
	if transactions {
		header += ",GUID,TARGET,CODE,OUTCOME"
	}
	return streamed(s, header, func(e wire.Event) []string {
		row := []string{e.Cursor.String(), moment(e.Time), string(e.Type)}
		if messages {
			row = append(row, string(e.MessageID), e.Partner, e.MessageType, string(e.ScanStatus))
		}
		if transactions {
			row = append(row, string(e.GUID), string(e.Target), string(e.Code), string(e.Outcome))
		}
		return row
	})
}
