package api

import (
	"context"
	"errors"
	"io"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

// wrapping is what HTTP puts around an upload: digests, gzip and a form. It is a
// mailbox.Wrapping.
type wrapping struct{ *call }

// Unpack undoes the Content-Encoding, and then takes the file out of a form.
func (w wrapping) Unpack(sent *spool.Body, mediaType, parameters string, limit int64) (*mailbox.Unpacked, error) {
	packed, err := w.gzipped()
	if err != nil || !packed && mediaType != mailbox.TypeForm {
		return nil, err
	}
	var source io.Reader = contextReader{w.context(), sent.Reader()}
	if packed {
		if source, err = gunzip(source, limit); err != nil {
			return nil, err
		}
	}
	if mediaType != mailbox.TypeForm {
		return &mailbox.Unpacked{Reader: source, Type: mediaType, Parameters: parameters}, nil
	}
	file, err := mimepart.FormFile(source, parameters)
	if err != nil {
		return nil, err
	}
	return &mailbox.Unpacked{Reader: file, Type: file.Type, Parameters: file.Parameters, FileName: file.Name}, nil
}

// formProblem words what is wrong with an upload's form, which may show only as its
// file is read. It leaves other errors as they are: one of the gzip around the form,
// and one about the parts of the file within.
func formProblem(err error) error {
	if _, worded := errors.AsType[*problem.Problem](err); worded || errors.Is(err, exchange.ErrUnscannable) {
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

// contextReader ends the unpacking of a body whose sender has gone.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
