package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/cli/folder"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/filename"
)

const watchHelp = `

--watch runs until it is stopped, and takes each file in a folder once, when it
has stopped changing. There a file that is written anew is a new message, even
with the same name and content. It waits out the faults of the hub and the folder.`

// watchFlags are those of send and publish that watch a folder.
type watchFlags struct {
	dir, moveTo, stateDir string
	settle                *config.Duration
}

func addWatchFlags(command *cobra.Command) *watchFlags {
	w, flags := new(watchFlags), command.Flags()
	flags.StringVar(&w.dir, "watch", "", "take each file that appears in this `folder`, until stopped")
	flags.StringVar(&w.moveTo, "move-to", "", "with --watch: move each file to this `folder` afterwards")
	flags.StringVar(&w.stateDir, "state", "", "with --watch: record what was sent in this `folder` (default: .waybill in the watched one)")
	w.settle = durationFlag(command, "settle", 10*time.Second, "with --watch: how long a file must stay unchanged")
	cobra.CheckErr(errors.Join(command.MarkFlagDirname("watch"), command.MarkFlagDirname("move-to"), command.MarkFlagDirname("state")))
	return w
}

// check refuses a command line that mixes watching with naming files.
func (w *watchFlags) check(command *cobra.Command, args []string) error {
	flags := command.Flags()
	for _, name := range []string{"watch", "move-to", "state", "settle"} {
		switch flag := flags.Lookup(name); {
		case !flag.Changed:
		case flag.Value.String() == "":
			return fmt.Errorf("--%s is blank: is a variable not set?", name)
		case w.dir == "":
			return fmt.Errorf("--%s needs --watch", name)
		}
	}
	switch {
	case w.dir == "":
		return nil
	case len(args) > 0:
		return errors.New("--watch finds the files itself, so name none")
	case flags.Changed("id") || flags.Changed("key"):
		return errors.New("--id and --key name one message, so they do not go with --watch")
	}
	// The hub would refuse these only at the first file.
	for _, name := range []string{"type", "partner", "topic"} {
		if flags.Changed(name) && strings.TrimSpace(flags.Lookup(name).Value.String()) == "" {
			return fmt.Errorf("--%s is blank: is a variable not set?", name)
		}
	}
	return nil
}

// watchFolder signs in by asking for a receipt, since no request does only that. Of the hub's
// refusals of that, those with a code in fatal would meet every upload too.
func (u *uploader) watchFolder(s *session, put putFunc, partner func(*session) (string, error), fatal ...wire.ProblemCode) error {
	s.access.retries = 0 // the watcher has its own pauses, and keeps the files in order through them
	if err := s.connect(); err != nil {
		return err
	}
	named, err := s.whenNeeded(partner)
	if err != nil {
		return err
	}
	watcher := folder.Watcher{Service: s.service(), Dir: u.watch.dir, Settle: u.watch.settle.Std(), MoveTo: u.watch.moveTo, StateDir: u.watch.stateDir}
	watcher.SignIn = func(ctx context.Context) (err error) {
		if u.Partner, err = named(); err != nil {
			return err
		}
		_, err = s.hub.Receipt(ctx, strings.TrimSpace(u.Partner), client.NewMessageID())
		if refusal, ok := errors.AsType[*client.ResponseError](err); ok && !client.IsTransient(err) && !slices.Contains(fatal, refusal.Code) {
			return nil
		}
		return err
	}
	watcher.Send = func(ctx context.Context, id wire.MessageID, name string, body *io.SectionReader) (_ client.Stored, err error) {
		if u.Partner, err = named(); err != nil {
			return client.Stored{}, err
		}
		start, err := io.ReadAll(io.NewSectionReader(body, 0, sniffedBytes))
		if err != nil {
			return client.Stored{}, err
		}
		upload := u.labelled(name, start)
		upload.ID, upload.FileName, upload.Body = id, filename.Clean(name), body
		stored, err := put(s.hub, ctx, upload)
		return stored, withTrustAdvice(err)
	}
	return folderError(watcher.Run(s.ctx))
}
