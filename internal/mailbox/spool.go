package mailbox

import (
	"cmp"
	"errors"
	"io"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
)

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

func (v view) spoolShare(limit int64) *spoolShare {
	spooled := v.service.spooled
	return &spoolShare{Reservation: spooled.For(v.user), share: spooled.Share(), spool: v.parts.Spool, limit: limit}
}

// read charges a declared length at once, and any other body as it comes.
func (s *spoolShare) read(source io.Reader, declared int64) (*spool.Body, error) {
	charged := &chargedReader{source: source, share: s, before: s.Held()}
	if err := charged.cover(declared); err != nil {
		return nil, err
	}
	body, err := s.spool.Read(charged, declared, s.limit)
	if errors.Is(err, spool.ErrTooLarge) {
		return nil, TooLarge(s.limit)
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
	s.Free()
}

type chargedReader struct {
	source io.Reader
	share  *spoolShare
	// before is what the upload's earlier body holds.
	before, read int64
}

// cover raises the reservation to a body of that size. One that stays in memory is
// free, since the number of uploads bounds those.
func (r *chargedReader) cover(size int64) error {
	s := r.share
	size = min(size, s.limit)
	switch {
	case size <= spool.MemoryLimit || r.before+size <= s.Held():
		return nil
	case r.before+size > s.share: // the quota would say "try again", and no retry could succeed
		return refuse(wire.ProblemTooLarge, "the body and what it unpacks to need more than the %d bytes that an upload may take of the spool: send the file as it is", s.share)
	}
	return s.Add(r.before + size - s.Held())
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.read += int64(n)
	return n, cmp.Or(r.cover(r.read), err)
}
