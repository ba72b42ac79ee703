package sealed

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/relay"
)

// The columns that an entry's values are sealed for. Their names are a stored format.
const (
	headColumn   = "entry head"
	reasonColumn = "entry reason"
)

// envelope names the columns of a request or of an answer.
type envelope struct{ header, body string }

var (
	request = envelope{"request header", "request body"}
	answer  = envelope{"answer header", "answer body"}
)

// sealedHeader is the only name in a header that is sealed. Its value is the whole header.
const sealedHeader = "Encrypted"

// seal also seals what is empty, so that no value can be emptied unnoticed.
func (e envelope) seal(ring *encryption.Ring, guid relay.GUID, header *relay.Header, body *[]byte) {
	*header = relay.Header{sealedHeader: {base64.RawStdEncoding.EncodeToString(ring.Seal(header.Encode(), place(e.header, guid)))}}
	*body = ring.Seal(*body, place(e.body, guid))
}

// open takes a nil body for one that was dropped.
func (e envelope) open(ctx context.Context, ring *encryption.Ring, guid relay.GUID, header *relay.Header, body *[]byte) error {
	value, _ := base64.RawStdEncoding.DecodeString(header.Get(sealedHeader)) // Open refuses what this leaves of damage
	encoded, err := ring.Open(ctx, value, place(e.header, guid))
	*header = relay.DecodeHeader(encoded)
	if err == nil && body != nil {
		*body, err = ring.Open(ctx, *body, place(e.body, guid))
	}
	return err
}

// headPlace also binds who owns the GUID and where it goes. Neither name can hold a NUL.
func headPlace(e *relay.Entry) []byte {
	return place(headColumn, string(e.GUID)+"\x00"+string(e.Caller)+"\x00"+string(e.Target))
}

// sealEntry seals the parts of a whole entry that are clear, but for its Reason.
// It changes nothing that the entry points to.
//
// The fingerprint is encrypted rather than keyed. That hides even which requests
// are equal, and the ledger compares the same value before and after a rotation.
func (s *Store) sealEntry(e *relay.Entry) {
	if e.Sealed.Head == nil {
		head := append(append(make([]byte, 0, len(e.Fingerprint)+len(e.Request.Path)), e.Fingerprint[:]...), e.Request.Path...)
		e.Sealed.Head, e.Fingerprint, e.Request.Path = s.ring.Seal(head, headPlace(e)), relay.Fingerprint{}, ""
	}
	if !e.Sealed.Request {
		dropped := wasDropped(e)
		request.seal(s.ring, e.GUID, &e.Request.Header, &e.Request.Body)
		if e.Sealed.Request = true; dropped {
			e.Request.Body = nil
		}
	}
	s.sealFields(e.GUID, &e.Fields, &e.Sealed.Fields)
	if e.Answer != nil && !e.Sealed.Answer {
		e.Answer, e.Sealed.Answer = new(*e.Answer), true
		answer.seal(s.ring, e.GUID, &e.Answer.Header, &e.Answer.Body)
	}
}

// wasDropped reports an entry whose request has lost its body, which only a move to Done does.
func wasDropped(e *relay.Entry) bool { return e.State == relay.Done && len(e.Request.Body) == 0 }

// extent says how much of an entry a call of the database returns.
type extent uint8

const (
	listed extent = iota
	withAnswer
	whole
)

// openEntry makes an entry clear. The error is relay.ErrUnreadable or the database's.
func (s *Store) openEntry(ctx context.Context, e *relay.Entry, read extent) (err error) {
	sealed := e.Sealed
	e.Sealed = relay.Sealed{}
	if sealed.Head != nil {
		var head []byte
		if head, err = s.ring.Open(ctx, sealed.Head, headPlace(e)); err == nil {
			e.Request.Path = string(head[copy(e.Fingerprint[:], head):])
		}
	}
	if err == nil && sealed.Fields.Values != nil {
		err = s.openFields(ctx, e, sealed.Fields.Values)
	}
	if err == nil && sealed.Answer && read >= withAnswer && e.Answer != nil {
		err = answer.open(ctx, s.ring, e.GUID, &e.Answer.Header, &e.Answer.Body)
	}
	if err == nil && sealed.Request && read == whole {
		body := &e.Request.Body
		if wasDropped(e) {
			body = nil
		}
		err = request.open(ctx, s.ring, e.GUID, &e.Request.Header, body)
	}
	if err == nil {
		e.Reason, err = openText(ctx, s, e.Reason, reasonColumn, e.GUID)
	}
	if errors.Is(err, encryption.ErrUnreadable) {
		return unreadableError{err}
	}
	return err
}

// unreadableError is relay.ErrUnreadable with the ring's words for its cause.
type unreadableError struct{ cause error }

func (e unreadableError) Error() string { return fmt.Sprint("the ledger has this GUID, but ", e.cause) }

func (unreadableError) Unwrap() error { return relay.ErrUnreadable }

// openList leaves an unreadable entry in the list, where an operator finds it.
func (s *Store) openList(ctx context.Context, entries []relay.Entry, err error) ([]relay.Entry, error) {
	for i := 0; i < len(entries) && err == nil; i++ {
		if err = s.openEntry(ctx, &entries[i], listed); errors.Is(err, relay.ErrUnreadable) {
			entries[i].Reason, err = err.Error(), nil
		}
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}
