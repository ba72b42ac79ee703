package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
)

func settleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "settle (GUID --done --status N [--body FILE] | GUID --failed | --file FILE) --reason TEXT",
		Short: "Record what the backend's staff say became of UNKNOWN transactions", Args: optionalGUID,
		Long: `Record what the backend's staff say became of UNKNOWN transactions.

"done" means that the backend executed or declined the request: callers get the
given answer from now on. "failed" means that it never did and never will, so
the GUID may be sent again. A wrong "failed" can execute a request twice.

A file is CSV, as "ledger list --csv" prints it, or JSON Lines. All of it is
checked first: one bad line, and nothing is changed.`,
		Example: `  waybill ledger settle transfer-4711 --done --status 200 --body answer.json --reason "ticket 815"
  waybill ledger settle transfer-4712 --failed --attempt 1 --reason "not in the bank's journal"

  waybill ledger list --state UNKNOWN --csv > findings.csv
  waybill ledger settle --file findings.csv --reason "the bank's statement of 3 May"`,
	}
	var single admin.Finding
	flags := command.Flags()
	done := flags.Bool("done", false, "the backend executed or declined it")
	failed := flags.Bool("failed", false, "the backend did not execute it")
	flags.IntVar(&single.Status, "status", 0, "with --done, the HTTP `status` that callers are to get")
	flags.StringVar(&single.Code, "code", "", "with --done, the `code` to record (default: by the status)")
	bodyFile := flags.String("body", "", "with --done, the `file` that holds the answer's body, or - for standard input")
	flags.StringVar(&single.ContentType, "content-type", "", "the body's media `type` (default: by its look)")
	attempt := flags.Int("attempt", 0, "the `number` of the attempt that the backend was asked about")
	file := flags.String("file", "", "a `file` of findings, CSV or JSON Lines, or - for standard input")
	dryRun, why := dryRunFlag(command), decisionFlag(command)
	command.MarkFlagsOneRequired("done", "failed", "file")
	command.MarkFlagsMutuallyExclusive("done", "failed")
	for _, flag := range []string{"done", "failed", "status", "code", "body", "content-type", "attempt"} {
		command.MarkFlagsMutuallyExclusive("file", flag)
	}
	return remote(command, func(s *session, args []string) error {
		settlement := admin.Settlement{DryRun: *dryRun, Why: *why}
		switch {
		case flags.Changed("file") == (len(args) == 1):
			return usage("give either a GUID or --file")
		case flags.Changed("file"):
			return s.settleFile(*file, settlement)
		case *done && single.Status == 0:
			return usage("--done needs --status: the HTTP status that callers are to get")
		case *done:
			single.Outcome = "done"
		case *failed:
			single.Outcome = "failed"
		}
		if single.GUID = args[0]; flags.Changed("attempt") {
			single.Attempt = attempt
		}
		if flags.Changed("body") {
			body, err := s.readInput(*bodyFile, admin.MaxOrder)
			if err != nil {
				return err
			}
			single.Content = admin.ContentOf(body)
		}
		settlement.Findings = []admin.Finding{single}
		return s.settle(settlement, func(int) string { return "" })
	})
}

func (s *session) settleFile(name string, settlement admin.Settlement) error {
	content, err := s.readInput(name, admin.MaxOrder)
	if err != nil {
		return err
	}
	file := readFindings(content)
	if file.above > 0 {
		s.note("Not read: %s above the header.", count(file.above, "line"))
	}
	if len(file.unread) > 0 {
		s.note("Not read, as no finding has such a column: %s.", strings.Join(file.unread, ", "))
	}
	for _, fault := range file.faults {
		s.note("%s", fault)
	}
	switch {
	case len(file.faults) > 0:
		return usage("%s in %s; nothing was changed", count(len(file.faults), "bad line"), name)
	case len(file.findings) == 0:
		return usage("%s has no findings: write done or failed as the outcome of each row that is to be settled", name)
	case file.undecided > 0:
		s.note("Left out, for want of an outcome: %s.", count(file.undecided, "row"))
	}
	settlement.Findings = file.findings
	return s.settle(settlement, func(i int) string { return fmt.Sprintf("line %d: ", file.lines[i]) })
}

// settle names each refused finding by its place.
func (s *session) settle(settlement admin.Settlement, place func(index int) string) error {
	report, err := s.admin.Settle(s.ctx, settlement)
	if err != nil {
		return err
	}
	if len(report.Results) != len(settlement.Findings) {
		return fmt.Errorf("the hub answered %d of %d findings", len(report.Results), len(settlement.Findings))
	}
	var changes []relay.Change
	var already int
	for i, result := range report.Results {
		if result.Error != "" {
			s.note("%s%.255s: %s", place(i), settlement.Findings[i].GUID, result.Error)
			continue
		}
		if changes = append(changes, result.Change); result.Skipped {
			already++
		}
	}
	var refused error
	if of := fmt.Sprintf("%d of %s", report.Errors, count(len(report.Results), "finding")); report.Errors > 0 && report.Applied {
		refused = &exitError{exitFailure, fmt.Errorf("%s could not be applied, and the others were; it is safe to run this again", of)}
	} else if report.Errors > 0 {
		refused = &exitError{exitRefused, fmt.Errorf("the hub refused %s; nothing was changed", of)}
	}
	return cmp.Or(refused, show(s, report, nil, func() {
		if refused != nil && !report.Applied {
			return
		}
		s.changes(changes)
		summary := count(len(changes)-already, "transaction")
		if already > 0 {
			summary += fmt.Sprintf(" (and %d settled that way before)", already)
		}
		if report.Applied {
			s.say("Settled %s.", summary)
		} else {
			s.say("Dry run: %s would be settled.", summary)
		}
	}))
}
