package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
)

func eraseCommand(command *cobra.Command, reason *admin.WithReason) work {
	var request admin.EraseRequest
	command.Args = one("ID")
	filterFlag(command, &request.Direction, "direction", "the message's `direction`, if both have the id: inbound or outbound", "inbound", "outbound")
	return func(s *session, args []string) error {
		if command.Flags().Changed("direction") && admin.Visible(request.Direction) == "" {
			return usage("--direction is blank; leave it out unless both directions have the id")
		}
		request.WithReason = *reason
		return s.actOnSubject(admin.Erase.Action, args[0], &request)
	}
}

func rescanCommand(command *cobra.Command, reason *admin.WithReason) work {
	span := spanFlags(command)
	command.Args = func(command *cobra.Command, args []string) error {
		switch flags := command.Flags(); {
		case !flags.Changed("since") && !flags.Changed("from") && !flags.Changed("to"):
			return one("ID")(command, args)
		case len(args) > 0:
			return errors.New("give an ID or a span of time, not both")
		case span().Since == 0 && span().From.IsZero():
			return errors.New("say where the span begins: with --since, which must be above zero, or with --from")
		}
		return nil
	}
	return func(s *session, args []string) error {
		if len(args) > 0 {
			return s.actOnSubject(admin.Rescan.Action, args[0], reason)
		}
		return s.rescanSpan(span(), *reason)
	}
}

// rescanSpan still prints what it has found if it breaks off.
func (s *session) rescanSpan(span admin.Page, reason admin.WithReason) error {
	request := admin.RescanRequest{From: exactly(span.From), To: exactly(span.To), WithReason: reason}
	if span.Since != 0 {
		request.Since = span.Since.String()
	}
	all, err := s.admin.RescanSpan(s.ctx, request, func(soFar *admin.Rescans) {
		s.note("Past %s: %s", moment(soFar.RestFrom), soFar.Counts())
	})
	if err != nil && all.Verdicts == nil {
		return err
	}
	for _, unjudged := range all.NoVerdict {
		s.note("%s: %s", unjudged.Subject, unjudged.Why)
	}
	rest := fmt.Sprintf("go on with --from %s --to %s", exactly(all.RestFrom), exactly(all.To))
	switch {
	case err != nil:
		s.note("The span is not finished: %s.", rest)
	case all.Halted != "":
		err = exitWith(exitLater, "the rescan has stopped: %s; %s", all.Halted, rest)
	case all.Faults > 0:
		err = exitWith(exitLater, "%s got no verdict: rescan each by its ID", count(all.Faults, "message"))
	}
	return cmp.Or(err, show(s, all, nil, func() {
		s.say("%s", all.Counts())
		const header = "ID,PARTNER,TYPE,STORED,COLLECTED,COLLECTED BY,STATUS NOW,NAME,REASON"
		row := func(m admin.Rescanned) []string {
			return []string{string(m.ID), string(m.Partner), m.Type, moment(m.StoredAt), moment(m.CollectedAt), m.CollectedBy, string(m.ScanStatus), m.FileName, m.VerdictReason}
		}
		section(s, "Threats", header, all.Threats, row)
		section(s, "Failed scans", header, all.Failed, row)
	}))
}

// exactly is blank for the zero time.
func exactly(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}
