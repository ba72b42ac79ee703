package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/server/api"
	"github.com/waybill/waybill/internal/server/problem"
)

// uploaded is the result of send and publish for one file.
type uploaded struct {
	ID      exchange.MessageID `json:"messageId"`
	File    string             `json:"file"`
	Size    int64              `json:"size"`
	SHA256  string             `json:"sha256"`
	Repeat  *client.Repeat     `json:"repeat,omitempty"`
	Receipt *api.Receipt       `json:"receipt,omitempty"`
}

// uploader is what send and publish share.
type uploader struct {
	client.Upload
	id, key string
}

func uploadFlags(command *cobra.Command) *uploader {
	var u uploader
	flags := command.Flags()
	flags.StringVar(&u.Type, "type", "", "the message's `type`, such as Order")
	flags.StringVar(&u.id, "id", "", "the message's `UUID` (default: derived, so that the same file is the same message)")
	flags.StringVar(&u.key, "key", "", "derive the id from this `text` in place of the content, such as an invoice's number")
	flags.StringVar(&u.ContentType, "content-type", "", "the media `type` (default: by the file's name or start)")
	flags.StringVar(&u.PartnerTopic, "partner-topic", "", "the partner's own `topic`")
	flags.StringVar(&u.Reference, "reference", "", "the partner's own `reference`")
	cobra.CheckErr(command.MarkFlagRequired("type"))
	command.Args = func(_ *cobra.Command, args []string) error {
		switch given, keyed := flags.Changed("id"), flags.Changed("key"); {
		case len(args) == 0:
			return errors.New("FILE is missing; give - for standard input")
		case given && keyed:
			return errors.New("--id and --key each decide the id, so give one of them")
		case keyed && len(args) > 1:
			return errors.New("--key names one message, so give one file")
		case keyed && strings.TrimSpace(u.key) == "":
			return errors.New("--key is blank: is a variable not set?")
		case given && len(args) > 1:
			return errors.New("--id names one message, so give one file")
		case given:
			_, err := parseID(u.id)
			return err
		}
		return nil
	}
	return &u
}

// each stores the files in turn and then lets after add to each result. One
// that is turned down does not hold back the others.
func (u *uploader) each(s *session, names []string, put func(context.Context, client.Upload) error, after func(*uploaded) error) error {
	var last error
	var failed int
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
		if len(names) == 1 || s.ctx.Err() != nil || client.Passing(err) || exitCode(err) == exitDenied {
			return err
		}
		s.note("%s: %v", name, err)
		last, failed = err, failed+1
	}
	if failed > 0 {
		return &exitError{exitCode(last), fmt.Errorf("%d of %d files did not go through", failed, len(names))}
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
	return &exitError{exitRefused, fmt.Errorf("no message was made: this content was first sent at %s, with another %s. To send it as a message of its own, give a new --key",
		at, strings.Join(differ, " and "))}
}

func (u *uploader) upload(s *session, name string, put func(context.Context, client.Upload) error) (uploaded, error) {
	snapshot, err := s.snapshot(name)
	if err != nil {
		return uploaded{}, err
	}
	defer snapshot.Close()
	upload := u.Upload
	upload.Partner, upload.Type, upload.Topic = strings.TrimSpace(u.Partner), strings.TrimSpace(u.Type), strings.TrimSpace(u.Topic)
	upload.Content, upload.SHA256, upload.Progress = snapshot.SectionReader, snapshot.SHA256, s.progress.report
	if upload.ContentType == "" {
		upload.ContentType = mediaTypeOf(name, snapshot)
	}
	switch {
	case u.id != "":
		if upload.ID, err = parseID(u.id); err != nil {
			return uploaded{}, err
		}
	case u.key != "":
		upload.ID = upload.KeyedID(strings.TrimSpace(u.key))
	default:
		upload.ID = upload.DerivedID(snapshot.SHA256)
	}
	result := uploaded{ID: upload.ID, File: name, Size: snapshot.Size(), SHA256: hex.EncodeToString(snapshot.SHA256)}
	upload.Repeated = func(repeat client.Repeat) { result.Repeat = &repeat }
	err = s.progress.during("Sending", func() error { return put(s.ctx, upload) })
	if refusal, ok := errors.AsType[*client.Refusal](err); ok && refusal.Code == problem.Conflict && u.key != "" {
		err = fmt.Errorf("another file was sent under this --key: %w", err)
	}
	return result, err
}

func (s *session) snapshot(name string) (*client.Snapshot, error) {
	if name == "-" {
		snapshot, err := client.TakeSnapshot(s.stdin())
		if err == nil && snapshot.Size() == 0 {
			snapshot.Close()
			return nil, usage("standard input is empty, and was not sent: has the command before the pipe failed?")
		}
		return snapshot, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, usage("%w", err)
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if before.IsDir() {
		return nil, usage("%s is a folder: name the files in it", name)
	}
	snapshot, err := client.TakeSnapshot(file)
	if err != nil || !before.Mode().IsRegular() {
		return snapshot, err
	}
	if after, err := file.Stat(); err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		snapshot.Close()
		return nil, &exitError{exitLater, fmt.Errorf("%s is still being written, and was not sent", name)}
	}
	return snapshot, nil
}
