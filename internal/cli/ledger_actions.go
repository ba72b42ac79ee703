package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/relay"
)

// ledgerFlags adds what resolve, reprocess and purge share, and fills the request before the command's work.
func ledgerFlags(command *cobra.Command, args cobra.PositionalArgs, reason *admin.WithReason) *admin.LedgerRequest {
	var request admin.LedgerRequest
	filterFlag(command, &request.Target, "target", "only the target of this `name`")
	dryRunFlag(command, &request.DryRun)
	command.Args = args
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("target") && strings.TrimSpace(request.Target) == "" {
			return errors.New("--target is blank; leave it out to mean every target")
		}
		request.GUID, request.WithReason = cmp.Or(args...), *reason
		return nil
	}
	return &request
}

func dryRunFlag(command *cobra.Command, dryRun *bool) {
	command.Flags().BoolVar(dryRun, "dry-run", false, "say what would be done, and change nothing")
}

// optionalGUID refuses a blank one: an unset shell variable must not mean "all".
func optionalGUID(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return one("GUID")(command, args)
}

func resolveCommand(command *cobra.Command, reason *admin.WithReason) work {
	request := ledgerFlags(command, optionalGUID, reason)
	minAge := durationFlag(command, "min-age", 0, "wait at least this long after an attempt; it cannot shorten the target's own wait")
	return func(s *session, _ []string) error {
		request.MinAge = minAge.Std().String()
		return s.changeAll(admin.Resolve, request, relay.Unknown)
	}
}

func reprocessCommand(command *cobra.Command, reason *admin.WithReason) work {
	request := ledgerFlags(command, optionalGUID, reason)
	return func(s *session, _ []string) error { return s.changeAll(admin.Reprocess, request, relay.Failed) }
}

// changeAll runs an action on the transactions of one state. If that breaks off, it
// still prints the changes made so far.
func (s *session) changeAll(action admin.Typed[*admin.LedgerRequest, admin.Changes], request *admin.LedgerRequest, from relay.State) error {
	result, err := s.admin.DoPages(s.ctx, action, request)
	if err != nil && len(result.Changes) == 0 {
		return err
	}
	return cmp.Or(err, show(s, result, nil, func() {
		s.changes(result.Changes)
		switch {
		case len(result.Changes) == 0:
			s.say("No transaction is %s.", from)
		case result.DryRun:
			s.say("Dry run over %s: nothing was changed.", count(len(result.Changes), "transaction"))
		default:
			s.say("%s, now %s.", count(len(result.Changes), "transaction"), tally(result.Changes))
		}
	}))
}

var outcomeNames = map[relay.Class]string{
	relay.ClassApproved: "approved", relay.ClassDeclined: "declined",
	relay.ClassCancelled: "cancelled and never run", relay.ClassReversed: "reversed", relay.ClassExecuted: "executed, whether approved or not",
}

// tally counts transactions by where they stand, and those that are DONE by their outcome.
func tally(changes []relay.Change) string {
	states, outcomes := map[relay.State]int{}, map[relay.Class]int{}
	for _, change := range changes {
		states[change.State]++
		outcomes[change.Class]++
	}
	var done, all []string
	for _, outcome := range []relay.Class{relay.ClassApproved, relay.ClassDeclined, relay.ClassCancelled, relay.ClassReversed, relay.ClassExecuted} {
		if n := outcomes[outcome]; n > 0 {
			done = append(done, fmt.Sprintf("%d %s", n, outcomeNames[outcome]))
		}
	}
	for _, state := range []relay.State{relay.Done, relay.Failed, relay.Unknown, relay.Pending, relay.Sent, relay.Received} {
		if state == relay.Done && len(done) > 0 {
			all = append(all, fmt.Sprintf("%d %s (%s)", states[state], state, strings.Join(done, "; ")))
		} else if states[state] > 0 {
			all = append(all, fmt.Sprintf("%d %s", states[state], state))
		}
	}
	return strings.Join(all, ", ")
}

func (s *session) changes(changes []relay.Change) {
	table(s, "GUID,TARGET,FROM,TO,CODE,REASON", changes, func(c relay.Change) []string {
		to := string(c.State)
		if c.Skipped {
			to = "skipped"
		}
		return []string{string(c.GUID), string(c.Target), string(c.From), to, string(c.Code), withOutcome(c.Class, c.Reason)}
	})
}

func purgeCommand(command *cobra.Command, reason *admin.WithReason) work {
	request := ledgerFlags(command, cobra.NoArgs, reason)
	return func(s *session, _ []string) error {
		result, err := adminclient.Do(s.ctx, s.admin, admin.Purge, request)
		return show(s, result, err, func() {
			if result.DryRun {
				s.say("Dry run: %s would be purged.", count(result.Purged, "transaction"))
			} else {
				s.say("Purged %s.", count(result.Purged, "transaction"))
			}
		})
	}
}
