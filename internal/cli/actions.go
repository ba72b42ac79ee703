package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/relay"
)

// work is what a command does once it has a hub.
type work = func(s *session, args []string) error

// ownFlags are the commands of the actions that take more than a subject and a
// reason. Each adds its arguments and flags, and returns its work.
var ownFlags = map[job.Action]func(*cobra.Command, *admin.WithReason) work{
	admin.Resolve.Name:   resolveCommand,
	admin.Reprocess.Name: reprocessCommand,
	admin.Purge.Name:     purgeCommand,
	admin.Settle.Name:    settleCommand,
	admin.RetrySink.Name: outboxRetryCommand,
	admin.DropSink.Name:  outboxDropCommand,
	admin.ParkEvent.Name: outboxParkCommand,
	admin.Revoke.Name:    revokeCommand,
}

// actionCommands returns the commands of a group's actions.
func actionCommands(group string) (commands []*cobra.Command) {
	for _, action := range admin.Actions {
		if action.Command.Group != group {
			continue
		}
		help := action.Command
		command := &cobra.Command{Use: help.Use, Short: help.Short, Long: help.Long, Example: help.Example}
		reason := reasonFlag(command)
		if action.NeedsReason {
			cobra.CheckErr(command.MarkFlagRequired("reason"))
		}
		if own := ownFlags[action.Name]; own != nil {
			remote(command, own(command, reason))
		} else {
			command.Args = one(strings.Fields(help.Use)[1])
			remote(command, func(s *session, args []string) error { return s.actOnSubject(action, args[0], reason) })
		}
		commands = append(commands, command)
	}
	return commands
}

// actOnSubject runs an action that takes one argument and a reason.
func (s *session) actOnSubject(action *admin.Action, argument string, reason *admin.WithReason) error {
	subject, err := action.On.Parse(argument)
	if action.On == admin.OnMessage {
		_, err = parseID(argument) // in the words of all commands that take one
	}
	if err != nil {
		return err
	}
	result, err := s.admin.Do(s.ctx, action, subject, reason)
	return show(s, result, err, func() {
		if done := action.Command.Done; done != "" {
			s.say("%s", done.For(subject, admin.ResultOf(result)))
		}
		switch r := result.(type) {
		case relay.Change:
			s.changes([]relay.Change{r})
		case admin.Rescanned:
			s.facts([]fact{{"ID", string(r.ID)}, {"Verdict", string(r.Verdict)}, {"Reason", r.VerdictReason}, {"Status now", string(r.ScanStatus)}})
		case admin.Paused:
			if len(r.Pauses) > 1 {
				section(s, "A resume ends all of these pauses", "SINCE,OPERATOR,REASON", r.Pauses, func(p control.Pause) []string {
					return []string{moment(p.Since), p.Actor, p.Reason}
				})
			}
		}
	})
}
