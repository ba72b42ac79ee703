package admin

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

// Finding is what an operator has learnt from the backend about one transaction.
type Finding struct {
	GUID string `json:"guid"`
	// Outcome is "done" or "failed".
	Outcome string `json:"outcome"`
	// Attempt is the one that the backend was asked about. It is needed for
	// "failed" where more than one attempt was UNKNOWN.
	Attempt *int `json:"attempt,omitempty"`
	// Status, and optionally the rest, make the answer that "done" replays.
	Status      int    `json:"status,omitempty"`
	Code        string `json:"code,omitempty"`
	ContentType string `json:"contentType,omitempty"`
	Content
}

func parseFindings(findings []Finding) ([]relay.Settlement, []error) {
	parsed, faults := make([]relay.Settlement, len(findings)), make([]error, len(findings))
	seen := map[relay.GUID]bool{}
	for i, finding := range findings {
		if parsed[i], faults[i] = finding.parse(); faults[i] == nil && seen[parsed[i].GUID] {
			faults[i] = errors.New("the GUID is named twice")
		}
		seen[parsed[i].GUID] = true
	}
	return parsed, faults
}

func (f Finding) parse() (s relay.Settlement, err error) {
	if s.GUID, err = relay.ParseGUID(f.GUID); err != nil {
		return s, err
	}
	s.Attempt, s.Code = f.Attempt, relay.Code(strings.TrimSpace(f.Code))
	body := f.Bytes()
	switch outcome, _ := oneOf("outcome", f.Outcome, relay.Done, relay.Failed); {
	case outcome == "":
		return s, errors.New(`the outcome must be "done" or "failed"`)
	case outcome == relay.Failed && (f.Status != 0 || s.Code != "" || len(body) > 0):
		return s, errors.New(`"failed" means not executed, so it takes no status, code or body; a decline is "done"`)
	case outcome == relay.Failed:
		return s, nil
	case f.Status < 200 || f.Status > 599:
		return s, errors.New(`"done" needs the HTTP status that the caller is to get, from 200 to 599`)
	case relay.IsReserved(s.Code):
		return s, fmt.Errorf("the code %s is the hub's own: give the backend's, or none", s.Code)
	case len(s.Code) > maxCode || !ascii.Printable(string(s.Code)+f.ContentType) || len(f.ContentType) > MaxText:
		return s, fmt.Errorf("the code (up to %d characters) and the content type must be printable ASCII", maxCode)
	}
	s.Answer = &relay.Answer{Status: f.Status, Body: body}
	if len(body) > 0 {
		s.Answer.Header = relay.Header{"Content-Type": {cmp.Or(strings.TrimSpace(f.ContentType), field.FormatOf(body).MediaType("text/plain"))}}
	}
	return s, nil
}

// numericCode also matches what a spreadsheet makes of a code that it takes for a number.
var numericCode = regexp.MustCompile(`^(\d+)([.,]0+)?$`)

// checkZeros refuses a code that seems to have lost its leading zeros. It would be
// stored for good, and 0 in place of 0000 turns an approval into a decline.
func checkZeros(code relay.Code, configured []relay.Code) error {
	given := numericCode.FindStringSubmatch(string(code))
	if given == nil || slices.Contains(configured, code) {
		return nil
	}
	width := 0
	for _, known := range configured {
		if numericCode.MatchString(string(known)) && (width == 0 || len(known) < width) {
			width = len(known)
		}
	}
	digits, fraction := given[1], given[2]
	if width == 0 || len(digits) >= width && fraction == "" {
		return nil
	}
	meant := strings.Repeat("0", max(width-len(digits), 0)) + digits
	return fmt.Errorf("is the code %s meant as %s? The target's codes have at least %d digits, and a spreadsheet drops leading zeros "+
		"unless the cell is written '%[2]s. If %[1]s is right, leave the code out and give the answer's body that holds it", code, meant, width)
}
