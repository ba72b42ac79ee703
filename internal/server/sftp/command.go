package sftp

import (
	"github.com/pkg/sftp"

	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

var (
	errNoLinks      = forbidden("there are no links here")
	errFixedFolders = forbidden("folders cannot be made or removed: there are /send/TYPE, /receive and /receipts")
)

// Filecmd serves the requests that change something without a handle.
func (s *session) Filecmd(command *sftp.Request) error {
	at, r := placeOf(command.Filepath), newRequest(opOther, command.Filepath)
	switch command.Method {
	case "Setstat":
		if u := s.uploads[at.Path]; at.kind == sentFile && u != nil && command.AttrFlags().Size && command.Attributes() != nil {
			return u.setSize(int64(command.Attributes().Size))
		}
		return s.conclude(r, s.setAttributes(command, at))
	case "Rename":
		r.op = opRename
		return s.conclude(r, s.rename(r, at, placeOf(command.Target)))
	case "Remove":
		r.op = opRemove
		return s.conclude(r, s.remove(r, at))
	case "Mkdir":
		return s.conclude(r, s.makeFolder(at))
	case "Rmdir":
		return s.conclude(r, errFixedFolders)
	}
	return s.conclude(r, errNoLinks)
}

// setAttributes takes times, modes and owners without keeping them, since clients
// give up if they cannot set them. A file that is closed keeps its size.
func (s *session) setAttributes(command *sftp.Request, at place) error {
	attributes := command.Attributes()
	switch {
	case at.kind == nothing:
		return errNoSuch
	case attributes == nil:
		return problem.New(problem.InvalidRequest, "the attributes cannot be read")
	case !command.AttrFlags().Size:
		return nil
	}
	found, err := s.stat(command.Filepath)
	if err == nil && uint64(found.size) != attributes.Size {
		return forbidden("the size of a file cannot be changed once it is closed")
	}
	return err
}

// makeFolder succeeds for one that exists, since jobs make the folders that they need.
func (s *session) makeFolder(at place) error {
	switch at.kind {
	case root, allTypes, allMessages, allReceipts:
		return nil
	case oneType:
		return s.inMailbox(func(box mailbox.Partner) error { return box.CheckType(s.ctx, at.Type) })
	}
	return errFixedFolders
}

func (s *session) remove(r *request, at place) error {
	switch at.kind {
	case oneMessage:
		return s.confirm(r, at.Name)
	case sentFile:
		if u := s.uploads[at.Path]; u != nil {
			u.discard()
			return nil
		}
		return s.inMailbox(func(box mailbox.Partner) error { return box.Discard(s.ctx, at.Path) })
	case oneReceipt:
		return forbidden("a receipt cannot be removed; it goes when its message expires")
	case nothing:
		return errNoSuch
	}
	return errFixedFolders
}
