package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/lib/backoff"
)

const exampleApproval = "6f1c2a9e-3b7d-4e58-8a10-c4d2e9b07f35"

func approvalCommands() []*cobra.Command {
	return []*cobra.Command{group("approvals", "Approve or reject the actions that need a second person",
		"  waybill approvals list\n  waybill approvals approve "+exampleApproval,
		approvalsListCommand(), approvalsShowCommand(), approveCommand(), rejectCommand())}
}

func approvalsListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the actions that wait for approval", Args: cobra.NoArgs,
		Example: "  waybill approvals list\n  waybill approvals list --all --json",
	}
	all := command.Flags().Bool("all", false, "also those of the last week that no longer wait")
	return remote(command, func(s *session, _ []string) error {
		list, err := s.admin.Approvals(s.ctx, *all)
		return show(s, list, err, func() {
			if len(list.Approvals) == 0 {
				s.note("Nothing waits for approval.")
			}
			table(s, "ID,STATE,ASKED,BY,WHAT,REASON", list.Approvals, func(a admin.Approval) []string {
				return []string{string(a.ID), string(a.State), moment(a.AskedAt), a.AskedBy, a.Summary, a.Reason}
			})
		})
	})
}

func approvalsShowCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use: "show ID", Short: "Show exactly what an approval does, or did", Args: one("ID"), Example: "  waybill approvals show " + exampleApproval,
	}, func(s *session, args []string) error {
		a, err := s.admin.Approval(s.ctx, approval.ID(args[0]))
		return show(s, a, err, func() { s.approval(&a) })
	})
}

func (s *session) approval(a *admin.ApprovalDetail) {
	facts := []fact{{"ID", string(a.ID)}, {"State", string(a.State)}, {"What", a.Summary}, {"Effect", a.Effect}}
	if a.Final {
		facts[len(facts)-1].value += " This cannot be undone."
	}
	for _, f := range a.Facts {
		facts = append(facts, fact{f.Name, f.Text})
	}
	facts = append(facts, fact{"Asked by", a.AskedBy + ", of " + a.Issuer}, fact{"Asked", moment(a.AskedAt)}, fact{"Reason", a.Reason})
	if a.DecidedBy == "" {
		facts = append(facts, fact{"Expires", moment(a.ExpiresAt)}, fact{"Not for you", a.CannotApprove})
	}
	s.facts(append(facts, fact{"Decided by", a.DecidedBy}, fact{"Decided", moment(a.DecidedAt)}, fact{"Because", a.DecisionReason}, fact{"Progress", a.Progress},
		fact{"Result", resultInWords("", "", a.Result)}))
	section(s, "Rows", "ROW,ACTION,AT THE ASKING,RESULT", a.Rows, func(row admin.ApprovalRow) []string {
		return []string{rowName(row.Row), string(row.Action), row.About, resultInWords(row.Action, row.Subject, row.Result)}
	})
	s.plannedAnswer("The answer", a.Answer)
	for _, row := range a.Rows {
		s.plannedAnswer("The answer for "+row.Subject, row.Answer)
	}
}

func (s *session) plannedAnswer(title string, answer *admin.Answer) {
	if answer == nil {
		return
	}
	fmt.Fprintf(s.out, "\n%s\n", safe(title))
	s.facts([]fact{{"Status", strconv.Itoa(answer.Status)}, {"Code", answer.Code}, {"Content type", answer.ContentType}})
	if len(answer.Bytes()) > 0 {
		s.body(answer.Content)
	}
}

func rowName(row job.Row) string {
	switch {
	case row.Attempt != nil:
		return fmt.Sprintf("%s, attempt %d", row.Subject, *row.Attempt)
	case row.Direction != "":
		return fmt.Sprintf("%s, %s", row.Subject, row.Direction)
	case row.Cursor != 0:
		return fmt.Sprintf("%s, event %s", row.Subject, row.Cursor)
	}
	return row.Subject
}

// resultInWords is blank for no result.
func resultInWords(action job.Action, subject string, r *job.Result) string {
	switch {
	case r == nil:
		return ""
	case r.Effect == job.LeftOut:
		return "left out: " + r.Detail
	case r.Effect != job.Applied:
		return "in doubt: " + r.Detail
	case r.Change != nil:
		return fmt.Sprintf("%s, code %s: %s", r.Change.State, r.Change.Code, withOutcome(r.Change.Class, r.Change.Reason))
	}
	return strings.TrimSpace(cmp.Or(admin.RowActionNamed(action).Done.For(subject, *r), r.Detail, "applied"))
}

func approveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "approve ID", Short: "Run what another person has asked for, once", Args: one("ID"),
		Long: `Run what another person has asked for, once. Read it first, with "approvals show".

A row that has moved on since the asking is left out, and named. The exit code is
then 1 if other rows were applied, and 5 if none was.`,
		Example: "  waybill approvals approve " + exampleApproval + ` --reason "checked against the statement"`,
	}
	reason := reasonFlag(command)
	return remote(command, func(s *session, args []string) error {
		a, err := s.admin.Approve(s.ctx, approval.ID(args[0]), *reason)
		if err == nil && a.State == admin.ApprovalRunning {
			s.note("It is approved, and goes on if you leave: `waybill approvals show %s` then tells the result.", a.ID)
		}
		for err == nil && a.State == admin.ApprovalRunning {
			if !backoff.Sleep(s.ctx, time.Second) {
				return s.ctx.Err()
			}
			told := a.Progress
			if a, err = s.admin.Approval(s.ctx, a.ID); a.Progress != told && a.Progress != "" {
				s.note("%s", a.Progress)
			}
		}
		if err != nil {
			return err
		}
		return s.approved(&a)
	})
}

// approved prints the rows that were applied, and names the others as settle does.
func (s *session) approved(a *admin.ApprovalDetail) error {
	rows := a.Rows
	if len(rows) == 0 {
		rows = []admin.ApprovalRow{{PlannedRow: admin.PlannedRow{Row: job.Row{Subject: a.Summary}}, Result: a.Result}}
	}
	var applied []admin.ApprovalRow
	var leftOut int
	for _, row := range rows {
		if row.Result != nil && row.Result.Effect == job.Applied {
			applied = append(applied, row)
			continue
		}
		if row.Result != nil && row.Result.Effect == job.LeftOut {
			leftOut++
		}
		s.note("%s: %s", rowName(row.Row), cmp.Or(resultInWords(row.Action, row.Subject, row.Result), "in doubt: its node stopped before it told the result"))
	}
	if a.Progress != "" {
		s.note("%s", a.Progress)
	}
	var incomplete error
	switch of := count(len(rows), "row"); {
	case leftOut == len(rows):
		incomplete = exitWith(exitRefused, "it is approved, but all of it was left out; nothing was changed")
	case len(applied)+leftOut < len(rows):
		incomplete = exitWith(exitFailure, "%d of %s may or may not have been changed: look at them, since this approval never runs again", len(rows)-len(applied)-leftOut, of)
	case leftOut > 0:
		incomplete = exitWith(exitFailure, "left out: %d of %s; the others were applied", leftOut, of)
	}
	return cmp.Or(incomplete, show(s, a, nil, func() {
		table(s, "ROW,RESULT", applied, func(row admin.ApprovalRow) []string {
			return []string{rowName(row.Row), resultInWords(row.Action, row.Subject, row.Result)}
		})
		if incomplete == nil {
			s.say("Approved and carried out, as %s asked: %s.", a.AskedBy, a.Summary)
		}
	}))
}

func rejectCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "reject ID", Short: "End an approval that waits, or withdraw your own", Args: one("ID"),
		Example: "  waybill approvals reject " + exampleApproval + ` --reason "the statement has no such booking"`,
	}
	reason := reasonFlag(command)
	return remote(command, func(s *session, args []string) error {
		a, err := s.admin.Reject(s.ctx, approval.ID(args[0]), *reason)
		return show(s, a, err, func() { s.say("Rejected, so it never runs: %s.", a.Summary) })
	})
}
