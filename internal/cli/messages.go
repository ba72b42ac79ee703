package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
)

const exampleID = admin.ExampleID

func messagesCommand() *cobra.Command {
	return group("messages", "See the exchange's messages, deal with those that are held, and erase them", `  waybill messages list --status SCAN_FAILED
  waybill messages show `+exampleID,
		append(actionCommands("messages"), messagesListCommand(), messagesShowCommand())...)
}

func parseID(text string) (exchange.MessageID, error) {
	id, err := wire.ParseMessageID(text)
	if err != nil {
		return "", usage("the message id %.60q is %w", text, err)
	}
	return id, nil
}

// aboutMessage is remote for a command whose one argument is a message's id.
func aboutMessage(command *cobra.Command, run func(*session, exchange.MessageID) error) *cobra.Command {
	command.Args = one("ID")
	return remote(command, func(s *session, args []string) error {
		id, err := parseID(args[0])
		if err != nil {
			return err
		}
		return run(s, id)
	})
}

func messagesListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List messages, the newest first", Args: cobra.NoArgs,
		Example: `  waybill messages list --status SCAN_FAILED
  waybill messages list --direction outbound --partner acme --since 1d
  waybill messages list --name 'orders-2026-05*' --records`,
	}
	query := admin.MessageQuery{Direction: "inbound"}
	filterFlag(command, &query.Direction, "direction", "the `direction`: inbound, from partners, or outbound", "inbound", "outbound")
	command.Flag("direction").DefValue = strconv.Quote(query.Direction) // the help shows it
	filterFlag(command, &query.Partner, "partner", "only the partner with this `id`")
	filterFlag(command, &query.Status, "status", "only this scan `status`, such as SCAN_PENDING, SCAN_FAILED, THREATS_FOUND or WAITING",
		admin.Texts(admin.ScanStatuses)...)
	filterFlag(command, &query.Name, "name", "only the files of this `name`, in any letter case; a * at its end stands for any rest")
	filterFlag(command, &query.Door, "door", "only what came by this `door`: http, sftp, portal, or route for a reply", admin.Texts(admin.Doors)...)
	command.Flags().BoolVar(&query.Records, "records", false, "list the kept records of messages that have expired")
	filterFlag(command, &query.Reference, "reference", "only the partner's reference `text`, in any letter case")
	command.Flags().BoolVar(&query.Unseen, "unseen", false, "leave out what is marked as seen, or erased")
	page := listFlags(command)
	return remote(command, func(s *session, _ []string) error {
		query.Page = page()
		list, err := s.admin.Messages(s.ctx, query)
		defer s.noteTotal(len(list.Messages), list.Paging)
		return show(s, list, err, func() {
			switch {
			case len(list.Messages) == 0:
				s.note("No messages match.")
			case list.Messages[0].Direction == exchange.Outbound:
				table(s, "ID,PARTNER,TYPE,TOPIC,STORED,COLLECTED,CONFIRMED,DOOR,SENT BY,COLLECTED BY,PAYLOAD,NAME", list.Messages, func(m admin.Message) []string {
					return []string{string(m.ID), string(m.Partner), m.Type, m.Topic, moment(m.StoredAt), moment(m.CollectedAt), moment(m.AcknowledgedAt),
						string(m.Door), m.SentBy, m.CollectedBy, payloadFate(&m), m.FileName}
				})
			default:
				table(s, "ID,PARTNER,TYPE,SIZE,STORED,COLLECTED,SCAN,REASON,DOOR,SENT BY,COLLECTED BY,REPEATED,PAYLOAD,NAME", list.Messages, func(m admin.Message) []string {
					return []string{string(m.ID), string(m.Partner), m.Type, size(m.Size), moment(m.StoredAt), moment(m.CollectedAt), string(m.ScanStatus), listedReason(&m),
						string(m.Door), m.SentBy, m.CollectedBy, moment(m.RepeatedAt), payloadFate(&m), m.FileName}
				})
			}
		})
	})
}

// payloadFate is blank for a message that has its payload.
func payloadFate(m *admin.Message) string {
	switch {
	case m.Erased():
		return "erased"
	case !m.HasPayload():
		return "expired"
	}
	return ""
}

// listedReason shortens the one reason of all waiting files, which would push their names out of line.
func listedReason(m *admin.Message) string {
	if m.Waits() {
		return "not known to be whole"
	}
	return scanReason(m)
}

func scanReason(m *admin.Message) string {
	if m.Seen {
		return strings.TrimSpace(m.ScanReason + " (marked as seen)")
	}
	return m.ScanReason
}

func messagesShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show ID", Short: "Show a message, or its kept record, with its scan, route, events and audit entries", Example: "  waybill messages show " + exampleID}
	return aboutMessage(command, func(s *session, id exchange.MessageID) error {
		item, err := adminclient.Get[admin.ItemDetail](s.ctx, s.admin, "/messages/"+string(id), nil)
		return show(s, item, err, func() {
			s.say("Message %s", item.ID)
			s.message("Inbound", item.Inbound)
			s.message("Outbound", item.Outbound)
			if item.Transaction != nil {
				fmt.Fprintln(s.out, "\nTransaction")
				s.transaction(item.Transaction)
			}
			s.message("Reply", item.Reply)
			for _, record := range item.Records {
				s.message("Kept record, "+string(record.Direction), &record)
			}
			section(s, "Scans", "TIME,KIND,STATUS,APPLIED,REASON", item.Scans, func(step exchange.ScanStep) []string {
				return []string{moment(step.At), string(step.Kind), string(step.Status), strconv.FormatBool(step.Applied), step.Reason}
			})
			section(s, "Events", "CURSOR,TIME,EVENT,SCAN", item.Events, func(e wire.Event) []string {
				return []string{e.Cursor.String(), moment(e.Time), string(e.Type), string(e.ScanStatus)}
			})
			s.parked(item.Parked)
			section(s, "History of parked events", "TIME,SINK,EVENT,OUTCOME,REASON", item.ParkedSteps, func(step outbox.ParkedStep) []string {
				return []string{moment(step.At), string(step.Sink), string(step.Type), string(step.Outcome), step.Reason}
			})
			section(s, "Audit", auditHeader, item.Audit, auditRow)
		})
	})
}

func (s *session) message(title string, m *admin.Message) {
	if m == nil {
		return
	}
	fmt.Fprintf(s.out, "\n%s\n", title)
	facts := []fact{
		{"ID", string(m.ID)}, {"Partner", string(m.Partner)}, {"Type", m.Type}, {"Name", m.FileName}, {"Door", string(m.Door)},
		{"Content type", m.ContentType}, {"Size", size(m.Size)}, {"SHA-256", m.SHA256},
		{"Scan", string(m.ScanStatus)}, {"Scan reason", scanReason(m)}, {"Route", m.Route}, {"Topic", m.Topic}, {"Group", m.Group},
		{"Partner topic", m.PartnerTopic}, {"Reference", m.PartnerReference},
		{"Stored", moment(m.StoredAt)}, {"Sent by", m.SentBy}, {"Repeated", moment(m.RepeatedAt)},
		{"Collected", moment(m.CollectedAt)}, {"Collected by", m.CollectedBy}, {"Confirmed", moment(m.AcknowledgedAt)},
		{"Payload", payloadFate(m)}, {"Erased", moment(m.ErasedAt)}, {"Erased by", m.ErasedBy}, {"Erased because", m.ErasedReason}, {"Expired", moment(m.ExpiredAt)},
	}
	if m.Waits() && m.HasPayload() {
		facts = append(facts, fact{"Next step", m.WaitingAdvice()})
	}
	for _, name := range slices.Sorted(maps.Keys(m.Metadata)) {
		facts = append(facts, fact{"Metadata", name + "=" + m.Metadata[name]})
	}
	s.facts(facts)
}
