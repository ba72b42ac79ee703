package relay

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/relay/field"
)

// resent returns the request that a new attempt would store, if again repeats the
// stored entry. The error is ErrConflict or ErrNoLedger.
//
// A fingerprint is over the bytes as they came, and stays so: nodes of an earlier
// release compare it too. Where it differs, the stored request is read to see
// whether only the wrapping does.
func (l *Ledger) resent(stored *Entry, again *arrival) (Request, error) {
	policy, whole := again.policy, again.withheld.restore(again.Request)
	switch {
	case stored.sameRequest(&again.Entry):
		return again.Request, nil // the fields that the fingerprint ignores may be newer in it
	case stored.Routing != nil || again.Routing != nil || stored.Caller != again.Caller || stored.Target != again.Target ||
		stored.Request.Method != again.Request.Method || stored.Request.Path != again.Request.Path:
		return Request{}, ErrConflict
	case policy.wasFingerprinted(stored.Fingerprint, again.Caller, &whole):
		return again.Request, nil
	}
	switch first, err := l.get(stored.GUID); {
	case errors.Is(err, ErrNotFound), err == nil && first.Seq != stored.Seq:
		return Request{}, ErrConflict // it was purged meanwhile
	case err != nil:
		return Request{}, noLedger(err)
	case policy.sameForm(&first, again.Request):
		return first.Request, nil // its boundary is the one in the fingerprint
	case policy.sameUnderFirstHeader(&first, again.Request), policy.sameContent(&first.Request, &again.Request):
		return again.Request, nil
	default:
		return Request{}, ErrConflict
	}
}

// sameUnderFirstHeader lets a resend have another media type, though that decides
// whether the fields of a form are ignored.
func (p *Policy) sameUnderFirstHeader(first *Entry, again Request) bool {
	again.Header = first.Request.Header
	return len(p.IgnoreFields) > 0 && p.fingerprint(first.Caller, &again) == first.Fingerprint
}

// sameRequest knows a routed entry by its message alone, so that a route which
// was renamed or pointed elsewhere does not send the message again.
func (e *Entry) sameRequest(other *Entry) bool {
	if e.Routing != nil || other.Routing != nil {
		return e.Routing != nil && other.Routing != nil && e.Routing.Partner == other.Routing.Partner && e.Carries(other.Fingerprint)
	}
	return e.Caller == other.Caller && e.Fingerprint == other.Fingerprint
}

// Carries reports whether a routed entry is for the content with this digest.
// The digest of a message that MES stored may be unknown, and is then zero.
func (e *Entry) Carries(digest [32]byte) bool {
	var unknown [32]byte
	return e.Fingerprint == digest || e.Fingerprint == unknown || digest == unknown
}

// sameForm reports whether two multipart bodies differ only in their boundary,
// which clients draw anew for each try. It writes the first one's boundary into
// the second, so it does without the stored body.
func (p *Policy) sameForm(first *Entry, again Request) bool {
	stored, given := delimiterOf(p.mediaType(first.Request.Header)), delimiterOf(p.mediaType(again.Header))
	body := append([]byte("\n"), again.Body...) // the first delimiter may begin the body
	if stored == nil || given == nil {
		return false
	}
	// Text that looks like the stored delimiter would become one, and split a part.
	if delimiters := bytes.Count(body, given); delimiters > mimepart.MaxParts+1 || bytes.Count(body, stored) != bytes.Count(given, stored)*delimiters {
		return false
	}
	again.Body = bytes.ReplaceAll(body, given, stored)[1:]
	return p.fingerprint(first.Caller, &again) == first.Fingerprint
}

// maxBoundary bounds, with the number of parts, how much sameForm lengthens a body. RFC 2046 allows 70.
const maxBoundary = 200

// delimiterOf returns what begins each part of a multipart body, or nil.
func delimiterOf(fullType string) []byte {
	mediaType, parameters := mimepart.SplitType(fullType)
	boundary := mimepart.Parameters(parameters)["boundary"]
	if !strings.HasPrefix(mediaType, "multipart/") || boundary == "" || len(boundary) > maxBoundary {
		return nil
	}
	return []byte("\n--" + boundary)
}

// sameContent reports whether two bodies are the same once they are unpacked and
// the ignored fields are cut out. It needs the stored body.
func (p *Policy) sameContent(first, again *Request) bool {
	stored, given := p.content(first), p.content(again)
	return len(stored) > 0 && bytes.Equal(stored, given)
}

// content returns nothing for a body that cannot be unpacked.
func (p *Policy) content(request *Request) []byte {
	body, err := p.wrapping().Unpack(request.Header, request.Body, p.MaxBody)
	ignored, mediaType := slices.Concat(p.IgnoreFields, p.NeverStore), p.mediaType(request.Header)
	switch {
	case err != nil || len(ignored) == 0:
		return body
	case field.IsForm(body, mediaType):
		return field.Without(body, mediaType, ignored)
	}
	// Only the mark goes: a decoder could make two different bodies equal.
	return bytes.TrimPrefix(field.Without(field.Decode(body, mediaType), "", ignored), []byte("\uFEFF"))
}
