package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/relay"
)

func settleCommand(command *cobra.Command, reason *admin.WithReason) work {
	command.Args = optionalGUID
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
	request := &admin.SettleRequest{}
	dryRunFlag(command, &request.DryRun)
	command.MarkFlagsOneRequired("done", "failed", "file")
	command.MarkFlagsMutuallyExclusive("done", "failed")
	for _, flag := range []string{"done", "failed", "status", "code", "body", "content-type", "attempt"} {
		command.MarkFlagsMutuallyExclusive("file", flag)
	}
	return func(s *session, args []string) error {
		request.WithReason = *reason
		switch {
		case flags.Changed("file") == (len(args) == 1):
			return usage("give either a GUID or --file")
		case flags.Changed("file"):
			return s.settleFile(*file, request)
		case *done && single.Status == 0:
			return usage("--done needs --status: the HTTP status that callers are to get")
		case *done:
			single.Outcome = "done"
		case *failed:
			single.Outcome = "failed"
		}
		single.GUID = args[0]
		if flags.Changed("attempt") {
			single.Attempt = attempt
		}
		if flags.Changed("body") {
			body, err := s.readInput(*bodyFile, admin.MaxRequest)
			if err != nil {
				return err
			}
			single.Content = admin.ContentOf(body)
		}
		request.Findings = []admin.Finding{single}
		return s.settle(request, func(int) string { return "" })
	}
}

func (s *session) settleFile(name string, request *admin.SettleRequest) error {
	content, err := s.readInput(name, admin.MaxRequest)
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
	request.Findings = file.findings
	return s.settle(request, func(i int) string { return fmt.Sprintf("line %d: ", file.lines[i]) })
}

// settle names each refused finding by its place.
func (s *session) settle(request *admin.SettleRequest, place func(index int) string) error {
	report, err := adminclient.Do(s.ctx, s.admin, admin.Settle, request)
	if err != nil {
		return err
	}
	if len(report.Results) != len(request.Findings) {
		return fmt.Errorf("the hub answered %d of %d findings", len(report.Results), len(request.Findings))
	}
	var changes []relay.Change
	var already int
	for i, result := range report.Results {
		if result.Error != "" {
			s.note("%s%.255s: %s", place(i), request.Findings[i].GUID, result.Error)
			continue
		}
		changes = append(changes, result.Change)
		if result.Skipped {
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
