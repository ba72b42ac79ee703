package folder

import (
	"errors"
	"net"
	"net/http"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// blame says what must change before a failed transfer can succeed.
type blame int

const (
	everything blame = iota // any other transfer would fail too
	theMessage              // only this one is refused
	unclear                 // it may be either
)

func blameFor(err error) blame {
	if !isHubError(err) {
		return everything
	}
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok {
		return blameForAnswer(refusal)
	}
	if _, bad := errors.AsType[*client.InputError](err); bad {
		return theMessage
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" || !client.IsTransient(err) {
		return everything
	}
	return unclear
}

func blameForAnswer(refusal *client.ResponseError) blame {
	switch refusal.Code {
	case wire.ProblemUnauthenticated, wire.ProblemForbidden, wire.ProblemTooManyRequests:
		return everything
	case wire.ProblemInvalidRequest, wire.ProblemNotAcceptable, wire.ProblemConflict, wire.ProblemUnsupportedMediaType, wire.ProblemPayloadAltered:
		return theMessage
	}
	if refusal.Status == http.StatusRequestEntityTooLarge { // the hub's, or a proxy's
		return theMessage
	}
	return unclear
}

func hasCode(err error, code wire.ProblemCode) bool {
	refusal, ok := errors.AsType[*client.ResponseError](err)
	return ok && refusal.Code == code
}
