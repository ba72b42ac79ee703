package guardduty

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

const (
	bucket = "partner-in"
	key    = "0f8fad5b-d9cb-469f-a165-70867728950e"
)

func flat(bucket, key, result string) string {
	return fmt.Sprintf(`{"bucketName":%q,"objectKey":%q,"scanResult":%q,"eTag":"\"abc-2\"","objectVersionId":null,"resourceType":"S3_OBJECT"}`,
		bucket, key, result)
}

func native(scanStatus, result, more string) string {
	return fmt.Sprintf(`{"version":"0","detail-type":"GuardDuty Malware Protection Object Scan Result","source":"aws.guardduty",
		"detail":{"schemaVersion":"1.0","scanStatus":%q,"resourceType":"S3_OBJECT",
		"s3ObjectDetails":{"bucketName":%q,"objectKey":%q,"eTag":"abc-2","versionId":null,"s3Throttled":false},
		"scanResultDetails":{"scanResultStatus":%q,%s}}}`, scanStatus, bucket, key, result, more)
}

var goodBodies = []struct {
	body, result string
	status       exchange.ScanStatus
	reason       string
}{
	{flat(bucket, key, "NO_THREATS_FOUND"), "NO_THREATS_FOUND", exchange.NoThreatsFound, ""},
	{"\uFEFF" + flat(bucket, key, "THREATS_FOUND") + "\r\n", "THREATS_FOUND", exchange.ThreatsFound, "found a threat"},
	{flat(bucket, key, "UNSUPPORTED"), "UNSUPPORTED", exchange.ScanFailed, "UNSUPPORTED"},
	{flat(bucket, key, "ACCESS_DENIED"), "ACCESS_DENIED", exchange.ScanFailed, "ACCESS_DENIED"},
	{flat(bucket, key, "NOT_SCANNED"), "NOT_SCANNED", exchange.ScanFailed, "does not know (NOT_SCANNED)"},
	{native("COMPLETED", "PROBABLY_CLEAN", `"threats":null`), "PROBABLY_CLEAN", exchange.ScanFailed, "PROBABLY_CLEAN"},
	{flat(bucket, key, "FAILED"), "FAILED", exchange.ScanFailed, "FAILED"},
	{native("COMPLETED", "NO_THREATS_FOUND", `"threats":null`), "NO_THREATS_FOUND", exchange.NoThreatsFound, ""},
	{native("SKIPPED", "NO_THREATS_FOUND", `"threats":null`), "NO_THREATS_FOUND", exchange.ScanFailed, "SKIPPED"},
	{native("SKIPPED", "UNSUPPORTED", `"statusReasons":["PASSWORD_PROTECTED"]`), "UNSUPPORTED", exchange.ScanFailed, "PASSWORD_PROTECTED"},
	{native("COMPLETED", "THREATS_FOUND", `"threats":[{"name":"A"},{"name":"B\u001b\n"}]`), "THREATS_FOUND", exchange.ThreatsFound, ": A, B??"},
	{native("COMPLETED", "THREATS_FOUND", `"threats":[{"name":"`+strings.Repeat("x", 300)+`"}]`), "THREATS_FOUND", exchange.ThreatsFound, "x..."},
	{native("COMPLETED", "THREATS_FOUND", `"threats":7,"statusReasons":{}`), "THREATS_FOUND", exchange.ThreatsFound, "found a threat"},
}

var badBodies = map[string]DropReason{
	"not JSON": DropMalformed, "null": DropMalformed, "[]": DropMalformed, `{"detail":7}`: DropMalformed,
	flat(bucket, key, ""): DropMalformed,
	strings.Replace(flat(bucket, key, "NO_THREATS_FOUND"), `"\"abc-2\""`, "7", 1): DropMalformed,

	flat("other", key, "NO_THREATS_FOUND"):                 DropWrongBucket,
	flat(bucket, "folder/"+key, "NO_THREATS_FOUND"):        DropBadKey,
	flat(bucket, strings.ToUpper(key), "NO_THREATS_FOUND"): DropBadKey,
	flat(bucket, key[1:], "NO_THREATS_FOUND"):              DropBadKey,
}

func TestFlatAndNativeBodiesBecomeReports(t *testing.T) {
	t.Parallel()
	for _, test := range goodBodies {
		got, err := parse(test.body, bucket)
		if err != nil || got.ID != key || got.ETag != "abc-2" || got.Result != test.result ||
			got.Verdict.Status != test.status || !strings.Contains(got.Verdict.Reason, test.reason) {
			t.Errorf("%s\ngave %+v, %v; want %s with %q", test.body, got, err, test.status, test.reason)
		}
	}
}

func TestHopelessBodiesNameTheirReason(t *testing.T) {
	t.Parallel()
	for body, want := range badBodies {
		_, err := parse(body, bucket)
		if bad, ok := errors.AsType[*badBody](err); !ok || bad.reason != want {
			t.Errorf("%s\ngave %#v, want %s", body, err, want)
		}
	}
}

func samples() []string {
	bodies := slices.Sorted(maps.Keys(badBodies))
	for _, test := range goodBodies {
		bodies = append(bodies, test.body)
	}
	return bodies
}

func FuzzParse(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample)
	}
	f.Fuzz(checkBody)
}

// The same check as FuzzParse, on input that is the same in every run.
func TestSplicedSamples(t *testing.T) {
	t.Parallel()
	for spliced := range testenv.Splices(samples()) {
		checkBody(t, spliced)
	}
}

func checkBody(t *testing.T, body string) {
	report, err := parse(body, bucket)
	if err != nil {
		if dropReason(report, err, false) == "" || len(err.Error()) > 1000 || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Fatalf("error %q is not a short, printable reason to drop", err)
		}
		return
	}
	if id, err := wire.ParseMessageID(string(report.ID)); err != nil || id != report.ID {
		t.Errorf("id %q is not canonical", report.ID)
	}
	if (report.Verdict.Status == exchange.ThreatsFound) != (report.Result == "THREATS_FOUND") ||
		report.Verdict.Status.Deliverable(true) && report.Result != "NO_THREATS_FOUND" {
		t.Errorf("result %q became %s", report.Result, report.Verdict.Status)
	}
	reason := report.Verdict.Reason
	if len(reason) > maxReason || strings.ContainsFunc(reason, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Errorf("reason %q is not short and printable", reason)
	}
}
