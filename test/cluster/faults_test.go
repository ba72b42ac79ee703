package cluster_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func awaitReadiness(t *testing.T, n node, status int) {
	t.Helper()
	probe := n.With("").In(t)
	testenv.Eventually(t, "readiness is "+http.StatusText(status), func() bool { return probe.Get("/readyz").Status == status })
	probe.Get("/healthz").Want(200)
}

func TestADatabaseCrashLosesNoWriteAndNeedsNoRestart(t *testing.T) {
	t.Parallel()
	s, database, bank := newSite(t), testenv.StartPostgres(t, testenv.NoFsync), startBank(t)
	s.DatabaseURL = database.NewDatabase(t)
	s.Configure(`relay: {targets: {bank: {url: %q, timeout: 1m}}}`, bank.url)
	n, done, refused := s.start(), hubtest.NewID(), hubtest.NewID()
	transfer(t, n, done).Want(200)

	// Each writer goes on until the crash refuses it.
	var accepted atomic.Int32
	var ids [4][]string
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		together(len(ids), func(i int) {
			status := 201
			for ; status == 201; accepted.Add(1) {
				ids[i] = append(ids[i], hubtest.NewID())
				status = tryPut(t, n.partner(t, "acme"), partnerV4+ids[i][len(ids[i])-1], "acme", order)
			}
			equal(t, "an upload during the crash", status, 503)
		})
	}()
	testenv.Eventually(t, "uploads are under way", func() bool { return accepted.Load() >= int32(len(ids)) })
	database.Kill()
	<-ended

	wantUnavailable(t, n.partner(t, "acme").Get(partnerV4))
	wantUnavailable(t, n.app(t).Get(internal+ids[0][0]))
	equal(t, "the relay's code", transfer(t, n, refused).Want(503).Header.Get("Waybill-Code"), "E905")
	awaitReadiness(t, n, 503)

	database.Start()
	awaitReadiness(t, n, 200)
	for _, own := range ids {
		n.partner(t, "acme").Upload(own[len(own)-1], order).Want(201)
		for _, id := range own {
			n.wantServed(t, id, order)
			n.wantAnnounced(t, id, notScanned)
		}
	}
	for _, guid := range []string{done, refused} {
		transfer(t, n, guid).Want(200)
		equal(t, "calls of the bank", bank.Calls(guid), 1)
	}
}

// behindProxy puts a proxy before the site's buckets. Meddle may change a
// request, or answer it and return true.
func (s *site) behindProxy(meddle func(http.ResponseWriter, *http.Request) bool) {
	proxy := testenv.Forward(s.t, s.S3Endpoint)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !meddle(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(server.Close)
	s.S3Endpoint = server.URL
}

func TestFaultsOfTheBuckets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var putsToFail atomic.Int32
	s.behindProxy(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPut || putsToFail.Add(-1) < 0 {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusInternalServerError)
		io.WriteString(w, "<Error><Code>InternalError</Code><Message>on purpose</Message></Error>")
		return true
	})
	wire := testenv.StartProxy(t, strings.TrimPrefix(s.S3Endpoint, "http://"))
	s.S3Endpoint = "http://" + wire.Addr
	n := s.start()
	large := "<order>" + strings.Repeat("0123456789", 120_000) + "</order>"

	t.Run("a passing one is retried", func(t *testing.T) {
		for _, body := range []string{order, large} {
			id := hubtest.NewID()
			putsToFail.Store(1)
			equal(t, "the status", tryPut(t, n.partner(t, "acme"), partnerV3+id, "acme", body), 201)
			equal(t, "the payload is intact", n.app(t).Get(internal+id).Want(200).Body == body, true)
			n.wantAnnounced(t, id, notScanned)
		}
	})

	t.Run("a lasting one is logged and leaves nothing", func(t *testing.T) {
		id := hubtest.NewID()
		putsToFail.Store(1000)
		wantUnavailable(t, n.partner(t, "acme").Upload(id, large))
		putsToFail.Store(0)
		n.AwaitLog(t, 1, "InternalError", "on purpose")
		equal(t, "the object", s.inbound.etag(t, id), "")
		n.partner(t, "acme").Get(partnerV4 + id + "/status").Want(404)
		n.partner(t, "acme").Upload(id, large).Want(201)
	})

	t.Run("a dead server is never taken for an absent message", func(t *testing.T) {
		in, first, second, refused := n.upload(t), n.publish(t, "acme"), n.publish(t, "acme"), hubtest.NewID()
		wire.Refuse()
		partner := n.partner(t, "acme")
		calls := []func() int{
			func() int { return try(t, n.app(t), "GET", internal+in, "").Status },
			func() int { return try(t, partner, "GET", partnerV4+first+"/next", "").Status },
			func() int { return tryPut(t, n.app(t), internal+refused, "acme", order) },
			func() int { return tryPut(t, partner, partnerV4+in, "acme", order) },
		}
		together(len(calls), func(i int) { equal(t, "the status", calls[i](), 503) })
		equal(t, "the list", n.list(t, "acme", first), second)
		awaitReadiness(t, n, 503)

		wire.Heal()
		awaitReadiness(t, n, 200)
		n.wantServed(t, in, order)
		n.app(t).Publish("acme", refused, order).Want(201)
		equal(t, "the list", n.list(t, "acme", second), refused)
	})
}

func TestAStoreThatIgnoresCreateOnlyStopsTheStart(t *testing.T) {
	t.Parallel()
	s, minio := newSite(t), testenv.SharedMinIO(t)
	keys := aws.Credentials{AccessKeyID: minio.AccessKey, SecretAccessKey: minio.SecretKey}
	s.behindProxy(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("If-None-Match") != "" && r.URL.Query().Has("uploadId") {
			r.Header.Del("If-None-Match")
			r.Header.Del("Authorization")
			if err := v4.NewSigner().SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", minio.Region, time.Now()); err != nil {
				t.Error(err)
			}
		}
		return false
	})
	result := s.Run("serve", "--listen", "127.0.0.1:0")
	equal(t, "the start failed", result.ExitCode != 0, true)
	contains(t, result.Stderr, "ignores If-None-Match on multipart")
}
