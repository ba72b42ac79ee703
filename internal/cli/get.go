package cli

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

// maxOnScreen is the most that get prints on a terminal.
const maxOnScreen = 1 << 20

// downloaded is the result of get with --output.
type downloaded struct {
	ID     wire.MessageID `json:"messageId"`
	File   string         `json:"file"`
	Size   int64          `json:"size"`
	SHA256 string         `json:"sha256,omitempty"`
	// FileName is the sender's name for the message.
	FileName string `json:"fileName,omitempty"`
}

func getCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "get ID [--output FILE]", Short: "Download one message",
		Long: `Download one message, whole or not at all, and check its SHA-256.

A download that breaks off goes on from where it was. With --output, so does the
same command when it is run again: what has come waits in a hidden file beside FILE.

An application's token gets what a partner has sent. A partner's token gets what
was published for it.`,
		Example: "  waybill get " + exampleID + " --output order.xml --wait 1m\n  waybill get " + exampleID + " | xmllint --format -",
	}
	flags := command.Flags()
	file := flags.StringP("output", "o", "-", "the `file` to write, or - for standard output")
	confirm := flags.Bool("ack", false, "as a partner, confirm the message afterwards")
	inbound := flags.Bool("inbound", false, "act as an application, though the token names a partner")
	partner, wait := partnerFlag(command), durationFlag(command, "wait", 0, "wait this long for the scan to let the message through")
	command.MarkFlagsMutuallyExclusive("inbound", "partner")
	command.MarkFlagsMutuallyExclusive("inbound", "ack")
	return aboutMessage(command, func(s *session, id exchange.MessageID) (err error) {
		download := client.Download{ID: id, Resume: true}
		if *confirm || flags.Changed("partner") || !*inbound && len(partnersIn(s.token)) > 0 {
			if download.Partner, err = partner(s); err != nil {
				return err
			}
		}
		if *file == "" || s.json && *file == "-" {
			return usage("name a file with --output; --json needs one, as the message itself goes to standard output otherwise")
		}
		result := downloaded{ID: download.ID, File: *file}
		err = s.until(wait.Std(), func() (final bool, err error) {
			if *file == "-" {
				err = s.printMessage(download)
			} else {
				var message client.Message
				message, err = s.saveMessage(download, *file)
				result.Size, result.SHA256, result.FileName = message.Size, message.SHA256, message.FileName
			}
			return !client.AwaitsScan(err), err
		})
		if err == nil && *confirm {
			err = s.hub.Confirm(s.ctx, download.Partner, download.ID)
		}
		if *file == "-" {
			return err
		}
		return show(s, result, err, func() { s.say("Saved %s (%s).", result.File, size(result.Size)) })
	})
}

// save puts a message in a file, and returns its size.
func (s *session) save(download client.Download, file string) (int64, error) {
	message, err := s.saveMessage(download, file)
	return message.Size, err
}

func (s *session) saveMessage(download client.Download, file string) (client.Message, error) {
	download.Progress = s.progress.start("Receiving")
	defer s.progress.stop()
	return s.hub.DownloadFile(s.ctx, download, file)
}

// printMessage keeps every byte, unless it prints on a terminal, which a stranger's bytes could command.
func (s *session) printMessage(download client.Download) error {
	download.Progress = s.progress.start("Receiving")
	defer s.progress.stop()
	if !isTerminal(s.out.writer) {
		_, err := s.hub.Download(s.ctx, download, s.out)
		return err
	}
	var text screenful
	if _, err := s.hub.Download(s.ctx, download, &text); err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return errNotForScreen
	}
	_, err := io.WriteString(s.out, strings.TrimSuffix(safeLines(string(text)), "\n")+"\n")
	return err
}

var errNotForScreen = usage("the message is too large for a terminal, or not text: give --output")

// screenful is a buffer that takes no more than maxOnScreen.
type screenful []byte

func (s *screenful) Write(p []byte) (int, error) {
	if len(*s)+len(p) > maxOnScreen {
		return 0, errNotForScreen
	}
	*s = append(*s, p...)
	return len(p), nil
}
