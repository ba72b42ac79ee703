package wire

// ProblemMediaType is the Content-Type of a [Problem].
const ProblemMediaType = "application/problem+json"

// Problem is the body of every refusal, as RFC 9457 describes it.
type Problem struct {
	Title    string      `json:"title"`
	Status   int         `json:"status"`
	Detail   string      `json:"detail"`
	Instance string      `json:"instance,omitempty"`
	Code     ProblemCode `json:"code"`
	// Retryable says that the same request, under the same id or GUID, is safe to
	// send again and may get another answer.
	Retryable bool `json:"retryable"`
	// GUID and State are set by the relay.
	GUID  GUID  `json:"guid,omitempty"`
	State State `json:"state,omitempty"`
	// RequestID names the request in the hub's log.
	RequestID string `json:"requestId,omitempty"`
}

// ProblemCode names a kind of problem for programs: one of the constants here,
// or one of the relay's codes from [CodeUnknown] on.
type ProblemCode string

// The codes of problems. None ever changes its meaning.
const (
	ProblemInvalidRequest       ProblemCode = "invalid_request"        // a header, a parameter or the body is wrong
	ProblemInvalidXML           ProblemCode = "invalid_xml"            // a v3 body is not well-formed
	ProblemUnauthenticated      ProblemCode = "unauthenticated"        // the credential is missing, wrong, expired or revoked, or its account is disabled
	ProblemForbidden            ProblemCode = "forbidden"              // the role is lacking, or the partner or type is not the caller's
	ProblemBlocked              ProblemCode = "blocked"                // the malware gate holds the message
	ProblemNotFound             ProblemCode = "not_found"              // there is no such item or endpoint
	ProblemGone                 ProblemCode = "gone"                   // an operator has erased the message
	ProblemNothingNew           ProblemCode = "nothing_new"            // no message follows the cursor yet
	ProblemUnknownCursor        ProblemCode = "unknown_cursor"         // the hub does not know the cursor
	ProblemMethodNotAllowed     ProblemCode = "method_not_allowed"     // the path takes other methods
	ProblemNotAcceptable        ProblemCode = "not_acceptable"         // the client or the hub does not take the media type
	ProblemTooSlow              ProblemCode = "too_slow"               // the body came too slowly
	ProblemConflict             ProblemCode = "conflict"               // the message id has other content or another owner
	ProblemRefused              ProblemCode = "refused"                // the item's state does not allow an operator's action
	ProblemTooLarge             ProblemCode = "too_large"              // the body is above the limit
	ProblemUnsupportedMediaType ProblemCode = "unsupported_media_type" // the body's type or coding is not taken
	ProblemRangeNotSatisfiable  ProblemCode = "range_not_satisfiable"  // the range begins beyond the message's end
	ProblemTooManyRequests      ProblemCode = "too_many_requests"      // too many of the sender's requests are in progress, or it is beyond its rate
	ProblemPayloadAltered       ProblemCode = "payload_altered"        // the stored payload does not match its digest
	ProblemBadGateway           ProblemCode = "bad_gateway"            // a read-through to a backend failed
	ProblemOverloaded           ProblemCode = "overloaded"             // the node is at a limit
	ProblemUnavailable          ProblemCode = "unavailable"            // a part of the hub failed; the request may have taken effect
)

// HeaderBuiltGUID tells a caller the GUID that the hub has built for its request,
// at a target with guid_from. The relay's problems have it as their GUID too.
const HeaderBuiltGUID = "Waybill-Guid"
