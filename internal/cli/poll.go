package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/filename"
)

// collected is a message that poll has saved.
type collected struct {
	wire.ListedMessage
	File string `json:"file"`
	Size int64  `json:"size"`
}

func pollCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "poll [--dir FOLDER]", Short: "As a partner, list or collect the messages that wait for you", Args: cobra.NoArgs,
		Long: `As a partner, list or collect the messages that wait for you.

With --dir, each message is saved under its id and, once it is safe on disk,
confirmed, so that the next run does not see it again.

With --names it is saved under its own name, as collect saves: once, and over
no other file. --follow then waits out the faults of the hub and the folder.`,
		Example: `  waybill poll
  waybill poll --dir incoming
  waybill poll --dir incoming --topic invoices --follow
  waybill poll --dir incoming --names --follow`,
	}
	var poll client.ListQuery
	flags := command.Flags()
	dir := flags.String("dir", "", "save the messages in this `folder`, and confirm them")
	names := flags.Bool("names", false, "save them under their own names, and not under their ids")
	flags.StringVar(&poll.Topic, "topic", "", "only this `topic`")
	flags.StringVar(&poll.Group, "group", "", "only this `group`")
	flags.StringVar(&poll.PartnerTopic, "partner-topic", "", "only this partner `topic`")
	flags.StringVar(&poll.Reference, "reference", "", "only this partner `reference`")
	flags.BoolVar(&poll.IncludeConfirmed, "all", false, "also the messages that are confirmed")
	cobra.CheckErr(command.MarkFlagDirname("dir"))
	partner, stream, stateDir := partnerFlag(command), streamFlags(command), receiverStateFlag(command)
	return remote(command, func(s *session, _ []string) (err error) {
		if *names {
			return s.pollByName(*dir, *stateDir, stream, poll, partner)
		}
		if flags.Changed("state") {
			return usage("--state needs --names")
		}
		if poll.Partner, err = partner(s); err != nil {
			return err
		}
		take := streamed(s, "ID,TYPE,CONTENT TYPE,GROUP,PARTNER TOPIC,REFERENCE", func(m wire.ListedMessage) []string {
			return []string{string(m.MessageID), m.MessageType, m.ContentType, m.Group, m.PartnerTopic, m.Reference}
		})
		var damaged int
		if flags.Changed("dir") {
			if err := os.MkdirAll(*dir, 0o777); err != nil {
				return usage("--dir: %w", err)
			}
			take = s.collector(poll.Partner, *dir, &damaged)
		}
		err = stream.read(s, "No messages are waiting.", func(wait time.Duration) (int, error) {
			poll.Wait = wait
			page, err := s.hub.List(s.ctx, poll)
			if len(page) == 0 {
				return 0, err
			}
			poll.After = page[len(page)-1].MessageID
			return len(page), take(page...)
		})
		if err == nil && damaged > 0 {
			return fmt.Errorf("%s could not be collected", count(damaged, "message"))
		}
		return err
	})
}

// collector saves and confirms. It skips a message that the hub cannot
// give, which would otherwise block all that follow it on every run.
func (s *session) collector(partner, dir string, damaged *int) func(...wire.ListedMessage) error {
	report := streamed(s, "FILE,TYPE,SIZE", func(m collected) []string { return []string{m.File, m.MessageType, size(m.Size)} })
	return func(page ...wire.ListedMessage) error {
		for _, m := range page {
			file := filepath.Join(dir, string(m.MessageID)+filename.Extension(m.ContentType))
			written, err := s.save(client.Download{ID: m.MessageID, Partner: partner}, file)
			if client.IsGone(err) { // it was erased since it was listed, and is not listed again
				s.note("%s: %v", m.MessageID, err)
				continue
			}
			if isDamaged(err) {
				s.note("%s: %v", m.MessageID, err)
				*damaged++
				continue
			}
			if err != nil {
				return err
			}
			// Whoever reads the output must have heard of a message before it is confirmed.
			if err := report(collected{m, file, written}); err != nil {
				return err
			}
			if err := s.hub.Confirm(s.ctx, partner, m.MessageID); err != nil && !client.IsGone(err) {
				return err
			}
		}
		return nil
	}
}

// isDamaged reports whether a download failed because of that one message.
func isDamaged(err error) bool {
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok {
		return refusal.Code == wire.ProblemNotFound || refusal.Code == wire.ProblemPayloadAltered
	}
	broken, ok := errors.AsType[*client.ConnectionError](err)
	return ok && broken.Partial
}
