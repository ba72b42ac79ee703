package sftp

import (
	"io"
	"slices"

	"github.com/waybill/waybill/internal/mailbox"
)

// download is a message that is open for reading.
type download struct {
	session *session
	request *request
	file    mailbox.File
	content *content
	given   spans
	// confirmed is set if the file was removed while it was open.
	delivered, confirmed bool
	// refusal is the answer to the first read that has failed, and to all later ones.
	refusal error
}

func (s *session) openDownload(r *request, name string) (io.ReaderAt, error) {
	d := &download{session: s, request: r}
	err := s.openTransfer(func(box mailbox.Partner) (err error) {
		if d.file, err = box.FileNamed(s.ctx, name); err != nil {
			return err
		}
		r.messageID = d.file.Message.ID
		opened, err := box.Open(s.ctx, r.messageID)
		if err == nil {
			d.content = newContent(s.ctx, opened, s.server.Log)
		}
		return err
	})
	if err != nil {
		return nil, s.conclude(r, err)
	}
	s.downloads = append(s.downloads, d)
	return d, nil
}

// ReadAt implements io.ReaderAt.
func (d *download) ReadAt(p []byte, offset int64) (int, error) {
	if d.refusal != nil {
		return 0, d.refusal
	}
	if offset < 0 || offset >= d.content.Size {
		return 0, d.readBeyondEnd()
	}
	p = p[:min(int64(len(p)), d.content.Size-offset)]
	if err := d.session.work(func() error { return d.read(p, offset) }); err != nil {
		d.refusal = d.session.conclude(d.request, err)
		return 0, d.refusal
	}
	return len(p), nil
}

// readBeyondEnd stands in for the close of lftp, which ends its connection before the close of its
// last file has left. Unlike other clients, it asks beyond the end only once the rest has come.
func (d *download) readBeyondEnd() error {
	if d.session.isLftp() {
		if err := d.deliver(); err != nil {
			d.refusal = d.session.conclude(d.request, err)
			return d.refusal
		}
	}
	return io.EOF
}

func (d *download) read(p []byte, offset int64) error {
	if d.session.stream.packetType != packetRead { // The library would read for a write.
		return errWrongWay
	}
	if err := d.content.fill(p, offset); err != nil {
		return err
	}
	d.request.bytes += int64(len(p))
	d.given.add(offset, offset+int64(len(p)))
	return nil
}

// deliver notes the message as collected, if the client has been sent all of it from
// where it began. One that resumes has the part before that from an earlier attempt.
func (d *download) deliver() error {
	whole := d.refusal == nil && (d.content.Size == 0 || d.given.reach(d.content.Size))
	if !whole || d.delivered {
		return nil
	}
	if d.session.stream.flush() != nil {
		return errBrokenOff
	}
	err := d.session.work(func() error { return d.content.Delivered(d.session.ctx) })
	d.delivered = err == nil
	return err
}

// TransferError is how the library says that the Close which follows is not the client's.
func (d *download) TransferError(error) {
	if d.refusal == nil && !d.delivered {
		d.refusal = d.session.conclude(d.request, errBrokenOff)
	}
}

// Close ends the download. A client that has not read to the end gets no error: it may only have looked.
func (d *download) Close() error {
	s := d.session
	defer s.closeTransfer()
	defer d.content.Close()
	s.downloads = slices.DeleteFunc(s.downloads, func(open *download) bool { return open == d })
	if d.refusal != nil {
		return d.refusal
	}
	return s.conclude(d.request, d.deliver())
}

// confirm is what removing a file in /receive means.
func (s *session) confirm(r *request, name string) error {
	for _, d := range s.downloads { // Some clients remove a file before they close it.
		if d.file.Name == name {
			if err := d.deliver(); err != nil {
				return err
			}
		}
	}
	return s.inMailbox(func(box mailbox.Partner) error {
		file, err := box.FileNamed(s.ctx, name)
		if err != nil {
			return err
		}
		r.messageID = file.Message.ID
		if err := box.ConfirmCollected(s.ctx, r.messageID); err != nil {
			return err
		}
		for _, d := range s.downloads {
			d.confirmed = d.confirmed || d.file.Message.ID == r.messageID
		}
		return nil
	})
}
