package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/server/problem"
)

// collected is a message that poll has saved.
type collected struct {
	client.Listed
	File string `json:"file"`
	Size int64  `json:"size"`
}

func pollCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "poll [--dir FOLDER]", Short: "As a partner, list or collect the messages that wait for you", Args: cobra.NoArgs,
		Long: `As a partner, list or collect the messages that wait for you.

With --dir, each message is saved under its id and, once it is safe on disk,
confirmed, so that the next run does not see it again.`,
		Example: `  waybill poll
  waybill poll --dir incoming
  waybill poll --dir incoming --topic invoices --follow`,
	}
	var poll client.Poll
	flags := command.Flags()
	dir := flags.String("dir", "", "save the messages in this `folder`, and confirm them")
	flags.StringVar(&poll.Topic, "topic", "", "only this `topic`")
	flags.StringVar(&poll.Group, "group", "", "only this `group`")
	flags.StringVar(&poll.PartnerTopic, "partner-topic", "", "only this partner `topic`")
	flags.StringVar(&poll.Reference, "reference", "", "only this partner `reference`")
	flags.BoolVar(&poll.Confirmed, "all", false, "also the messages that are confirmed")
	cobra.CheckErr(command.MarkFlagDirname("dir"))
	partner, stream := partnerFlag(command), streamFlags(command)
	return remote(command, func(s *session, _ []string) (err error) {
		if poll.Partner, err = partner(s); err != nil {
			return err
		}
		take := streamed(s, "ID,TYPE,CONTENT TYPE,GROUP,PARTNER TOPIC,REFERENCE", func(m client.Listed) []string {
			return []string{string(m.ID), m.Type, m.ContentType, m.Group, m.PartnerTopic, m.Reference}
		})
		var damaged int
		if flags.Changed("dir") {
			if err := os.MkdirAll(*dir, 0o777); err != nil {
				return usage("--dir: %w", err)
			}
			take = s.collector(poll.Partner, *dir, &damaged)
		}
		total, err := stream.read(s, func(hold time.Duration) (int, error) {
			page, err := s.hub.List(s.ctx, poll, hold)
			if len(page) == 0 {
				return 0, err
			}
			poll.After = page[len(page)-1].ID
			return len(page), take(page...)
		})
		switch {
		case err == nil && damaged > 0:
			return fmt.Errorf("%s could not be collected", count(damaged, "message"))
		case err == nil && total == 0 && isTerminal(s.errOut): // cron mails whatever is printed
			s.note("No messages are waiting.")
		}
		return err
	})
}

// collector saves and confirms. It passes over a message that the hub cannot
// give, which would otherwise block all that follow it on every run.
func (s *session) collector(partner, dir string, damaged *int) func(...client.Listed) error {
	report := streamed(s, "FILE,TYPE,SIZE", func(m collected) []string { return []string{m.File, m.Type, size(m.Size)} })
	return func(page ...client.Listed) error {
		for _, m := range page {
			saved := collected{Listed: m, File: filepath.Join(dir, string(m.ID)+extensionOf(m.ContentType))}
			err := s.progress.during("Receiving", func() (err error) {
				saved.Size, err = s.hub.Save(s.ctx, client.Download{ID: m.ID, Partner: partner, Progress: s.progress.report}, saved.File)
				return err
			})
			refusal, refused := errors.AsType[*client.Refusal](err)
			if client.BrokenOff(err) || refused && (refusal.Code == problem.NotFound || refusal.Code == problem.Altered) {
				s.note("%s: %v", m.ID, err)
				*damaged++
				continue
			}
			if err != nil {
				return err
			}
			// Whoever reads the output must have heard of a message before it is confirmed.
			if err := report(saved); err != nil {
				return err
			}
			if err := s.hub.Confirm(s.ctx, partner, m.ID); err != nil {
				return err
			}
		}
		return nil
	}
}
