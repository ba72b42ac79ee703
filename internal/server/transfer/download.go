package transfer

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

// Chunk is how much of a download is written at once.
const Chunk = 128 << 10

var chunks = sync.Pool{New: func() any { return new([Chunk]byte) }}

// Download is a message as the answer to a GET or a HEAD.
type Download struct {
	Source mailbox.Download
	// Name is the name to save it under, or empty.
	Name string
	// NeedsIfRange is for an address that may stand for another message next time. Only
	// If-Range then keeps a client from joining parts of two.
	NeedsIfRange bool
	// Watch may be nil. Its interrupt must set the connection's write deadline to now. Send stops it.
	Watch *signin.Watch
	Log   *slog.Logger
}

// Send answers r with the message, or with the range that r asks for, and notes the
// delivery of the last byte. After an error nothing has been sent, and the door words it.
// Once the header has gone, Send can tell a fault only by panicking with http.ErrAbortHandler.
func (d Download) Send(w http.ResponseWriter, r *http.Request) error {
	defer d.Watch.Stop()
	size := d.Source.Size
	part, ranged := requestedRange(r, size, d.etag(), d.NeedsIfRange)
	switch {
	case !ranged:
		part = byteRange{0, size}
	case part.length() == 0:
		w.Header().Set("Content-Range", part.contentRange(size))
		return problem.New(problem.RangeNotSatisfiable, "the message has %d bytes, and the range holds none of them", size)
	}
	if r.Method == http.MethodHead {
		d.begin(w, part, ranged)
		return nil
	}
	if err := d.moveTo(part); err != nil {
		return err
	}

	begun, stopWatching := false, func() error { return nil }
	whole, err := stream(w, d.Source, part.length(), func() {
		begun = true
		d.begin(w, part, ranged)
		if part.length() > Chunk { // else it is one write
			stopWatching = d.watchWithdrawal(r.Context(), w)
		}
	})
	withdrawn := stopWatching()
	d.Watch.Stop()
	switch {
	case d.Watch.Err() != nil:
		panic(http.ErrAbortHandler) // also after the last byte, since the connection's deadline has passed
	case !begun:
		return err
	case withdrawn != nil:
		d.logBreak(r, withdrawn)
		panic(http.ErrAbortHandler)
	case !whole:
		if err != nil && r.Context().Err() == nil { // a client that has left is no news
			d.logBreak(r, err)
		}
		panic(http.ErrAbortHandler) // the one way to tell every kind of client that the body is not whole
	case part.end < size:
		return nil
	}
	if err := d.Source.Delivered(r.Context()); err != nil {
		d.Log.Warn("a download could not be noted", "messageId", d.Source.Message.ID, "error", err)
	}
	return nil
}

// etag is empty for a message that MES stored, whose digest is not known.
func (d Download) etag() string {
	if d.Source.Digest == (exchange.Digest{}) {
		return ""
	}
	return `"` + d.Source.Digest.String() + `"`
}

func (d Download) moveTo(part byteRange) error {
	if part.first == 0 {
		return nil
	}
	if err := d.Source.MoveTo(part.first); err != nil || part.end < d.Source.Size {
		return err
	}
	return d.Source.HashSkipped() // before the pace begins, which is the client's to keep
}

func (d Download) begin(w http.ResponseWriter, part byteRange, ranged bool) {
	header, status := w.Header(), http.StatusOK
	header.Set("Accept-Ranges", "bytes")
	if d.Name != "" { // clients that OpenAPI Generator makes for Python fail on the header if it has no name
		header.Set("Content-Disposition", attachment(d.Name))
	}
	if etag := d.etag(); etag != "" {
		header.Set("ETag", etag)
	}
	if ranged {
		header.Set("Content-Range", part.contentRange(d.Source.Size))
		status = http.StatusPartialContent
	}
	Begin(w, status, d.Source.Message.FullType(), part.length())
}

func (d Download) logBreak(r *http.Request, err error) {
	level := slog.LevelError
	if problem.From(err).Cause == nil { // the gate has closed, or the message was erased
		level = slog.LevelWarn
	}
	d.Log.Log(r.Context(), level, "a download was broken off", "messageId", d.Source.Message.ID, "error", err)
}

// stream writes length bytes of source. It calls begin only once the first chunk has been
// read, so a small payload that is damaged gets a problem. The error is the source's; a
// client that has gone only leaves whole false.
func stream(w http.ResponseWriter, source io.Reader, length int64, begin func()) (whole bool, err error) {
	chunk := chunks.Get().(*[Chunk]byte)
	defer chunks.Put(chunk)
	control := http.NewResponseController(w)
	var pace pace
	for {
		// One byte is asked for even of an empty payload, so that it is checked too.
		want := min(Chunk, length-pace.moved)
		n, err := io.ReadFull(source, chunk[:max(want, 1)])
		if err != nil && (want > 0 || !errors.Is(err, io.EOF)) {
			return false, err
		}
		if pace.moved == 0 {
			begin()
		}
		pace.moved += int64(n)
		if deadline := pace.deadline(); !deadline.IsZero() {
			_ = control.SetWriteDeadline(deadline) // a test's recorder has no deadlines
		}
		if _, gone := w.Write(chunk[:n]); gone != nil || pace.moved == length {
			return gone == nil && control.Flush() == nil, nil
		}
	}
}
