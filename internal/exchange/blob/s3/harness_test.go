package s3

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// The SDK must find no account, and no server but the tests' own.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	testenv.Main(m, func() error { return goleak.Find() })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// newBuckets returns the options for two empty buckets.
func newBuckets(t *testing.T) Options {
	t.Helper()
	minio := testenv.SharedMinIO(t)
	return Options{
		Endpoint: minio.Endpoint, AccessKey: minio.AccessKey, SecretKey: minio.SecretKey,
		PartnerBucket: minio.NewBucket(t), InternalBucket: minio.NewBucket(t), ExpiryDays: 15,
	}
}

func mustOpen(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), options)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func wantEmpty(t *testing.T, bucket string) {
	t.Helper()
	client := testenv.SharedMinIO(t).Client()
	objects, err := client.ListObjectsV2(t.Context(), &awss3.ListObjectsV2Input{Bucket: &bucket})
	must(t, err)
	if len(objects.Contents) != 0 {
		t.Errorf("the bucket holds %d objects, such as %s", len(objects.Contents), *objects.Contents[0].Key)
	}
}

// meddler may change a request, or answer it in MinIO's place and return true.
type meddler func(http.ResponseWriter, *http.Request) bool

// front is an HTTP proxy before MinIO.
type front struct {
	meddle atomic.Pointer[meddler]
	minio  http.Handler
}

func startFront(t *testing.T, options *Options) *front {
	t.Helper()
	proxy := testenv.Forward(t, options.Endpoint)
	f := &front{minio: proxy}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle := f.meddle.Load(); meddle == nil || !(*meddle)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	options.Endpoint = server.URL
	return f
}

func (f *front) set(m meddler) { f.meddle.Store(&m) }

// fail answers the first requests that match with an S3 error, and returns the
// count of all that match.
func (f *front) fail(times int32, matches func(*http.Request) bool, status int, code string) *atomic.Int32 {
	seen := new(atomic.Int32)
	f.set(func(w http.ResponseWriter, r *http.Request) bool {
		if !matches(r) || seen.Add(1) > times {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>on purpose</Message></Error>", code)
		return true
	})
	return seen
}

func isAny(*http.Request) bool   { return true }
func isPut(r *http.Request) bool { return r.Method == http.MethodPut }
func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}
