package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

const (
	// MaxFindings bounds one settlement.
	MaxFindings = 10_000
	maxCode     = 64
	settleWidth = 16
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

// Settlement asks to settle transactions, all for one reason.
type Settlement struct {
	Findings []Finding `json:"findings"`
	DryRun   bool      `json:"dryRun,omitempty"`
	Why
}

// Settled is the result of one finding.
type Settled struct {
	relay.Change
	// Error says why this finding was refused or could not be applied.
	Error string `json:"error,omitempty"`
}

// SettleReport has one result for each finding, in their order.
type SettleReport struct {
	Results []Settled `json:"results"`
	// Errors counts the results that have one.
	Errors int `json:"errors"`
	// Applied is false if nothing was changed: in a dry run, or because the
	// check of all findings, which comes first, found an error.
	Applied bool `json:"applied"`
}

// Settle checks every finding, and applies them only if all pass. One that
// then fails, by a race or a fault, has its error in the report.
func (s *Service) Settle(ctx context.Context, actor string, settlement Settlement) (SettleReport, error) {
	intent, err := settlement.decision(actor)
	if err != nil {
		return SettleReport{}, err
	}
	if n := len(settlement.Findings); n == 0 || n > MaxFindings {
		return SettleReport{}, invalid("a settlement has 1 to %d findings, not %d", MaxFindings, n)
	}
	parsed, faults := parseFindings(settlement.Findings)
	run := func(dryRun bool) (SettleReport, error) {
		report := SettleReport{Results: make([]Settled, len(parsed)), Applied: !dryRun}
		err := chore.Each(parsed, settleWidth, func(i int, finding relay.Settlement) error {
			result, err := &report.Results[i], faults[i]
			var outage error
			if err == nil {
				result.Change, err = s.Ledger.Settle(ctx, finding, intent, dryRun)
				if _, refused := errors.AsType[*relay.RefusedError](err); dryRun && !refused && !errors.Is(err, relay.ErrNotFound) {
					outage = err // nothing is applied yet, so the whole request can fail
				}
			}
			if err == nil && dryRun && !result.Skipped {
				err = s.questionCode(result.Target, finding.Code)
			}
			if err != nil {
				result.GUID, result.Error = finding.GUID, err.Error()
			}
			return outage
		})
		for _, result := range report.Results {
			if result.Error != "" {
				report.Errors++
			}
		}
		return report, err
	}
	if report, err := run(true); err != nil || report.Errors > 0 || settlement.DryRun {
		return report, err
	}
	return run(false)
}

func (s *Service) questionCode(target relay.TargetName, code relay.Code) error {
	if policy, err := s.Ledger.Policy(target); err == nil { // a target that has left the config names no codes
		return checkZeros(code, policy.Codes)
	}
	return nil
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
	case s.Code.Reserved():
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
