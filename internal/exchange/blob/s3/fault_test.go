package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/test/testenv"
)

func wantNoParts(t *testing.T, s *Store, key blob.Key) {
	t.Helper()
	bucket := s.buckets[key.Bucket]
	out, err := s.client.ListMultipartUploads(t.Context(), &awss3.ListMultipartUploadsInput{Bucket: &bucket, Prefix: &key.Name})
	must(t, err)
	if len(out.Uploads) != 0 {
		t.Errorf("%d multipart uploads are left open", len(out.Uploads))
	}
}

func TestAPassingFaultIsRetried(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s := mustOpen(t, options)
	for name, c := range map[string]struct {
		size    int
		request func(*http.Request) bool
		status  int
		code    string
	}{
		"small, 503":            {4096, isPut, 503, "SlowDown"},
		"small, 500":            {4096, isPut, 500, "InternalError"},
		"small, conflict":       {4096, isPut, 409, "ConditionalRequestConflict"},
		"part, 503":             {blobtest.Large, isPut, 503, "SlowDown"},
		"completion, 500":       {blobtest.Large, isCompletion, 500, "InternalError"},
		"completion, 200 error": {blobtest.Large, isCompletion, 200, "InternalError"},
		"completion, conflict":  {blobtest.Large, isCompletion, 409, "ConditionalRequestConflict"},
	} {
		t.Run(name, func(t *testing.T) {
			seen := proxy.fail(1, c.request, c.status, c.code)
			key, data := blobtest.NewKey(), blobtest.Bytes(1, c.size)
			blobtest.Create(t, s, key, data)
			if seen.Load() < 2 {
				t.Errorf("%d requests, want a retry", seen.Load())
			}
			blobtest.WantObject(t, s, key, data)
			wantNoParts(t, s, key)
		})
	}
}

func TestACreateWhoseAnswerIsLostFindsItsOwnObject(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s := mustOpen(t, options)
	for size, commits := range map[int]func(*http.Request) bool{4096: isPut, blobtest.Large: isCompletion} {
		var lost atomic.Bool
		proxy.set(func(_ http.ResponseWriter, r *http.Request) bool {
			if !commits(r) || lost.Swap(true) {
				return false
			}
			proxy.minio.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})
		key, data := blobtest.NewKey(), blobtest.Bytes(1, size)
		if _, err := s.Create(t.Context(), key, spool.FromBytes(data), blob.Attributes{}); !errors.Is(err, blob.ErrExists) {
			t.Errorf("%d bytes: got %v, want ErrExists", size, err)
		}
		blobtest.WantObject(t, s, key, data)
		wantNoParts(t, s, key)
	}
}

func TestALastingFaultGivesS3sOwnErrorAndLeavesNothing(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s := mustOpen(t, options)
	for _, c := range []struct {
		size, status int
		code         string
	}{{10, 503, "SlowDown"}, {10, 409, "ConditionalRequestConflict"}, {blobtest.Large, 500, "InternalError"}} {
		key, data := blobtest.NewKey(), make([]byte, c.size)
		seen := proxy.fail(100, isPut, c.status, c.code)
		_, err := s.Create(t.Context(), key, spool.FromBytes(data), blob.Attributes{})
		wantError(t, err, c.code)
		if c.size != blobtest.Large && seen.Load() != maxAttempts {
			t.Errorf("%s: %d attempts, want %d", c.code, seen.Load(), maxAttempts)
		}
		blobtest.WantAbsent(t, s, key)
		wantNoParts(t, s, key)
	}
}

func TestACancelledUploadIsAborted(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s, key := mustOpen(t, options), blobtest.NewKey()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	proxy.set(func(_ http.ResponseWriter, r *http.Request) bool {
		if isPut(r) {
			cancel()
		}
		return isPut(r)
	})
	if _, err := s.Create(ctx, key, spool.FromBytes(make([]byte, blobtest.Large)), blob.Attributes{}); !errors.Is(err, context.Canceled) {
		t.Errorf("Create = %v, want context.Canceled", err)
	}
	wantNoParts(t, s, key)
}

func TestARefusalOrAStray404IsNotAnAbsentObject(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s := mustOpen(t, options)
	for status, code := range map[int]string{403: "AccessDenied", 404: ""} {
		proxy.fail(100, isAny, status, code)
		blobtest.WantFault(t, s, blobtest.NewKey())
	}
}

func TestADeadEndpointFailsAndRecovers(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := testenv.StartProxy(t, testenv.SharedMinIO(t).Address)
	options.Endpoint = "http://" + proxy.Addr
	s, key := mustOpen(t, options), blobtest.NewKey()

	proxy.Refuse()
	_, err := s.Create(t.Context(), key, spool.FromBytes([]byte("x")), blob.Attributes{})
	wantError(t, err, "refused")
	wantError(t, s.Check(t.Context()), "reach the S3 bucket")
	blobtest.WantFault(t, s, key)

	proxy.Heal()
	must(t, s.Check(t.Context()))
	blobtest.Create(t, s, key, []byte("x"))
}

// impatient returns a store that skips the checks of Open, so that only the
// requests under test meet its short timeout.
func impatient(t *testing.T, options Options, stall time.Duration) *Store {
	t.Helper()
	s, err := connect(t.Context(), options, stall)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestAStalledEndpointTimesOut(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	proxy := testenv.StartProxy(t, testenv.SharedMinIO(t).Address)
	options.Endpoint = "http://" + proxy.Addr
	s := impatient(t, options, 100*time.Millisecond)
	proxy.Stall()
	for _, size := range []int{10, minPartSize} { // The larger one fills the socket.
		_, err := s.Create(t.Context(), blobtest.NewKey(), spool.FromBytes(make([]byte, size)), blob.Attributes{})
		wantError(t, err, "timeout")
	}
}

func TestADownloadLastsAsLongAsItMoves(t *testing.T) {
	t.Parallel()
	const stall, drops = 2 * time.Second, 30
	options := newBuckets(t)
	startFront(t, &options).set(func(w http.ResponseWriter, r *http.Request) bool {
		for range drops {
			io.WriteString(w, "x")
			w.(http.Flusher).Flush()
			time.Sleep(stall / 25)
		}
		<-r.Context().Done()
		return true
	})
	body, _, err := impatient(t, options, stall).Open(t.Context(), blobtest.NewKey())
	must(t, err)
	defer body.Close()
	got, err := io.ReadAll(body)
	if string(got) != strings.Repeat("x", drops) {
		t.Errorf("read %d bytes before the stall, want %d", len(got), drops)
	}
	wantError(t, err, "timeout")
}

func TestManyWritersKeepTheirConnections(t *testing.T) {
	t.Parallel()
	const writers = 64
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s := impatient(t, options, time.Hour)
	var peers sync.Map
	var connections atomic.Int32
	for range 2 {
		var arrived, group sync.WaitGroup
		arrived.Add(writers)
		proxy.set(func(_ http.ResponseWriter, r *http.Request) bool {
			if _, known := peers.LoadOrStore(r.RemoteAddr, true); !known {
				connections.Add(1)
			}
			arrived.Done()
			arrived.Wait()
			return true
		})
		for range writers {
			group.Go(func() {
				if _, err := s.Create(t.Context(), blobtest.NewKey(), spool.FromBytes(nil), blob.Attributes{}); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	}
	// The transport drops a connection now and then, if its writer reports late.
	if connections.Load() > writers*3/2 {
		t.Errorf("two rounds of %d writers took %d connections", writers, connections.Load())
	}
}
