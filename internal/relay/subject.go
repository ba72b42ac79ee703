package relay

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
)

// Subject is the transaction that a call, a lookup or a reversal is about.
type Subject struct {
	GUID   GUID
	Caller Caller
	// Partner is set for a routed message.
	Partner string
	// Request is as the caller sent it. For a lookup or a reversal it and Answer
	// have headers and bodies only under Abilities.Recalls.
	Request Request
	// Pending is set if the backend is known to have taken the request. Answer is
	// then what it said, if that is known.
	Pending bool
	Answer  *Answer
}

func (e *Entry) subject() Subject {
	return Subject{GUID: e.GUID, Caller: e.Caller, Partner: e.partner(), Request: e.Request, Pending: e.State == Pending, Answer: e.Answer}
}

func (e *Entry) partner() string {
	if e.Routing == nil {
		return ""
	}
	return e.Routing.Partner
}

var (
	errNoGUID         = errors.New("the request has no GUID")
	errNoPartner      = errors.New("only a routed message has a partner")
	errNoAnswer       = errors.New("there is no answer")
	errHeaderMissing  = errors.New("the header is missing")
	errHeaderRepeated = errors.New("the header is repeated, with different values")
)

// Values answers the placeholders of templates. It unpacks each body once, and is
// not safe for concurrent use.
type Values struct {
	Subject
	// At is the time of the send.
	At       time.Time
	Wrapping Wrapping
	// Limit bounds what a body is unpacked to.
	Limit int64

	request, answer document
}

// document is the part of a body in which fields are looked for.
type document struct {
	opened bool
	text   []byte
	err    error
}

// Value implements [template.Values].
func (v *Values) Value(name template.Name) (template.Value, error) {
	switch name.Source {
	case template.GUID:
		return given(string(v.GUID), errNoGUID)
	case template.Caller:
		return template.Value{Text: string(v.Caller)}, nil
	case template.Partner:
		return given(v.Partner, errNoPartner)
	case template.Method:
		return template.Value{Text: v.Request.Method}, nil
	case template.Path:
		return template.Value{Text: v.Request.Path}, nil
	case template.Body:
		return v.body(), nil
	case template.Timestamp:
		return template.Value{Text: strconv.FormatInt(v.At.Unix(), 10)}, nil
	case template.Header:
		return v.header(name.Header)
	case template.Request:
		text, err := v.RequestField(name.Field)
		return template.Value{Text: text}, err
	case template.Answer:
		return v.answerField(name.Field)
	default:
		return template.Value{}, fmt.Errorf("a transaction has no %s", name.Source)
	}
}

func given(text string, missing error) (template.Value, error) {
	if text == "" {
		return template.Value{}, missing
	}
	return template.Value{Text: text}, nil
}

// body marks JSON as whole. XML is not, since its declaration could not stand within another document.
func (v *Values) body() template.Value {
	value := template.Value{Text: string(v.Request.Body)}
	if field.IsJSON(v.Request.Body) {
		value.Whole = field.JSON
	}
	return value
}

func (v *Values) header(name string) (template.Value, error) {
	values := v.Request.Header[name]
	if slices.ContainsFunc(values, func(value string) bool { return value != values[0] }) {
		return template.Value{}, errHeaderRepeated
	}
	return given(v.Request.Header.Get(name), errHeaderMissing)
}

// RequestField returns a single value of the request's body.
func (v *Values) RequestField(path field.Path) (string, error) {
	text, err := v.open(&v.request, v.Request.Header, v.Request.Body)
	if err != nil {
		return "", err
	}
	return path.Text(text)
}

// answerField also gives an object or an element. A request's field never does:
// its caller would choose the shape of what the hub sends.
func (v *Values) answerField(path field.Path) (template.Value, error) {
	if v.Answer == nil || v.Answer.TooLarge {
		return template.Value{}, errNoAnswer
	}
	text, err := v.open(&v.answer, v.Answer.Header, v.Answer.Body)
	if err != nil {
		return template.Value{}, err
	}
	single, err := path.Text(text)
	if !errors.Is(err, field.ErrNotScalar) {
		return template.Value{Text: single}, err
	}
	part, err := path.Part(text)
	return template.Value{Text: string(bytes.TrimSpace(part)), Whole: field.FormatOf(text)}, err
}

func (v *Values) open(doc *document, header Header, body []byte) ([]byte, error) {
	if !doc.opened {
		doc.opened = true
		if body, doc.err = v.Wrapping.Unpack(header, body, v.Limit); doc.err == nil {
			doc.text = field.Document(body, v.Wrapping.MediaType(header))
		}
	}
	return doc.text, doc.err
}
