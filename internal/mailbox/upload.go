package mailbox

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/filename"
)

// The media types that uploads treat apart.
const (
	TypeXML  = "application/xml"
	TypeForm = "multipart/form-data"
)

// Upload is a message as its sender offers it. Only Message, Body and Size are needed.
type Upload struct {
	// Message has the id, the media type and the labels.
	Message exchange.Message
	// Body is not read unless everything else is in order.
	Body io.Reader
	// Size is the length that the sender declared for Body, or -1.
	Size int64
	// XML takes the message only if it is well-formed XML, and stores it as TypeXML
	// whichever media types are configured.
	XML bool
	// Wrapping is nil if Body is the message itself.
	Wrapping    Wrapping
	TraceParent string
	// LabelFlaw and BodyFlaw are mistakes that the door has found in a label and in
	// what is said of the body. Each refuses the upload, but in its turn.
	LabelFlaw, BodyFlaw error
	// SignIn, if set, is called once Body has been read, and before anything is stored.
	// It checks the sender's credential again, which may have been removed meanwhile.
	SignIn func(context.Context) error

	// isFile makes the id follow from the content, once that is known.
	isFile bool
}

// Wrapping is what a transport puts around a message: digests, compression, a form.
// An error of either method, or of the unpacked reader, is the sender's mistake.
type Wrapping interface {
	// Verify holds the whole body, as it came, to what its sender said of it.
	Verify(sent *spool.Body) error
	// Unpack returns the message within a body of that type, or nil if the body is
	// the message. No layer may be unpacked to more than limit bytes.
	Unpack(sent *spool.Body, mediaType, parameters string, limit int64) (*Unpacked, error)
}

// Unpacked is a message without its wrapping.
type Unpacked struct {
	io.Reader
	Type, Parameters string
	// FileName is a form's name for its file. It counts if the upload has none of its own.
	FileName string
}

// isForm reports an upload whose real type is known only once it is unpacked.
func (u *Upload) isForm() bool { return u.Wrapping != nil && u.Message.ContentType == TypeForm }

// Stored is an upload that is durable.
type Stored struct {
	// Message is the upload as it was understood, with the type of what was unpacked.
	Message exchange.Message
	// Earlier is set for a repeat. It is the message as it was stored before, and stays.
	Earlier *exchange.Message
}

// Send stores a message from the partner. The same upload again succeeds, and
// changes nothing.
func (p Partner) Send(ctx context.Context, upload Upload) (Stored, error) {
	upload.Message.Direction, upload.Message.Partner = exchange.Inbound, p.partner
	return p.store(ctx, PartnerSends, &upload)
}

// Publish is Send for a message to the partner that upload.Message names.
func (a App) Publish(ctx context.Context, upload Upload) (Stored, error) {
	upload.Message.Direction = exchange.Outbound
	return a.store(ctx, AppPublishes, &upload)
}

// store refuses what it can before it reads the body, and writes nothing until it
// has read all of it.
func (v view) store(ctx context.Context, right Right, upload *Upload) (Stored, error) {
	if upload.XML {
		upload.Message.ContentType = TypeXML
	}
	upload.Message.SentBy, upload.Message.FileName = v.principal.Subject, filename.Clean(upload.Message.FileName)
	if err := v.admit(ctx, right, upload); err != nil {
		return Stored{}, err
	}
	if err := cmp.Or(upload.LabelFlaw, v.parts.Exchange.Check(&upload.Message), upload.BodyFlaw); err != nil {
		return Stored{}, err
	}
	limit, err := v.screen(ctx, upload)
	if err != nil {
		return Stored{}, err
	}
	place := v.service.uploads.For(v.user)
	if err := place.Add(1); err != nil {
		return Stored{}, err
	}
	defer place.Free()
	stored, err := v.receive(ctx, upload, limit)
	v.noteOutcome(ctx, stored, err)
	return stored, err
}

func (v view) noteOutcome(ctx context.Context, stored Stored, err error) {
	if sender := v.records.partner; err == nil && sender != nil && stored.Earlier == nil {
		sender.NoteSent(time.Now())
	}
	if err != nil && !isMistake(err) && !isBusy(err) && ctx.Err() == nil {
		v.parts.Exchange.CleanUpSoon() // the fault may be a full disk, which expired messages would free
	}
}
