package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/cli/folder"
)

func collectCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "collect --dir FOLDER", Short: "As an application, save the partners' messages in a folder, by name", Args: cobra.NoArgs,
		Long: `As an application, save the partners' messages in a folder, by name.

Each appears once, whole, and over no other file: a name that is taken gets the
message's id before its extension. If a message is later found infected, its file
is taken back. What was saved is recorded in FOLDER/.waybill, or in --state.

--follow waits out the faults of the hub and the folder.`,
		Example: `  waybill collect --dir inbox
  waybill collect --dir orders --type Order --follow`,
	}
	dir := command.Flags().String("dir", "", "the `folder` to save them in")
	messageType := command.Flags().String("type", "", "only messages of this `type`")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("dir"), command.MarkFlagDirname("dir")))
	stream, stateDir := streamFlags(command), receiverStateFlag(command)
	return remote(command, func(s *session, _ []string) error {
		only := strings.TrimSpace(*messageType)
		if only == "" && command.Flags().Changed("type") {
			return usage("--type is blank: is a variable not set?")
		}
		inbox, err := s.inbox(*dir, *stateDir, stream)
		if err != nil {
			return err
		}
		return folderError(inbox.Collect(s.ctx, only))
	})
}

func receiverStateFlag(command *cobra.Command) *string {
	dir := command.Flags().String("state", "", "record what was saved in this `folder`, on the same file system (default: .waybill in --dir)")
	cobra.CheckErr(command.MarkFlagDirname("state"))
	return dir
}

// pollByName is poll with --names.
func (s *session) pollByName(dir, stateDir string, stream stream, query client.ListQuery, partner func(*session) (string, error)) error {
	inbox, err := s.inbox(dir, stateDir, stream)
	if err != nil {
		return err
	}
	named, err := s.whenNeeded(partner)
	if err != nil {
		return err
	}
	return folderError(inbox.Poll(s.ctx, query, named))
}

func (s *session) inbox(dir, stateDir string, stream stream) (*folder.Inbox, error) {
	if dir == "" {
		return nil, usage("name the folder with --dir")
	}
	if stateDir == "" && s.access.given("state") {
		return nil, usage("--state is blank: is a variable not set?")
	}
	inbox := &folder.Inbox{Service: s.service(), Dir: dir, StateDir: stateDir, Hub: func() *client.Client { return s.hub }, Follow: *stream.follow, Wait: stream.wait.Std()}
	if !inbox.Follow {
		return inbox, nil
	}
	s.onRetry = nil // an outage is told once
	return inbox, s.connect()
}

// whenNeeded finds the partner now, or later if the hub must be asked and does not answer yet.
func (s *session) whenNeeded(partner func(*session) (string, error)) (func() (string, error), error) {
	id, err := partner(s)
	if err != nil && exitCode(err) == exitUsage {
		return nil, err
	}
	return func() (_ string, err error) {
		if id == "" {
			id, err = partner(s)
		}
		return id, err
	}, nil
}

func (s *session) service() folder.Service {
	return folder.Service{Report: s.printReport, Reconnect: s.connect}
}

// printReport prints results on standard output and all else on standard error, a line each.
// A line that cannot be printed stops no work: the files are the result.
func (s *session) printReport(r folder.Report) {
	isResult := r.Kind == folder.Sent || r.Kind == folder.Saved
	switch {
	case s.json && isResult:
		_ = printJSON(s.out, r)
	case s.json:
		_ = printJSON(s.errOut, r)
	case isResult:
		s.say("%s  %s", r.ID, r.File)
	default:
		s.note("%s%s", subjectOf(r), r.Detail)
	}
}

// subjectOf names what a remark is about, as in "in/a.csv, message 3f2b… of acme: ".
func subjectOf(r folder.Report) string {
	var parts []string
	if name := cmp.Or(r.File, r.FileName); name != "" {
		parts = append(parts, name)
	}
	if r.Partner != "" {
		parts = append(parts, fmt.Sprintf("message %s of %s", r.ID, r.Partner))
	} else if r.ID != "" {
		parts = append(parts, "message "+string(r.ID))
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, ", ") + ": "
}

// folderError blames the command line for a folder that cannot be used.
func folderError(err error) error {
	if _, unusable := errors.AsType[*folder.StartError](err); unusable && exitCode(err) == exitFailure && !errors.Is(err, folder.ErrInUse) {
		return usage("%w", err)
	}
	return err
}
