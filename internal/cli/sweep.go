package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// sweepFlags adds what resolve, reprocess and purge share.
func sweepFlags(command *cobra.Command) (sweep func(args []string) admin.Sweep) {
	target := command.Flags().String("target", "", "only the target of this `name`")
	singleValued(command, "target")
	dryRun, why := dryRunFlag(command), reasonFlag(command)
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("target") && strings.TrimSpace(*target) == "" {
			return errors.New("--target is blank; leave it out to mean every target")
		}
		return nil
	}
	return func(args []string) admin.Sweep {
		return admin.Sweep{Target: *target, GUID: cmp.Or(args...), DryRun: *dryRun, Why: *why}
	}
}

func dryRunFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("dry-run", false, "say what would be done, and change nothing")
}

// optionalGUID refuses a blank one: an unset shell variable must not mean "all".
func optionalGUID(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return one("GUID")(command, args)
}

func resolveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "resolve [GUID]", Short: "Ask the backend what became of UNKNOWN transactions", Args: optionalGUID,
		Example: `  waybill ledger resolve
  waybill ledger resolve --target bank --min-age 10m --dry-run`,
	}
	flags := sweepFlags(command)
	var minAge config.Duration
	command.Flags().Var(&minAge, "min-age", "wait at least this long after an attempt; it cannot shorten the target's own wait")
	return remote(command, func(s *session, args []string) error {
		sweep := flags(args)
		sweep.MinAge = minAge.Std().String()
		changes, err := s.admin.Resolve(s.ctx, sweep)
		return s.swept(changes, err, relay.Unknown)
	})
}

func reprocessCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "reprocess [GUID]", Short: "Send FAILED transactions again, under the same GUID", Args: optionalGUID,
		Example: `  waybill ledger reprocess --target bank --dry-run
  waybill ledger reprocess transfer-4711`,
	}
	flags := sweepFlags(command)
	return remote(command, func(s *session, args []string) error {
		changes, err := s.admin.Reprocess(s.ctx, flags(args))
		return s.swept(changes, err, relay.Failed)
	})
}

// swept also prints the changes of a sweep that broke off.
func (s *session) swept(result admin.Changes, err error, from relay.State) error {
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

// tally counts transactions by where they stand, and those that are DONE by their outcome.
func tally(changes []relay.Change) string {
	states, outcomes := map[relay.State]int{}, map[relay.Class]int{}
	for _, change := range changes {
		states[change.State]++
		outcomes[change.Class]++
	}
	var done, all []string
	for _, outcome := range []struct {
		class relay.Class
		words string
	}{
		{relay.ClassApproved, "approved"}, {relay.ClassDeclined, "declined"},
		{relay.ClassCancelled, "cancelled and never run"}, {relay.ClassExecuted, "executed, whether approved or not"},
	} {
		if n := outcomes[outcome.class]; n > 0 {
			done = append(done, number(n)+" "+outcome.words)
		}
	}
	for _, state := range []relay.State{relay.Done, relay.Failed, relay.Unknown, relay.Sent, relay.Received} {
		words := number(states[state]) + " " + string(state)
		if state == relay.Done && len(done) > 0 {
			words += " (" + strings.Join(done, "; ") + ")"
		}
		if states[state] > 0 {
			all = append(all, words)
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

func purgeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "purge", Short: "Delete the DONE transactions that are older than relay.retention", Args: cobra.NoArgs,
		Example: "  waybill ledger purge --dry-run",
	}
	flags := sweepFlags(command)
	return remote(command, func(s *session, args []string) error {
		result, err := s.admin.Purge(s.ctx, flags(args))
		return show(s, result, err, func() {
			if result.DryRun {
				s.say("Dry run: %s would be purged.", count(result.Purged, "transaction"))
			} else {
				s.say("Purged %s.", count(result.Purged, "transaction"))
			}
		})
	})
}
