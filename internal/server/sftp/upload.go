package sftp

import (
	"cmp"
	"io"

	"github.com/pkg/sftp"

	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

// maxRemembered bounds the paths of which a session knows that it has sent them.
const maxRemembered = 1024

var (
	errNotInSend = forbidden("a file is sent as /send/TYPE/NAME, where TYPE is its message type")
	errResumed   = problem.New(problem.Refused, "an upload cannot be resumed or appended to; send the whole file again")
	errDiscarded = problem.New(problem.Refused, "the file was removed before it was closed")
	errOpenStill = problem.New(problem.Refused, "the file is still open for writing")
)

// upload is a file that is open for writing.
type upload struct {
	session *session
	request *request
	path    mailbox.Path
	draft   *mailbox.Draft
	// fromScratch is set once the client has shown that it does not build on an earlier file.
	fromScratch bool
	// refusal is the answer to the first request that has failed, and to all later ones.
	refusal error
}

func (s *session) openUpload(r *request, at place, flags sftp.FileOpenFlags) (io.WriterAt, error) {
	u := &upload{session: s, request: r, path: at.Path, fromScratch: flags.Trunc || flags.Excl}
	err := s.openTransfer(func(box mailbox.Partner) (err error) {
		switch {
		case at.kind != sentFile:
			return errNotInSend
		case flags.Append && !flags.Trunc:
			return errResumed
		case s.uploads[u.path] != nil:
			return errOpenStill
		}
		delete(s.sent, u.path)
		u.draft, err = box.Begin(s.ctx, u.path)
		return err
	})
	if err != nil {
		return nil, s.conclude(r, err)
	}
	s.uploads[u.path] = u
	return u, nil
}

// WriteAt implements io.WriterAt.
func (u *upload) WriteAt(p []byte, offset int64) (n int, _ error) {
	err := u.step(func() (err error) {
		if u.session.stream.packetType != packetWrite { // The library would write zeros for a read.
			return errWrongWay
		}
		u.fromScratch = u.fromScratch || offset == 0
		n, err = u.draft.WriteAt(p, offset)
		u.request.bytes += int64(n)
		return err
	})
	return n, err
}

// setSize takes the size that scp and lftp set after their last write.
func (u *upload) setSize(size int64) error {
	return u.step(func() error {
		u.fromScratch = u.fromScratch || size == 0
		return u.draft.Truncate(size)
	})
}

// step does a part of the upload, unless an earlier one has failed: most clients close the file all the same.
func (u *upload) step(do func() error) error {
	if u.refusal == nil {
		if err := u.session.work(do); err != nil {
			u.fail(err)
		}
	}
	return u.refusal
}

func (u *upload) fail(err error) {
	u.draft.Abort()
	u.refusal = u.session.conclude(u.request, err)
}

// discard is for a client that gives up by removing the file, and closes it only then.
func (u *upload) discard() {
	_ = u.step(func() error { return errDiscarded })
}

// TransferError is how the library says that the Close which follows is not the client's.
func (u *upload) TransferError(error) {
	if u.refusal == nil {
		u.fail(errBrokenOff)
	}
}

// Close hands the file to the mailbox, unless something has gone wrong with it.
func (u *upload) Close() error {
	s := u.session
	defer s.closeTransfer()
	defer u.draft.Abort()
	delete(s.uploads, u.path)
	if u.refusal != nil {
		return u.refusal
	}
	if !u.fromScratch {
		// One that resumes at the very end writes nothing, which must not pass for an empty file.
		return s.conclude(u.request, errResumed)
	}
	return s.conclude(u.request, s.inMailbox(func(mailbox.Partner) error {
		entry, err := u.draft.Finish(s.ctx)
		return s.noteSent(u.request, u.path, entry, err)
	}))
}

func (s *session) noteSent(r *request, path mailbox.Path, entry mailbox.Entry, err error) error {
	if err != nil {
		return err
	}
	if len(s.sent) == maxRemembered {
		clear(s.sent)
	}
	s.sent[path], r.messageID = true, entry.ID
	return nil
}

func (s *session) rename(r *request, from, to place) error {
	switch {
	case from.kind == oneMessage:
		return forbidden("a file in /receive cannot be moved; remove it to confirm it")
	case from.kind != sentFile:
		return forbidden("only a file in /send/TYPE can be renamed")
	case to.kind != sentFile:
		return errNotInSend
	case cmp.Or(s.uploads[from.Path], s.uploads[to.Path]) != nil:
		return errOpenStill
	}
	return s.inMailbox(func(box mailbox.Partner) error {
		entry, err := box.Rename(s.ctx, from.Path, to.Path)
		return s.noteSent(r, to.Path, entry, err)
	})
}
