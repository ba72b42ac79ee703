package relay

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay/field"
)

// MaxGUID is the length of the longest GUID.
const MaxGUID = 255

var unescapeQuoted = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// ParseGUID reads a GUID, bare or in double quotes.
func ParseGUID(text string) (GUID, error) {
	text = strings.TrimSpace(text)
	if isQuoted(text) {
		text = unescapeQuoted.Replace(text[1 : len(text)-1])
	}
	return checkGUID(text)
}

func isQuoted(text string) bool {
	return len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"'
}

func checkGUID(text string) (GUID, error) {
	switch {
	case text == "" || len(text) > MaxGUID:
		return "", invalid("a GUID has 1 to %d characters", MaxGUID)
	case !ascii.Visible(text):
		return "", invalid("a GUID has only visible ASCII characters, and no spaces")
	case text == "." || text == "..":
		return "", invalid(`a GUID cannot be "." or "..", which no URL can name`)
	case isQuoted(text):
		return "", invalid("a GUID cannot have quotes around it that belong to it")
	}
	return GUID(text), nil
}

// GUIDIn returns the GUID of a request, given its Idempotency-Key, which may be
// empty. The error is an *InvalidError.
func (p *Policy) GUIDIn(key string, request *Request) (GUID, error) {
	guid, err := p.namedGUID(key, request)
	if err != nil {
		return "", err
	}
	if err := p.Backend.CheckGUID(guid); err != nil {
		return "", invalid("%v", err)
	}
	return guid, nil
}

// namedGUID goes by the body where the backend does: a lookup would otherwise
// miss an execution.
func (p *Policy) namedGUID(key string, request *Request) (GUID, error) {
	if p.GUIDField.IsZero() {
		if key == "" {
			return "", invalid("the Idempotency-Key header is missing: send a GUID, and the same one with every retry")
		}
		return ParseGUID(key)
	}
	text, err := p.guidText(request)
	if err != nil {
		return "", invalid("the GUID must be in the body at %s: %v", p.GUIDField, err)
	}
	guid, err := checkGUID(text)
	if err != nil {
		return "", invalid("the body's %s is no GUID: %v", p.GUIDField, err)
	}
	if key != "" {
		if named, err := ParseGUID(key); err != nil || named != guid {
			return "", invalid("the Idempotency-Key header differs from the body's %s", p.GUIDField)
		}
	}
	return guid, nil
}

// guidText heeds the headers only if the body cannot be read as it is. A GUID is
// ASCII, so they would not change what is read, and a wrong one then does no harm.
func (p *Policy) guidText(request *Request) (string, error) {
	if text, err := p.GUIDField.Text(request.Body); err == nil {
		return text, nil
	}
	body, err := field.Unpack(request.Body, request.Header["Content-Encoding"], p.MaxBody)
	if err != nil {
		return "", err
	}
	return p.GUIDField.Text(field.Document(body, request.Header.Get("Content-Type")))
}

// fingerprint is stored, so its input may never change between releases.
func (p *Policy) fingerprint(caller Caller, request *Request) Fingerprint {
	var room [256]byte
	head := room[:0]
	for _, part := range [...]string{string(caller), string(p.Name), request.Method, request.Path} {
		head = append(binary.AppendUvarint(head, uint64(len(part))), part...)
	}
	body := request.Body
	if len(p.IgnoreFields) > 0 {
		body = field.Without(body, p.IgnoreFields)
	}
	hash := sha256.New()
	hash.Write(head)
	hash.Write(body)
	var sum Fingerprint
	hash.Sum(sum[:0])
	return sum
}
