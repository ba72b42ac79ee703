package sftp

import (
	"hash/maphash"
	"io"
	"io/fs"

	"github.com/pkg/sftp"

	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/mailbox"
)

// pageSize is how many rows a listing reads at a time.
const pageSize = 500

// Filelist opens a folder, or describes a path.
func (s *session) Filelist(request *sftp.Request) (sftp.ListerAt, error) {
	switch request.Method {
	case "List":
		return s.openListing(newRequest(opList, request.Filepath), placeOf(request.Filepath))
	case "Stat":
		r := newRequest(opStat, request.Filepath)
		found, err := s.stat(request.Filepath)
		return found, s.conclude(r, err)
	}
	return nil, s.conclude(newRequest(opOther, request.Filepath), errNoLinks)
}

// ListAt makes a file's description the answer to a stat.
func (i info) ListAt(into []fs.FileInfo, _ int64) (int, error) {
	return copy(into, []fs.FileInfo{i}), io.EOF
}

// pager returns a folder's next entries, which may be none although there are more.
type pager func(mailbox.Partner) (entries []fs.FileInfo, more bool, err error)

// listing is a folder that is open. It reads each page only when the client has come to it.
type listing struct {
	session *session
	request *request
	next    pager
	entries []fs.FileInfo
	more    bool
	// memory is what the pager holds of the names that listings may remember.
	memory quota.Reservation
	// refusal is the answer to the first page that has failed, and to all later ones.
	refusal error
}

func (s *session) openListing(r *request, at place) (sftp.ListerAt, error) {
	l := &listing{session: s, request: r, memory: s.server.listedNames.For(quota.User(s.partner))}
	switch at.kind {
	case root:
		l.next = rootFolders
	case allTypes:
		l.next = s.typeFolders
	case oneType:
		l.next = s.drafts(at.Type, &l.memory)
	case allMessages:
		l.next = s.messages(&l.memory)
	case allReceipts:
		l.next = s.receipts()
	default:
		return nil, s.conclude(r, errNoSuch)
	}
	if err := s.openHandle(l.readPage); err != nil {
		l.memory.Free()
		return nil, s.conclude(r, err)
	}
	return l, nil
}

func (l *listing) readPage(box mailbox.Partner) (err error) {
	l.entries, l.more, err = l.next(box)
	return err
}

// ListAt goes on where it has stopped, which is the only offset that the library asks for.
func (l *listing) ListAt(into []fs.FileInfo, _ int64) (int, error) {
	for l.refusal == nil && len(l.entries) == 0 && l.more {
		if err := l.session.inMailbox(l.readPage); err != nil {
			l.refusal = l.session.conclude(l.request, err)
		}
	}
	switch {
	case l.refusal != nil:
		return 0, l.refusal
	case len(l.entries) == 0:
		return 0, io.EOF
	}
	n := copy(into, l.entries)
	l.entries = l.entries[n:]
	return n, nil
}

func (l *listing) Close() error {
	l.memory.Free()
	l.session.closeHandle()
	if l.refusal == nil {
		_ = l.session.report(l.request, nil)
	}
	return nil
}

func rootFolders(mailbox.Partner) ([]fs.FileInfo, bool, error) {
	return []fs.FileInfo{folderInfo(receiptsFolder), folderInfo(receiveFolder), folderInfo(sendFolder)}, false, nil
}

func (s *session) typeFolders(box mailbox.Partner) (entries []fs.FileInfo, more bool, _ error) {
	types, _, err := box.SendTypes(s.ctx)
	for _, messageType := range types {
		entries = append(entries, folderInfo(folderOf(messageType)))
	}
	return entries, false, err
}

// drafts shows only files under temporary names. A client that synchronises would
// skip a new file, or its checksum, if it saw an earlier one of that name.
func (s *session) drafts(messageType string, memory *quota.Reservation) pager {
	return func(box mailbox.Partner) (entries []fs.FileInfo, more bool, _ error) {
		staged, err := box.Staged(s.ctx, messageType)
		if err != nil {
			return nil, false, err
		}
		for _, file := range staged {
			if filename.IsTemporary(file.Name) {
				entries = append(entries, sentInfo(file.Name, file.Size))
			}
		}
		return entries, false, memory.Add(int64(len(entries)))
	}
}

// messages shows the oldest of each name. It remembers a name as a hash of 64 bits: two among
// a million meet in one listing of thirty million, and the next listing has another seed.
func (s *session) messages(memory *quota.Reservation) pager {
	var after int64
	seed, shown := maphash.MakeSeed(), map[uint64]struct{}{}
	return func(box mailbox.Partner) (entries []fs.FileInfo, more bool, _ error) {
		files, err := box.Files(s.ctx, after, pageSize)
		if err != nil {
			return nil, false, err
		}
		for i := range files {
			after = files[i].Message.Seq
			name := maphash.String(seed, files[i].Name)
			if _, taken := shown[name]; !taken {
				shown[name] = struct{}{}
				entries = append(entries, messageInfo(&files[i]))
			}
		}
		return entries, len(files) == pageSize, memory.Add(int64(len(entries)))
	}
}

func (s *session) receipts() pager {
	var before int64
	return func(box mailbox.Partner) (entries []fs.FileInfo, more bool, _ error) {
		uploads, err := box.Uploads(s.ctx, before, pageSize)
		for i := range uploads {
			m := &uploads[i]
			before, entries = m.Seq, append(entries, receiptInfo(m.Type, m.FileName, m.ID))
		}
		return entries, len(uploads) == pageSize, err
	}
}
