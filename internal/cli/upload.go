package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/filename"
)

// uploaded is the result of send and publish for one file.
type uploaded struct {
	ID      wire.MessageID `json:"messageId"`
	File    string         `json:"file"`
	Size    int64          `json:"size"`
	SHA256  string         `json:"sha256"`
	Repeat  *client.Repeat `json:"repeat,omitempty"`
	Receipt *wire.Receipt  `json:"receipt,omitempty"`
}

// uploader is what send and publish share.
type uploader struct {
	client.Upload
	watch *watchFlags
}

// putFunc is the client's Send or Publish.
type putFunc func(*client.Client, context.Context, client.Upload) (client.Stored, error)

func uploadFlags(command *cobra.Command) *uploader {
	u := uploader{watch: addWatchFlags(command)}
	flags := command.Flags()
	flags.StringVar(&u.Type, "type", "", "the message's `type`, such as Order")
	flags.StringVar((*string)(&u.ID), "id", "", "the message's `UUID` (default: derived, so that the same file is the same message)")
	flags.StringVar(&u.Key, "key", "", "derive the id from this `text` in place of the content, such as an invoice's number")
	flags.StringVar(&u.ContentType, "content-type", "", "the media `type` (default: by the file's name or start)")
	flags.StringVar(&u.PartnerTopic, "partner-topic", "", "the partner's own `topic`")
	flags.StringVar(&u.Reference, "reference", "", "the partner's own `reference`")
	cobra.CheckErr(command.MarkFlagRequired("type"))
	command.Args = func(_ *cobra.Command, args []string) error {
		if err := u.watch.check(command, args); err != nil || u.watch.dir != "" {
			return err
		}
		switch given, keyed := flags.Changed("id"), flags.Changed("key"); {
		case len(args) == 0:
			return errors.New("FILE is missing; give - for standard input")
		case given && keyed:
			return errors.New("--id and --key each decide the id, so give one of them")
		case keyed && len(args) > 1:
			return errors.New("--key names one message, so give one file")
		case keyed && strings.TrimSpace(u.Key) == "":
			return errors.New("--key is blank: is a variable not set?")
		case given && len(args) > 1:
			return errors.New("--id names one message, so give one file")
		case given:
			_, err := parseID(string(u.ID))
			return err
		}
		return nil
	}
	return &u
}

// each stores the files in turn and then lets after add to each result. One
// that is turned down does not hold back the others.
func (u *uploader) each(s *session, names []string, put putFunc, after func(*uploaded) error) error {
	var faults []error
	for _, name := range names {
		result, err := u.upload(s, name, put)
		if err == nil {
			if err = u.tellRepeat(s, &result); err == nil {
				err = after(&result)
			}
			if err := show(s, result, nil, func() { s.say("%s", result.ID) }); err != nil {
				return err
			}
		}
		if err == nil {
			continue
		}
		// These faults would meet every further file too.
		if len(names) == 1 || s.ctx.Err() != nil || client.IsTransient(err) || exitCode(err) == exitDenied {
			return err
		}
		s.note("%s: %v", name, withTrustAdvice(err))
		faults = append(faults, err)
	}
	if failed := len(faults); failed > 0 {
		return exitWith(exitCode(faults[failed-1]), "%d of %d files did not go through", failed, len(names))
	}
	return nil
}

// labelFlags names the flag behind each header and parameter of an upload.
var labelFlags = map[string]string{
	"message-type": "--type", "Content-Type": "--content-type", "partner-topic": "--partner-topic",
	"partner-external-reference": "--reference", "topicName": "--topic", "groupId": "--group", "mes-metadata": "--metadata",
}

// tellRepeat says that no new message was made. Under other labels that is an
// error, since the sender most likely meant a second message with the same content.
func (u *uploader) tellRepeat(s *session, result *uploaded) error {
	if result.Repeat == nil {
		return nil
	}
	var differ []string
	for _, label := range result.Repeat.LabelsDiffer {
		// A type that was guessed from the file's name says nothing of what the sender meant.
		if label != "Content-Type" || u.ContentType != "" {
			differ = append(differ, cmp.Or(labelFlags[label], label))
		}
	}
	at := result.Repeat.StoredAt.Format(time.RFC3339)
	if len(differ) == 0 {
		s.note("%s was first sent at %s, so this made no second message.", result.File, at)
		return nil
	}
	return exitWith(exitRefused, "no message was made: this content was first sent at %s, with another %s. To send it as a message of its own, give a new --key",
		at, strings.Join(differ, " and "))
}

// labelled returns an upload's labels, for a file that begins with start.
func (u *uploader) labelled(name string, start []byte) client.Upload {
	upload := u.Upload
	upload.Partner, upload.Type, upload.Topic, upload.Key = strings.TrimSpace(u.Partner), strings.TrimSpace(u.Type), strings.TrimSpace(u.Topic), strings.TrimSpace(u.Key)
	upload.ContentType = cmp.Or(u.ContentType, mediaTypeOf(name, start))
	return upload
}

func (u *uploader) upload(s *session, name string, put putFunc) (uploaded, error) {
	source, err := s.openUpload(name)
	if err != nil {
		return uploaded{}, err
	}
	defer source.Close()
	start, err := io.ReadAll(io.LimitReader(source, sniffedBytes))
	if err != nil {
		return uploaded{}, err
	}
	if name == "-" && len(start) == 0 {
		return uploaded{}, usage("standard input is empty, and was not sent: has the command before the pipe failed?")
	}
	upload := u.labelled(name, start)
	// Standard input has no name, and that of a pipe, such as /dev/fd/63, says nothing.
	if info, err := os.Stat(name); name != "-" && err == nil && info.Mode().IsRegular() {
		upload.FileName = filename.Clean(filepath.Base(name))
	}
	upload.Body, upload.Progress = io.MultiReader(bytes.NewReader(start), source), s.progress.start("Sending")
	defer s.progress.stop()
	stored, err := put(s.hub, s.ctx, upload)
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok && refusal.Code == wire.ProblemConflict && u.Key != "" {
		err = fmt.Errorf("another file was sent under this --key: %w", err)
	}
	return uploaded{ID: stored.ID, File: name, Size: stored.Size, SHA256: stored.SHA256, Repeat: stored.Repeat}, err
}
