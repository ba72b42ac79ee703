package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/relay"
)

// work is what a command does once it has a hub.
type work = func(s *session, args []string) error

// ownFlags are the commands of the actions that take more than a subject and a
// reason. Each adds its arguments and flags, and returns its work.
var ownFlags = map[job.Action]func(*cobra.Command, *admin.WithReason) work{
	admin.Resolve.Name:   resolveCommand,
	admin.Reprocess.Name: reprocessCommand,
	admin.Reverse.Name:   reverseCommand,
	admin.Purge.Name:     purgeCommand,
	admin.Settle.Name:    settleCommand,
	admin.Rescan.Name:    rescanCommand,
	admin.Erase.Name:     eraseCommand,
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
			remote(command, orWaiting(own(command, reason)))
		} else {
			command.Args = one(strings.Fields(help.Use)[1])
			remote(command, orWaiting(func(s *session, args []string) error { return s.actOnSubject(action, args[0], reason) }))
		}
		commands = append(commands, command)
	}
	return commands
}

// orWaiting is for work that asks for an action. If that has to wait for approval, the
// approval's id is the result. A new API key takes its place, since a script keeps what is printed.
func orWaiting(ask work) work {
	return func(s *session, args []string) error {
		err := ask(s, args)
		waiting, waits := errors.AsType[*adminclient.WaitingError](err)
		if !waits {
			return err
		}
		for _, unfit := range waiting.Unfit {
			s.note("Left out: %s: %s", unfit.Subject, unfit.Why)
		}
		if unnamed := waiting.LeftOut - len(waiting.Unfit); unnamed > 0 {
			s.note("Left out: %d more.", unnamed)
		}
		if waiting.More {
			s.note("More rows match than one approval holds: ask again when this one has run.")
		}
		if waiting.Repeated {
			s.note("Asked before: %s.", waiting.Summary)
		} else {
			s.note("Asked: %s.", waiting.Summary)
		}
		printed := show(s, waiting.Asked, nil, func() { s.say("%s", cmp.Or(waiting.APIKey, string(waiting.ApprovalID))) })
		return cmp.Or[error](printed, &exitError{exitWaiting, err})
	}
}

// actOnSubject runs an action that takes one argument.
func (s *session) actOnSubject(action *admin.Action, argument string, request admin.Request) error {
	subject, err := action.On.Parse(argument)
	if action.On == admin.OnMessage {
		_, err = parseID(argument) // in the words of all commands that take one
	}
	if err != nil {
		return err
	}
	result, err := s.admin.Do(s.ctx, action, subject, request)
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
