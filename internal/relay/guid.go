package relay

import (
	"errors"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
)

var unescapeQuoted = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// ParseGUID reads a GUID, bare or in double quotes.
func ParseGUID(text string) (GUID, error) {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		text = unescapeQuoted.Replace(text[1 : len(text)-1])
	}
	return checkGUID(text)
}

func checkGUID(text string) (GUID, error) {
	if err := GUID(text).Validate(); err != nil {
		return "", invalid("%v", err)
	}
	return GUID(text), nil
}

// Key is a GUID that a caller gives beside the body.
type Key struct {
	// Text is empty if the caller gave none.
	Text string
	// Place says for refusals where the door takes it from, as in "the X header".
	Place string
}

// GUIDIn returns the GUID that a request names, beside its body or in it. It goes by the
// body where the backend does: a lookup would otherwise miss an execution. The error
// is an *InvalidError.
func (p *Policy) GUIDIn(key Key, request *Request) (GUID, error) {
	if p.GUIDField.IsZero() {
		if key.Text == "" {
			return "", invalid("%s is missing: send a GUID, and the same one with every retry", key.Place)
		}
		return ParseGUID(key.Text)
	}
	text, err := p.guidText(request)
	if err != nil {
		return "", invalid("the GUID must be in the body at %s: %v", p.GUIDField, err)
	}
	guid, err := checkGUID(text)
	if err != nil {
		return "", invalid("the body's %s is no GUID: %v", p.GUIDField, err)
	}
	if key.Text != "" {
		if named, err := ParseGUID(key.Text); err != nil || named != guid {
			return "", invalid("%s differs from the body's %s", key.Place, p.GUIDField)
		}
	}
	return guid, nil
}

// guidText heeds the header only if the body cannot be read as it is. A GUID is
// ASCII, so that would not change what is read, and a wrong one then does no harm.
func (p *Policy) guidText(request *Request) (string, error) {
	if text, err := p.GUIDField.Text(request.Body); err == nil {
		return text, nil
	}
	body, err := p.wrapping().Unpack(request.Header, request.Body, p.MaxBody)
	if err != nil {
		return "", err
	}
	return p.GUIDField.Text(field.Document(body, p.mediaType(request.Header)))
}

// buildGUID fills GUIDFrom in. The request has its header as the caller sent it.
func (p *Policy) buildGUID(caller Caller, request Request) (GUID, error) {
	text, err := p.fillGUID(caller, request)
	if err != nil {
		return "", invalid("the request lacks a value that its GUID is built from: %v", err)
	}
	guid, err := ParseGUID(text)
	if err != nil {
		return "", invalid("the values of %v make no GUID: %v", p.GUIDFrom.Names(), err)
	}
	return guid, nil
}

// lacksGUID reports whether a request plainly has nothing to build a GUID from. One
// whose value is there but cannot be used may well be meant for the ledger.
func (p *Policy) lacksGUID(caller Caller, request Request) bool {
	_, err := p.fillGUID(caller, request)
	return errors.Is(err, errHeaderMissing) || errors.Is(err, field.ErrMissing) || errors.Is(err, field.ErrUnparsable) && len(request.Body) == 0
}

func (p *Policy) fillGUID(caller Caller, request Request) (string, error) {
	return p.GUIDFrom.Fill(&Values{Subject: Subject{Caller: caller, Request: request}, Wrapping: p.wrapping(), Limit: p.MaxBody})
}

// checkValues returns an *InvalidError for a request that its call, its lookup or its reversal could not be made from.
func (p *Policy) checkValues(subject Subject) error {
	if checker := p.Backend.Abilities().Checker; checker != nil {
		if err := checker.CheckValues(subject); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}
