package sftp

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

// maxRead is the most that one read gives, as with OpenSSH. Its answer fits the 256 KiB that clients take.
const maxRead = 255 << 10

// session is the SFTP subsystem on one channel. It implements the library's handlers,
// and its stream sees to it that they are called one at a time.
type session struct {
	*connection
	signedIn signin.Session
	stream   *stream
	stderr   io.Writer

	handles int
	// uploads and downloads are those that are open. The library names a handle only by its path.
	uploads   map[mailbox.Path]*upload
	downloads []*download
	// sent has the paths at which this session has put a file.
	sent map[mailbox.Path]bool
}

func (c *connection) serveSFTP(channel ssh.Channel) {
	defer channel.Close()
	s := &session{
		connection: c, signedIn: c.signedIn,
		stream: newStream(sessionIO{channel, c.socket}, c.activity.touch), stderr: sessionIO{channel.Stderr(), c.socket},
		uploads: map[mailbox.Path]*upload{}, sent: map[mailbox.Path]bool{},
	}
	handlers := sftp.Handlers{FileGet: s, FilePut: s, FileCmd: s, FileList: s}
	c.socket.addSession(1)
	err := sftp.NewRequestServer(s.stream, handlers, sftp.WithRSMaxTxPacket(maxRead), sftp.WithRSAllocator()).Serve()
	c.socket.addSession(-1)

	var status uint32
	if !errors.Is(err, io.EOF) {
		status = 1
	}
	sendExit(channel, status) // Without it scp reports a failure.
}

// work runs a step for which the client waits. A panic fails only that step, as it would an HTTP request.
func (s *session) work(step func() error) (err error) {
	if err := s.ctx.Err(); err != nil {
		return errBrokenOff // Requests are still at hand after the connection has ended.
	}
	s.activity.addWork(1)
	defer s.activity.addWork(-1)
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	return step()
}

// inMailbox is work that begins something new, for which the client must still be signed in.
func (s *session) inMailbox(step func(mailbox.Partner) error) error {
	return s.work(func() error {
		if err := s.server.SignIn.Renew(s.ctx, &s.signedIn); err != nil {
			if _, denied := errors.AsType[*account.DeniedError](err); denied {
				s.end(errSignedOut)
			}
			return err
		}
		return step(s.server.Mailboxes.Partner(s.signedIn.Principal, exchange.PartnerID(s.partner)))
	})
}

// conclude reports a request that has ended, and returns its answer.
func (s *session) conclude(r *request, err error) error {
	if p := s.report(r, err); p != nil {
		return s.refuse(p)
	}
	return nil
}

// openHandle is inMailbox for a step that gives the client a handle. Its Close calls closeHandle.
func (s *session) openHandle(step func(mailbox.Partner) error) error {
	if most := s.server.limits.handlesPerSession; s.handles >= most {
		return problem.New(problem.TooMany, "%d files and folders are open in this session; close some first", most)
	}
	err := s.inMailbox(step)
	if err == nil {
		s.handles++
	}
	return err
}

func (s *session) closeHandle() { s.handles-- }

// openTransfer is openHandle for a file that a drain waits for. Its Close calls closeTransfer.
func (s *session) openTransfer(step func(mailbox.Partner) error) error {
	if s.server.draining.Err() != nil {
		if s.activity.noTransferFor(0) {
			// After a refusal a client would give the file up, whereas now it connects again.
			_ = s.stream.flush()
			s.end(errShutdown)
		}
		return errDraining
	}
	err := s.openHandle(step)
	if err == nil {
		s.activity.addTransfer(1)
	}
	return err
}

func (s *session) closeTransfer() {
	s.closeHandle()
	s.activity.addTransfer(-1)
}

// Fileread opens a file for reading.
func (s *session) Fileread(open *sftp.Request) (io.ReaderAt, error) {
	switch at := placeOf(open.Filepath); at.kind {
	case oneMessage:
		return s.openDownload(newRequest(opDownload, open.Filepath), at.Name)
	case oneReceipt:
		return s.openReceipt(newRequest(opReceipt, open.Filepath), at.Name)
	case nothing:
		return nil, s.conclude(newRequest(opDownload, open.Filepath), errNoSuch)
	}
	return nil, s.conclude(newRequest(opDownload, open.Filepath), forbidden("only the files in /receive and /receipts can be read"))
}

// Filewrite opens a file for writing.
func (s *session) Filewrite(open *sftp.Request) (io.WriterAt, error) {
	return s.openUpload(newRequest(opUpload, open.Filepath), placeOf(open.Filepath), open.Pflags())
}
