package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
)

func ledgerCommand() *cobra.Command {
	return group("ledger", "See and settle the relay's transactions", `  waybill ledger list --state UNKNOWN
  waybill ledger resolve --target bank`,
		append(actionCommands("ledger"), ledgerListCommand(), ledgerShowCommand())...)
}

func ledgerListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List transactions, the newest first", Args: cobra.NoArgs,
		Example: `  waybill ledger list --state FAILED --target bank --since 2h
  waybill ledger list --field account=CH9300762011623852957 --field amount=250
  waybill ledger list --caller atm --from 2026-05-03 --to 2026-05-04
  waybill ledger list --state UNKNOWN --csv > findings.csv`,
	}
	var query admin.TransactionQuery
	filterFlag(command, &query.State, "state", "only this `state`: RECEIVED, SENT, PENDING, UNKNOWN, FAILED or DONE", "RECEIVED", "SENT", "PENDING", "UNKNOWN", "FAILED", "DONE")
	filterFlag(command, &query.Target, "target", "only the target of this `name`")
	filterFlag(command, &query.Caller, "caller", "only the caller of this `name`")
	filterFlag(command, &query.Trouble, "trouble", "only this `kind` of trouble: no-retry, stuck-route, stuck-pending or reversing",
		string(admin.NoRetry), string(admin.StuckRoute), string(admin.StuckPending), string(admin.Reversing))
	command.Flags().Func("field", "only those with this value of an index field, as `NAME=VALUE`; may be repeated", func(text string) error {
		if name, value, _ := strings.Cut(text, "="); strings.TrimSpace(name) == "" || strings.TrimSpace(value) == "" {
			return errors.New("it must be NAME=VALUE, with neither blank")
		}
		query.Fields = append(query.Fields, text)
		return nil
	})
	asCSV := command.Flags().Bool("csv", false, "print a sheet to fill in for \"ledger settle --file\"")
	page := listFlags(command)
	remote(command, func(s *session, _ []string) error {
		query.Page, query.Target = page(), strings.TrimSpace(query.Target)
		list, err := s.admin.Transactions(s.ctx, query)
		defer s.noteTotal(len(list.Transactions), list.Paging)
		if err == nil && *asCSV {
			return writeSheet(s.out, list.Transactions)
		}
		return show(s, list, err, func() {
			if len(list.Transactions) == 0 {
				s.note("No transactions match.")
			}
			s.transactions(list.Transactions)
		})
	})
	command.MarkFlagsMutuallyExclusive("csv", "json")
	return command
}

// transactions has a column for the index fields only where there are some.
func (s *session) transactions(list []admin.Transaction) {
	header, withFields := "GUID,STATE,CODE,ATTEMPTS,TARGET,CALLER,CREATED,", slices.ContainsFunc(list, func(t admin.Transaction) bool { return len(t.Fields) > 0 })
	if withFields {
		header += "FIELDS,"
	}
	table(s, header+"REASON", list, func(t admin.Transaction) []string {
		cells := []string{string(t.GUID), string(t.State), string(t.Code), strconv.Itoa(t.Attempts), string(t.Target), string(t.Caller), moment(t.CreatedAt)}
		if withFields {
			var fields []string
			for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
				fields = append(fields, name+"="+t.Fields[name])
			}
			cells = append(cells, strings.Join(fields, " "))
		}
		return append(cells, withOutcome(t.Outcome, t.Reason))
	})
}

// withOutcome puts what the backend did before a reason. DONE alone would read as success.
func withOutcome(outcome relay.Class, reason string) string {
	words := admin.OutcomeInWords(outcome)
	if words != "" && reason != "" {
		words += "; "
	}
	return words + reason
}

func ledgerShowCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "show GUID", Short: "Show a transaction and its history", Args: one("GUID"),
		Example: `  waybill ledger show transfer-4711
  waybill ledger show transfer-4711 --body`,
	}
	withBodies := command.Flags().Bool("body", false, "also show the request and the answer, which is audited")
	return remote(command, func(s *session, args []string) error {
		guid, err := relay.ParseGUID(args[0])
		if err != nil {
			return err
		}
		detail, err := s.admin.Transaction(s.ctx, guid, *withBodies)
		return show(s, detail, err, func() { s.transaction(&detail) })
	})
}

func (s *session) transaction(t *admin.TransactionDetail) {
	for _, f := range t.Facts(admin.InCommand) {
		s.facts([]fact{{f.Name, f.Text}})
	}
	steps := t.Steps
	if steps == nil { // from an older hub
		steps = t.History
	}
	section(s, "History", "TIME,STATE,ATTEMPT,REASON", steps, func(step relay.Step) []string {
		return []string{moment(step.At), string(step.State), strconv.Itoa(step.Attempt), step.Reason}
	})
	s.wire("Request", t.Request)
	s.wire("Answer", t.Answer)
}

func (s *session) wire(title string, wire *admin.Wire) {
	if wire == nil {
		return
	}
	fmt.Fprintf(s.out, "\n%s\n", title)
	for _, name := range slices.Sorted(maps.Keys(wire.Header)) {
		s.say("%s: %s", name, strings.Join(wire.Header[name], ", "))
	}
	switch {
	case wire.TooLarge:
		s.say("(the body was too large to keep)")
	case len(wire.Bytes()) == 0:
		s.say("(no body is stored)")
	default:
		s.body(wire.Content)
	}
}

func (s *session) body(content admin.Content) {
	if len(content.BodyBase64) > 0 {
		s.say("(not text, so in Base64) %s", base64.StdEncoding.EncodeToString(content.BodyBase64))
	} else {
		fmt.Fprintf(s.out, "\n%s\n", safeLines(content.Body))
	}
}
