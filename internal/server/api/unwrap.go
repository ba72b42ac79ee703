package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/server/problem"
)

const typeForm = "multipart/form-data"

// unwrap returns the message within a body: unpacked, and taken out of its form,
// in which case m gets the file's type. A body without a wrapping is returned itself.
func (s *Server) unwrap(c *call, room *spoolShare, m *exchange.Message, sent *spool.Body) (*spool.Body, error) {
	packed, err := c.gzipped()
	if err != nil {
		return nil, err
	}
	content := sent
	if packed || m.ContentType == typeForm {
		if content, err = s.unpack(c.context(), room, m, sent, packed); err != nil {
			return nil, err
		}
	}
	if m.ContentType == "multipart/byteranges" {
		return nil, problem.New(problem.InvalidRequest, "multipart/byteranges holds parts of a file, but a body is taken only whole: send all of it")
	}
	if err := s.Hub.Exchange.CheckScannable(m, content.Reader()); errors.Is(err, exchange.ErrUnscannable) {
		return nil, problem.New(problem.UnsupportedType, "%v", err)
	} else if err != nil {
		return nil, err
	}
	return content, nil
}

func (s *Server) unpack(ctx context.Context, room *spoolShare, m *exchange.Message, sent *spool.Body, packed bool) (_ *spool.Body, err error) {
	var source io.Reader = whileWanted{ctx, sent.Reader()}
	if packed {
		if source, err = gunzip(source, room.limit); err != nil {
			return nil, err
		}
	}
	if m.ContentType != typeForm {
		return room.read(source, -1)
	}
	file, err := mimepart.FormFile(source, m.TypeParameters)
	if err != nil {
		return nil, formProblem(err)
	}
	if m.ContentType, m.TypeParameters = file.Type, file.Parameters; !slices.Contains(s.Config.Exchange.MediaTypes, typeForm) {
		if err := s.checkType(m.ContentType); err != nil {
			return nil, err
		}
	}
	content, err := room.read(file, -1)
	return content, formProblem(err)
}

// formProblem words what is wrong with a form, and leaves other errors as they are.
func formProblem(err error) error {
	if _, worded := errors.AsType[*problem.Problem](err); worded {
		return err
	}
	if unreadable, ok := errors.AsType[*mimepart.Error](err); ok {
		if errors.Is(err, mimepart.ErrCoding) {
			return problem.New(problem.UnsupportedType, "the form cannot be taken: %.300v", unreadable)
		}
		return problem.New(problem.InvalidRequest, "the form cannot be taken: %.300v", unreadable)
	}
	return err
}

// whileWanted ends the unpacking of a body whose sender has gone.
type whileWanted struct {
	ctx context.Context
	io.Reader
}

func (w whileWanted) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Reader.Read(p)
}

// spoolShare holds one upload's bodies, as it was sent and as it was unpacked,
// and charges them to its sender's share of the spool.
type spoolShare struct {
	quota.Reservation
	share int64
	spool *spool.Spool
	// limit bounds each body.
	limit  int64
	bodies []*spool.Body
}

// read charges a declared length at once, and any other body as it comes.
func (s *spoolShare) read(source io.Reader, declared int64) (*spool.Body, error) {
	charged := &chargedReader{source: source, share: s, before: s.Held()}
	if err := charged.cover(declared); err != nil {
		return nil, err
	}
	body, err := s.spool.Read(charged, declared, s.limit)
	if errors.Is(err, spool.ErrTooLarge) {
		return nil, tooLarge(s.limit)
	} else if err != nil {
		return nil, err
	}
	s.bodies = append(s.bodies, body)
	return body, nil
}

func (s *spoolShare) release() {
	for _, body := range s.bodies {
		_ = body.Close() // the next start removes a file that stays
	}
	s.Release()
}

type chargedReader struct {
	source io.Reader
	share  *spoolShare
	// before is what the upload's earlier body holds.
	before, read int64
}

func (r *chargedReader) cover(size int64) error {
	s := r.share
	switch size = min(size, s.limit); {
	case size <= spool.MemoryLimit || r.before+size <= s.Held():
		return nil
	case r.before+size > s.share: // no retry could succeed
		return problem.New(problem.TooLarge, "the body and what it unpacks to need more than the %d bytes that an upload may take of the spool: send the file as it is", s.share)
	}
	return s.Add(r.before + size - s.Held())
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.read += int64(n)
	return n, cmp.Or(r.cover(r.read), err)
}
