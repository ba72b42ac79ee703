package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

func sendCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "send (FILE... | --watch FOLDER) --type TYPE", Short: "As a partner, send files and print their message ids",
		Long: `As a partner, send files and print their message ids.

The id is derived from the partner, the type and the content, so sending a file
again makes no second message. To send the same content anew, give a --key.` + watchHelp,
		Example: `  waybill send order.xml --type Order
  waybill send outgoing/*.xml --type Order --wait 1m
  waybill send rent.csv --type Payment --key rent-2026-12
  make-report | waybill send - --type Report --content-type text/csv
  waybill send --watch outgoing --type Order --move-to sent`,
	}
	uploader, partner := uploadFlags(command), partnerFlag(command)
	wait := durationFlag(command, "wait", 0, "wait this long for each file's scan, and for its reply if a route takes it")
	command.MarkFlagsMutuallyExclusive("watch", "wait")
	return remote(command, func(s *session, names []string) (err error) {
		if uploader.watch.dir != "" {
			return uploader.watchFolder(s, (*client.Client).Send, partner, wire.ProblemUnauthenticated, wire.ProblemForbidden)
		}
		if uploader.Partner, err = partner(s); err != nil {
			return err
		}
		return uploader.each(s, names, (*client.Client).Send, func(result *uploaded) error {
			if *wait == 0 {
				return nil
			}
			return s.until(wait.Std(), func() (bool, error) {
				receipt, err := s.hub.Receipt(s.ctx, uploader.Partner, result.ID)
				if err != nil {
					return true, err
				}
				result.Receipt = &receipt
				final, err := isFinal(&receipt)
				if err == nil {
					s.note("%s", routeNote(&receipt))
				}
				return final, err
			})
		})
	})
}

// routeNote says where a message's reply is. To have no route is no error: most
// messages are meant for an application.
func routeNote(receipt *wire.Receipt) string {
	if route := receipt.Route; route != nil {
		return fmt.Sprintf("The backend's code is %s, and the reply is the message %s.", route.Code, route.ReplyMessageID)
	}
	note := fmt.Sprintf("The message is stored, but no route took it, so no reply will come from a backend. An application can collect it as the type %q.", receipt.MessageType)
	if receipt.RoutedAs != "" {
		note += fmt.Sprintf(" A route takes the type %q: if you meant that, send it again with that --type.", receipt.RoutedAs)
	}
	return note
}

// isFinal says whether a message has come as far as it will without an operator,
// and gives the error to end with if the wait is over now.
func isFinal(receipt *wire.Receipt) (final bool, err error) {
	route := receipt.Route
	switch {
	case receipt.ScanStatus == wire.ScanThreatsFound:
		return true, exitWith(exitRefused, "the scanner found a threat, so the message will not be delivered")
	case receipt.ScanStatus == wire.ScanFailed:
		return true, exitWith(exitLater, "the message is stored, but its scan failed: the hub's operator can rescan or release it")
	case receipt.ScanStatus == wire.ScanPending:
		return false, exitWith(exitLater, "the message is stored, and still waits for its scan")
	case route != nil && route.Code == wire.CodeConflict:
		return true, exitWith(exitRefused, "%s", route.Detail)
	case route != nil && route.ReplyMessageID == "":
		return false, exitWith(exitLater, "the message is stored, and has no reply yet: %s", cmp.Or(route.Detail, "it is "+string(route.State)))
	case route != nil && route.Code == wire.CodeCancelled:
		return true, exitWith(exitRefused, "the message was cancelled before the backend executed it")
	}
	return true, nil
}

func publishCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "publish (FILE... | --watch FOLDER) --partner ID --type TYPE --topic TOPIC", Short: "As an application, leave files for a partner and print their message ids",
		Long: `As an application, leave files for a partner and print their message ids.

The id is derived from the partner, the type, the topic and the content, so
publishing a file again makes no second message. To publish the same content
anew, give a --key.` + watchHelp,
		Example: `  waybill publish invoice.xml --partner acme --type Invoice --topic invoices
  waybill publish invoice.pdf --partner acme --type Invoice --topic invoices --metadata order=4711
  waybill publish --watch invoices --partner acme --type Invoice --topic invoices`,
	}
	uploader, flags := uploadFlags(command), command.Flags()
	flags.StringVar(&uploader.Partner, "partner", "", "the `id` of the partner who is to get it")
	flags.StringVar(&uploader.Topic, "topic", "", "the `topic`, by which the partner can filter")
	flags.StringVar(&uploader.Group, "group", "", "a `group`, by which the partner can filter")
	metadata := flags.StringArray("metadata", nil, "a `NAME=VALUE` that goes with the message; may be repeated")
	cobra.CheckErr(cmp.Or(command.MarkFlagRequired("partner"), command.MarkFlagRequired("topic")))
	return remote(command, func(s *session, names []string) error {
		uploader.Metadata = map[string]string{}
		for _, pair := range *metadata {
			name, value, paired := strings.Cut(pair, "=")
			if _, twice := uploader.Metadata[name]; !paired || name == "" || twice {
				return usage("--metadata takes NAME=VALUE, and each name once, not %.60q", pair)
			}
			uploader.Metadata[name] = value
		}
		if uploader.watch.dir != "" {
			recipient := func(*session) (string, error) { return uploader.Partner, nil }
			return uploader.watchFolder(s, (*client.Client).Publish, recipient, wire.ProblemUnauthenticated)
		}
		return uploader.each(s, names, (*client.Client).Publish, func(*uploaded) error { return nil })
	})
}
