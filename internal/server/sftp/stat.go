package sftp

import (
	"io/fs"
	"path"
	"time"

	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/mailbox"
)

const (
	readOnly  fs.FileMode = 0o444
	readWrite fs.FileMode = 0o644
)

// longAgo is the time of every file in /send. A client that synchronises then takes its
// own file for the newer one, and sends it. Zero would mean "unknown" to some.
var longAgo = time.Date(1980, time.January, 1, 12, 0, 0, 0, time.UTC)

// info is an fs.FileInfo.
type info struct {
	name string
	size int64
	mode fs.FileMode
	at   time.Time
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.at }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }

// folderInfo has the present time, since a client may not look into a folder that seems unchanged.
func folderInfo(name string) info { return info{name: name, mode: fs.ModeDir | 0o755, at: time.Now()} }

func sentInfo(name string, size int64) info {
	return info{name: name, size: size, mode: readWrite, at: longAgo}
}

// messageInfo is writable, or clients would not offer to remove the file, and their copy would be read-only.
func messageInfo(file *mailbox.File) info {
	return info{name: file.Name, size: file.Size, mode: readWrite, at: file.Message.StoredAt}
}

func (s *session) stat(fullPath string) (found info, err error) {
	at := placeOf(fullPath)
	if open, isOpen := s.statOpen(at); isOpen {
		return open, nil
	}
	err = s.inMailbox(func(box mailbox.Partner) (err error) {
		switch at.kind {
		case root, allTypes, allMessages, allReceipts:
			found = folderInfo(path.Base(fullPath))
		case oneType:
			found, err = folderInfo(folderOf(at.Type)), box.CheckType(s.ctx, at.Type)
		case sentFile:
			found, err = s.statSent(box, at.Path)
		case oneMessage:
			var file mailbox.File
			file, err = box.FileNamed(s.ctx, at.Name)
			found = messageInfo(&file)
		case oneReceipt:
			_, found, err = receiptNamed(s.ctx, box, at.Name)
		case nothing:
			err = errNoSuch
		}
		return err
	})
	return found, err
}

// statOpen describes a file that the session has open. By now its name may be another message's.
func (s *session) statOpen(at place) (_ info, isOpen bool) {
	if u := s.uploads[at.Path]; at.kind == sentFile && u != nil {
		return sentInfo(at.Name, u.draft.Size()), true
	}
	for _, d := range s.downloads {
		if at.kind == oneMessage && d.file.Name == at.Name && !d.confirmed {
			return messageInfo(&d.file), true
		}
	}
	return info{}, false
}

func (s *session) statSent(box mailbox.Partner, at mailbox.Path) (info, error) {
	if !s.sent[at] && !s.client.statsElsewhere && !filename.IsTemporary(at.Name) {
		return info{}, errNoSuch
	}
	entry, err := box.Stat(s.ctx, at)
	return sentInfo(at.Name, entry.Size), err
}
