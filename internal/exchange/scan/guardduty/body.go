package guardduty

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

const maxReason = 200

// badBody is a message that can never be applied.
type badBody struct {
	reason DropReason
	detail string
}

func (b *badBody) Error() string { return b.detail }

// object names what was scanned, in either kind of body.
type object struct {
	Bucket string `json:"bucketName"`
	Key    string `json:"objectKey"`
	ETag   string `json:"eTag"`
}

// finding is what a body says, whatever its shape.
type finding struct {
	object
	Result string `json:"scanResult"`

	// scanStatus and notes come only with the native event.
	scanStatus string
	notes      []string
}

// parse reads MES's flat body or GuardDuty's own event. Its errors are *badBody.
func parse(body, bucket string) (exchange.Report, error) {
	found, err := decode(plaintext.Decode([]byte(body)))
	if err != nil {
		return exchange.Report{}, &badBody{DropMalformed, "the body is not a scan result in JSON"}
	}
	if found.Bucket == "" || found.Key == "" || found.Result == "" {
		return exchange.Report{}, &badBody{DropMalformed, "the body lacks the bucket, the key or the result"}
	}
	if found.Bucket != bucket {
		return exchange.Report{}, &badBody{DropWrongBucket, fmt.Sprintf("bucket %.80q is not the partner bucket", found.Bucket)}
	}
	// Another spelling of the id is another object, whose verdict says nothing of the message.
	id, err := wire.ParseMessageID(found.Key)
	if err != nil || string(id) != found.Key {
		return exchange.Report{}, &badBody{DropBadKey, fmt.Sprintf("key %.80q is not a message id", found.Key)}
	}
	return exchange.Report{ID: id, ETag: blob.ETag(strings.Trim(found.ETag, `"`)), Verdict: found.verdict(), Result: found.Result}, nil
}

func decode(body []byte) (finding, error) {
	var flat struct {
		finding
		Detail json.RawMessage `json:"detail"`
	}
	if err := json.Unmarshal(body, &flat); err != nil || flat.Result != "" {
		return flat.finding, err
	}
	if flat.Detail == nil {
		return finding{}, nil
	}

	var detail struct {
		ScanStatus string `json:"scanStatus"`
		Object     object `json:"s3ObjectDetails"`
		Result     struct {
			Status  string          `json:"scanResultStatus"`
			Threats json.RawMessage `json:"threats"`
			Reasons json.RawMessage `json:"statusReasons"`
		} `json:"scanResultDetails"`
	}
	if err := json.Unmarshal(flat.Detail, &detail); err != nil {
		return finding{}, err
	}
	found := finding{object: detail.Object, Result: detail.Result.Status, scanStatus: detail.ScanStatus}
	// These only explain the result, so an unexpected shape must not cost the verdict.
	var threats []struct {
		Name string `json:"name"`
	}
	_ = json.Unmarshal(detail.Result.Threats, &threats)
	_ = json.Unmarshal(detail.Result.Reasons, &found.notes)
	for _, threat := range threats {
		found.notes = append(found.notes, threat.Name)
	}
	return found, nil
}

func (f finding) verdict() exchange.Verdict {
	status, reason := exchange.ScanFailed, ""
	switch f.Result {
	case "NO_THREATS_FOUND":
		if f.scanStatus == "" || f.scanStatus == "COMPLETED" {
			return exchange.Verdict{Status: exchange.NoThreatsFound}
		}
		reason = "GuardDuty did not complete the scan (" + f.scanStatus + ")"
	case "THREATS_FOUND":
		status, reason = exchange.ThreatsFound, "GuardDuty found a threat"
	case "UNSUPPORTED":
		reason = "GuardDuty cannot scan this file (UNSUPPORTED)"
	case "ACCESS_DENIED":
		reason = "GuardDuty may not read the object (ACCESS_DENIED)"
	case "FAILED":
		reason = "GuardDuty's scan failed (FAILED)"
	default:
		reason = fmt.Sprintf("GuardDuty gave a result that the hub does not know (%.80s)", f.Result)
	}
	if notes := strings.Trim(strings.Join(f.notes, ", "), ", "); notes != "" {
		reason += ": " + notes
	}
	return exchange.Verdict{Status: status, Reason: printable(reason)}
}

// printable keeps a reason short, and harmless in a terminal.
func printable(text string) string {
	text = ascii.Mask(text)
	if len(text) > maxReason {
		return text[:maxReason-3] + "..."
	}
	return text
}
