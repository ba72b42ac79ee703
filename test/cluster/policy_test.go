package cluster_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/testenv"
)

func TestGuardDutysOddVerdictsShowOnTheMessage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	scanner := s.newGuardDuty()
	n := s.start()
	shown := func(id string) string { return n.admin(t).Get("/api/admin/v1/messages/" + id).Want(200).Body }

	unknown, void := n.upload(t), n.upload(t)
	scanner.send(t, flat(s.PartnerBucket, void, "0123abcd", clean))
	scanner.judge(t, unknown, "PROBABLY_CLEAN")
	n.wantAnnounced(t, unknown, failed)
	contains(t, shown(unknown), "PROBABLY_CLEAN")
	equal(t, "the status after a void verdict", n.status(t, void), pending)
	contains(t, shown(void), `"kind":"void"`, "0123abcd", s.inbound.etag(t, void))
	n.AwaitLog(t, 1, "a verdict is void", void)
}

// denyUnlessClean puts GuardDuty's tag-based policy before the partner bucket: an
// object can be read only once its key is in the returned set.
func (s *site) denyUnlessClean() (tagged *sync.Map) {
	tagged = new(sync.Map)
	minio := testenv.Forward(s.t, s.S3Endpoint)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, inBucket := strings.CutPrefix(r.URL.Path, "/"+s.PartnerBucket+"/")
		reads := r.Method == http.MethodHead || r.Method == http.MethodGet && !r.URL.Query().Has("tagging")
		if _, isClean := tagged.Load(key); inBucket && key != "" && reads && !isClean {
			w.WriteHeader(http.StatusForbidden)
			io.WriteString(w, "<Error><Code>AccessDenied</Code><Message>explicit deny in a resource-based policy</Message></Error>")
			return
		}
		minio.ServeHTTP(w, r)
	}))
	s.t.Cleanup(front.Close)
	s.S3Endpoint = front.URL
	return tagged
}

func TestGuardDutysTagBasedPolicyLosesNoVerdict(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	scanner, tagged := s.newGuardDuty(), s.denyUnlessClean()
	testenv.SharedMoto(t).Redrive(t, scanner.queueURL, "3")
	n := s.start()

	good, unsupported, bad := n.upload(t), n.upload(t), n.upload(t)
	n.partner(t, "acme").Upload(good, order).Want(201)
	tagged.Store(good, true)
	scanner.report(t, good, clean)
	scanner.report(t, unsupported, "UNSUPPORTED")
	scanner.judge(t, bad, infected)
	n.wantServed(t, good, order)
	n.wantAnnounced(t, unsupported, failed)
	n.wantAnnounced(t, bad, infected)

	n.AwaitLog(t, 1, "may not read a new object", s.PartnerBucket)
	n.AwaitLog(t, 1, "gives up early", "maxReceiveCount is 3")
	contains(t, s.Run("doctor").Stdout, "tag-based bucket policy", "maxReceiveCount is 3")
}
