package backend

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

const maxCode = 32

var (
	errTooLarge = errors.New("the body is above relay.max_answer")
	errPage     = errors.New("the body is an HTML page")
)

// reading is what could be read of an answer, for rules to match.
type reading struct {
	Signal
	status  int
	body    []byte // unpacked
	text    []byte // the document in it, in UTF-8 if its charset is known
	bodyErr error  // why there is neither
	code    string
	codeAt  field.Path // the field that held it
	codeErr error      // why there is no code
}

// readIfNeeded spares the answers of a target without rules on bodies all decoding.
func (r *Rules) readIfNeeded(answer *relay.Answer) reading {
	if !r.readsBody {
		return reading{Signal: r.Signal(answer.Status), status: answer.Status, codeErr: field.ErrMissing}
	}
	return r.read(answer, r.codeFields)
}

func (r *Rules) read(answer *relay.Answer, fields codeFields) reading {
	got := reading{Signal: r.Signal(answer.Status), status: answer.Status}
	got.body, got.bodyErr = r.Unpack(answer.Header, answer.Body, r.maxAnswer)
	if answer.TooLarge || errors.Is(got.bodyErr, field.ErrTooLarge) {
		got.bodyErr = errTooLarge
	}
	got.codeErr = got.bodyErr
	if got.bodyErr == nil {
		got.text = field.Document(got.body, r.MediaType(answer.Header))
		got.code, got.codeAt, got.codeErr = fields.read(got.text)
	}
	return got
}

// isPage knows a proxy's or a login's page by its text. The media type would
// not do: many scripts send their JSON as text/html.
func isPage(text []byte) bool { return pageStart.Match(text[:min(len(text), 512)]) }

var pageStart = regexp.MustCompile(`(?i)^\x{FEFF}?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+)?html[\s>]`)

// lacksCode reports whether the answer is known to have no code, because it
// parses without one. Many backends give a code only for errors.
func (r reading) lacksCode() bool { return errors.Is(r.codeErr, field.ErrMissing) }

// mayHaveCode reports whether there is a body whose code could not be read.
func (r reading) mayHaveCode() bool {
	return r.bodyErr != nil || r.codeErr != nil && !r.lacksCode() && len(r.body) > 0
}

// matches reports whether some rule holds on what was read.
func (r reading) matches(match config.Match) bool {
	return slices.ContainsFunc(match, func(rule config.Rule) bool {
		return (len(rule.Codes) == 0 || r.codeErr == nil) &&
			(rule.Holds(r.status, r.code, r.text) || rule.Holds(r.status, r.code, r.body))
	})
}

// mightMatch reports whether some rule could hold on the code or the text that
// could not be read.
func (r reading) mightMatch(match config.Match, codeUnread bool) bool {
	return slices.ContainsFunc(match, func(rule config.Rule) bool {
		code, text := r.code, r.text
		if codeUnread && len(rule.Codes) > 0 {
			code = rule.Codes[0]
		}
		// Without its charset, only the ASCII in a body can be searched.
		if r.bodyErr != nil || !ascii.Printable(rule.BodyContains) && !utf8.Valid(r.text) {
			text = []byte(rule.BodyContains)
		}
		return rule.Holds(r.status, code, text)
	})
}

// anyField is for learning whether a document parses.
var anyField, _ = field.Parse("any")

// mightMatchIfWhole reports whether the body is empty or half a document, and some
// rule could hold on the text that is missing.
func (r reading) mightMatchIfWhole(match config.Match) bool {
	if !namesText(match) {
		return false
	}
	_, err := anyField.Text(r.text)
	broken := errors.Is(err, field.ErrUnparsable) && field.FormatOf(r.text) != field.Other && !isPage(r.text)
	r.bodyErr = io.ErrUnexpectedEOF
	return (broken || len(r.body) == 0) && r.mightMatch(match, true)
}

// whyUnread says why mightMatch holds where matches does not.
func (r reading) whyUnread() string {
	if r.lacksCode() && utf8.Valid(r.text) || r.codeErr != nil && !r.lacksCode() {
		return r.codeErr.Error()
	}
	return "the body is not UTF-8, and names no charset that fits"
}

// String names the answer for an operator, and shows nothing of its body but the code.
func (r reading) String() string {
	if r.code != "" && tellable(r.code) {
		return fmt.Sprintf("%d with code %s", r.status, r.code)
	}
	return fmt.Sprint(r.status)
}

// tellable reports whether a backend's code can be told as it is. It must not
// pass for one of the hub's statements about the ledger.
func tellable(code string) bool {
	return !relay.IsReserved(relay.Code(code)) && len(code) <= maxCode && ascii.Printable(code)
}
