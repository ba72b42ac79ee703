package mailbox

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
)

// Path is where an SFTP client puts a file. The name decides what becomes of it:
//
//   - Under a temporary name it is staged as a draft, until it is renamed.
//   - NAME.sha256 is staged as a checksum, and proves NAME whole.
//   - Any other is a message. If a route would take it, it waits until it is proved whole.
type Path struct {
	Type string
	// Name is as the client has sent it.
	Name string
}

// Entry is a file at a Path.
type Entry struct {
	Name string
	Size int64
	At   time.Time
	// ID is empty for a staged file.
	ID exchange.MessageID
	// Repeated is set by Finish and Rename, for a file that was a message already.
	Repeated bool
}

// kind is empty for the path of a message.
func (p Path) kind() exchange.StagedKind {
	name := filename.Clean(p.Name)
	if filename.IsTemporary(name) {
		return exchange.StagedDraft
	}
	if _, isChecksum := checksumOf(name); isChecksum {
		return exchange.StagedChecksum
	}
	return ""
}

// checksum returns the path of the checksum beside this file.
func (p Path) checksum() Path { return Path{p.Type, p.Name + checksumEnding} }

// checked returns the path of the file beside this checksum.
func (p Path) checked() Path {
	name, _ := checksumOf(p.Name)
	return Path{p.Type, name}
}

func (v view) stagedKey(path Path) exchange.StagedKey {
	if path.kind() == exchange.StagedChecksum {
		path = path.checked().checksum() // whatever the case of its ending
	}
	return exchange.StagedKey{Partner: v.partner, Place: sha256.Sum256(fmt.Appendf(nil, "%x/%x", path.Type, path.Name))}
}

func (v view) sentFile(path Path) exchange.SentFile {
	return exchange.SentFile{Partner: v.partner, Type: path.Type, Name: filename.Clean(path.Name)}
}

func (v view) messageAt(path Path) exchange.Message {
	return v.fileMessage(exchange.Message{Type: path.Type, FileName: path.Name, Door: exchange.DoorSFTP})
}

func entryOf(file *exchange.Staged) Entry {
	return Entry{Name: file.Name, Size: file.Size, At: file.At}
}
