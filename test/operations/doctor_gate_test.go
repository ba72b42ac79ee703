package operations_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/cli/doctor"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestDoctorKnowsClamdsLimits(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	for name, tt := range map[string]struct {
		limits   testenv.ClamdOptions
		exitCode int
		want     statuses
		says     string
	}{
		"at max_body":     {testenv.ClamdOptions{MaxFileSize: 4 * mib, StreamMaxLength: 4 * mib}, 0, statuses{"scan.clamd": doctor.OK, "exchange.max_body": ""}, "cuts short"},
		"small files":     {testenv.ClamdOptions{MaxFileSize: 3 * mib}, 0, statuses{"exchange.max_body": doctor.Warning}, "scans only 3MiB"},
		"small streams":   {testenv.ClamdOptions{StreamMaxLength: 3 * mib}, 0, statuses{"exchange.max_body": doctor.Warning}, "above clamd's StreamMaxLength"},
		"trimmed members": {testenv.ClamdOptions{MaxFileSize: 4 * mib, MaxScanSize: 16 * mib}, 1, statuses{"scan.clamd": doctor.Failed}, "the same value"},
	} {
		t.Run(name, func(t *testing.T) {
			site := hubtest.NewSite(t, hubtest.Embedded).
				Configure("exchange: {max_body: 4MiB}\nscan: {clamd: {address: %q}}", testenv.StartClamd(t, tt.limits).Address)
			if said := wantDiagnosis(t, site, tt.exitCode, tt.want).Stdout; !strings.Contains(said, tt.says) {
				t.Errorf("%q is missing from %s", tt.says, said)
			}
		})
	}
}

func TestDoctorNamesAStoreThatIgnoresIfNoneMatch(t *testing.T) {
	t.Parallel()
	site, minio := hubtest.NewSite(t, hubtest.Embedded), testenv.SharedMinIO(t)
	site.UseMinIO(minio)
	wantDiagnosis(t, site, 0, statuses{"storage.s3.partner_bucket": doctor.OK, "storage.s3.internal_bucket": doctor.OK})

	forward := testenv.Forward(t, minio.Endpoint)
	// It answers every conditional write to the internal bucket with 200.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == "" || !strings.HasPrefix(r.URL.Path, "/"+site.InternalBucket) {
			forward.ServeHTTP(w, r)
		}
	}))
	defer front.Close()
	site.S3Endpoint = front.URL
	want := statuses{"storage.s3.partner_bucket": doctor.OK, "storage.s3.internal_bucket": doctor.Failed}
	if said := wantDiagnosis(t, site, 1, want).Stdout; !strings.Contains(said, "ignores If-None-Match") {
		t.Errorf("it says %s", said)
	}
	left, err := minio.Client().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &site.PartnerBucket})
	must(t, err)
	if len(left.Contents) > 0 {
		t.Errorf("it left %s behind", *left.Contents[0].Key)
	}
}
