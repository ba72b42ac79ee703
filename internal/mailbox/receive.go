package mailbox

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"slices"

	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
)

// receive reads the body of an upload that was admitted, and stores the message in it.
func (v view) receive(ctx context.Context, upload *Upload, limit int64) (Stored, error) {
	room := v.spoolShare(limit)
	defer room.release()
	sent, err := room.read(upload.Body, upload.Size)
	if err != nil {
		return Stored{}, err
	}
	if upload.SignIn != nil {
		if err := upload.SignIn(ctx); err != nil {
			return Stored{}, err
		}
	}
	if upload.isFile {
		return v.storeFile(ctx, upload.Message, sent, exchange.Whole)
	}
	if upload.Wrapping != nil {
		if err := upload.Wrapping.Verify(sent); err != nil {
			return Stored{}, wrappingError{err}
		}
	}
	stored := Stored{Message: upload.Message}
	content, err := v.unwrap(room, upload, &stored.Message, sent)
	if err == nil && upload.XML {
		err = checkXML(&stored.Message, content)
	}
	offer := func(m exchange.Message, content *spool.Body) exchange.Upload {
		admit := func(ctx context.Context) error {
			return v.admitNew(ctx, &upload.Message, max(sent.Size(), content.Size()))
		}
		return exchange.Upload{Message: m, Content: content, TraceParent: upload.TraceParent, Admit: admit}
	}
	if err == nil {
		stored.Earlier, err = v.parts.Exchange.Receive(ctx, offer(stored.Message, content))
	}
	if err == nil || content == sent || !isMistake(err) {
		return stored, err
	}
	// MES and earlier releases stored a body as it came, wrapping and all, and this
	// may be the retry of such an upload. A refusal would tell its sender that nothing
	// was stored, and to use a new id. RepeatOnly keeps a new message from getting in this way.
	asSent := offer(upload.Message, sent)
	asSent.RepeatOnly = true
	earlier, repeatErr := v.parts.Exchange.Receive(ctx, asSent)
	if isMistake(repeatErr) {
		return Stored{}, err
	}
	return Stored{Message: upload.Message, Earlier: earlier}, repeatErr
}

// unwrap returns the message within a body, and gives m its type. That is the body
// itself if nothing is wrapped around it, and nil if it is refused.
func (v view) unwrap(room *spoolShare, upload *Upload, m *exchange.Message, sent *spool.Body) (content *spool.Body, err error) {
	var inner *Unpacked
	if upload.Wrapping != nil {
		if inner, err = upload.Wrapping.Unpack(sent, m.ContentType, m.TypeParameters, room.limit); err != nil {
			return nil, wrappingError{err}
		}
	}
	if inner != nil {
		m.ContentType, m.TypeParameters = inner.Type, inner.Parameters
		m.FileName = cmp.Or(m.FileName, filename.Clean(inner.FileName))
	}
	// A hub that is configured to take forms takes any file in them.
	if upload.isForm() && !slices.Contains(v.limits.MediaTypes, TypeForm) {
		if err := v.checkType(m.ContentType); err != nil {
			return nil, err
		}
	}
	content = sent
	if inner != nil {
		if content, err = room.read(inner.Reader, -1); err != nil {
			return nil, err
		}
	}
	if m.ContentType == "multipart/byteranges" {
		return nil, &exchange.InvalidError{Cause: "multipart/byteranges holds parts of a file, but a body is taken only whole: send all of it"}
	}
	if err := v.parts.Exchange.CheckScannable(m, content.Reader()); err != nil {
		return nil, err
	}
	return content, nil
}

// checkXML drops a charset that is not true of the document, since a receiver
// would believe it before the document's own declaration.
func checkXML(m *exchange.Message, content *spool.Body) error {
	parameters := mimepart.Parameters(m.TypeParameters)
	if parameters["charset"] == "" {
		return xmlcheck.Check(content.Reader())
	}
	fits, err := xmlcheck.CheckAs(content.Reader(), parameters["charset"])
	if !fits {
		delete(parameters, "charset")
		_, m.TypeParameters = mimepart.SplitType(mime.FormatMediaType(m.ContentType, parameters))
	}
	return err
}

// wrappingError marks a door's own error, which is of no type that is known here.
type wrappingError struct{ error }

func (e wrappingError) Unwrap() error { return e.error }

// isBusy reports an upload that failed only because others are in its way.
func isBusy(err error) bool {
	return is[*quota.ExceededError](err) || is[*account.RateError](err) || errors.Is(err, spool.ErrFull) || errors.Is(err, exchange.ErrContended)
}

// isMistake reports an upload that no repair of the hub would help. An error that
// is neither this nor busy is a fault of one of the hub's parts.
func isMistake(err error) bool {
	return !isBusy(err) && (is[wrappingError](err) || is[*spool.ReadError](err) || is[*RefusedError](err) || is[*account.DeniedError](err) ||
		is[*xmlcheck.SyntaxError](err) || is[*exchange.InvalidError](err) || is[*exchange.ConflictError](err) ||
		errors.Is(err, exchange.ErrUnscannable) || errors.Is(err, exchange.ErrNotFound) || errors.Is(err, exchange.ErrAltered))
}

func is[T error](err error) bool {
	_, found := errors.AsType[T](err)
	return found
}
