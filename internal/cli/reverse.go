package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
)

func reverseCommand(command *cobra.Command, reason *admin.WithReason) work {
	command.Args = one("GUID")
	var request admin.ReverseRequest
	attempt := command.Flags().Int("attempt", 0, "refuse unless the latest attempt has this `number`")
	dryRunFlag(command, &request.DryRun)
	return func(s *session, args []string) error {
		guid, err := relay.ParseGUID(args[0])
		if err != nil {
			return err
		}
		if request.WithReason = *reason; command.Flags().Changed("attempt") {
			request.Attempt = attempt
		}
		result, err := s.admin.Do(s.ctx, admin.Reverse.Action, string(guid), &request)
		change, _ := result.(relay.Change) // there is none after an error
		if err = show(s, change, err, func() { s.changes([]relay.Change{change}) }); request.DryRun {
			return err
		}
		return cmp.Or(err, unconfirmed(change))
	}
}

// unconfirmed keeps a script from taking a reversal that was only sent for one that has happened.
func unconfirmed(change relay.Change) error {
	switch {
	case change.Class == relay.ClassReversed:
		return nil
	case change.State == relay.Done:
		return exitWith(exitRefused, "it was settled as executed meanwhile, and the hub does not count it as reversed: ask the backend")
	}
	return exitWith(exitLater, "the backend has not confirmed the reversal; the hub repeats it unless the target is paused")
}
