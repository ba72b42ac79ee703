package upgrade

import (
	"bytes"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// The first release's stores have no id. A hub must take them for its own, in
// every healthy state, and the way back to the release must work.

var payment = call("payment", "bank/book", jsonType, `{"amount":1}`)

// small is a hub with one transaction and a message in each direction.
type small struct {
	*hub
	inbound, outbound string
}

// smallBy leaves the release's node stopped.
func smallBy(t *testing.T, site *hubtest.Site, release hubtest.Release) *small {
	s := &small{&hub{t: t, backend: newBackend(t)}, hubtest.NewID(), hubtest.NewID()}
	site.Configure("relay: {targets: {bank: {url: %q, timeout: 1m}}}\nauth: {local: {key_file: token.key}}", s.backend.URL)
	s.node = site.As(release).Start()
	s.do(payment).Want(http.StatusOK)
	s.client(acme).Upload(s.inbound, "<order/>").Want(http.StatusCreated)
	s.client(erp).Publish("acme", s.outbound, "<invoice/>").Want(http.StatusCreated)
	s.node.Stop()
	return s
}

// wantRelay expects the node to replay the release's transaction, and to execute a new one.
func (s *small) wantRelay(node *hubtest.Node) {
	s.t.Helper()
	s.node = node
	s.do(payment).Want(http.StatusOK)
	s.do(call(hubtest.NewID(), "bank/book", jsonType, "{}")).Want(http.StatusOK)
	if count := s.backend.counts()["payment"]; count != 1 {
		s.t.Errorf("the payment was executed %d times", count)
	}
}

func (s *small) wantServing(node *hubtest.Node) {
	s.t.Helper()
	s.wantRelay(node)
	id := hubtest.NewID()
	s.client(acme).Upload(id, "<new/>").Want(http.StatusCreated)
	s.do(collect(id)).Want(http.StatusOK)
	s.do(get(operator, "/readyz")).Want(http.StatusOK)
}

func (s *small) wantWhole(node *hubtest.Node) {
	s.t.Helper()
	s.wantServing(node)
	s.do(collect(s.inbound)).Want(http.StatusOK)
	s.do(get(acme, partnerAPI+"/"+s.outbound)).Want(http.StatusOK)
}

// inFolder returns the site with a data folder of another name, as another node has.
func inFolder(site *hubtest.Site, name string) *hubtest.Site {
	other := site.As("")
	other.Data = filepath.Join(site.Dir, name)
	return other
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t *testing.T, databaseURL string, statements ...string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	must(t, err)
	defer conn.Close(t.Context())
	for _, statement := range statements {
		_, err := conn.Exec(t.Context(), statement)
		must(t, err)
	}
}

func TestAMovedFolderWithAnErasedPayloadServes(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		s, moved := smallBy(t, site, release), inFolder(site, "moved")
		must(t, os.Rename(site.Data, moved.Data))
		must(t, filepath.WalkDir(filepath.Join(moved.Data, "payloads"), func(path string, _ fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("<invoice/>")) { // a folder has no content
				return os.Remove(path)
			}
			return err
		}))
		s.wantServing(moved.Start())
		s.do(collect(s.inbound)).Want(http.StatusOK)
		s.do(get(acme, partnerAPI+"/"+s.outbound)).Want(http.StatusNotFound)
	}, hubtest.Embedded)
}

func TestBucketsWhoseObjectsHaveAllExpiredServe(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		s, client := smallBy(t, site, release), testenv.SharedMinIO(t).Client()
		execute(t, site.DatabaseURL,
			`UPDATE inbound_message SET "createdAt" = "createdAt" - interval '15 days 1 hour'`,
			`UPDATE b2bhub_db_table SET "datePublished" = "datePublished" - interval '15 days 1 hour'`,
			`UPDATE waybill_claims SET changed_at = changed_at - interval '15 days 1 hour'`)
		for _, bucket := range []string{site.PartnerBucket, site.InternalBucket} {
			objects, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})
			must(t, err)
			for _, object := range objects.Contents {
				_, err := client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &bucket, Key: object.Key})
				must(t, err)
			}
		}
		s.wantServing(site.Start())
	}, hubtest.Cluster)
}

func TestNewNodesWithEmptyFoldersStartAtOnce(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		s := smallBy(t, site, release)
		var (
			nodes    [2]*hubtest.Node
			starting sync.WaitGroup
		)
		for i, name := range []string{"first", "second"} {
			starting.Go(func() { nodes[i] = inFolder(site, name).Start() })
		}
		if starting.Wait(); t.Failed() {
			return
		}
		s.wantWhole(nodes[0])
		s.wantWhole(nodes[1])
	}, hubtest.Cluster)
}

// A node without storage.s3 comes first, so it must not claim the store's payloads for its own empty folder.
func TestANodeThatOnlyRelaysServes(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		s, relayOnly := smallBy(t, site, release), inFolder(site, "relay-only")
		relayOnly.S3Endpoint, relayOnly.PartnerBucket, relayOnly.InternalBucket = "", "", ""
		node := relayOnly.Start()
		s.wantRelay(node)
		s.wantWhole(site.Start())
		node.Restart()
		s.wantRelay(node)
	}, hubtest.Cluster)
}

// upgrade serves from the release's store, and then stops. If that took a migration, the release must keep out.
func (s *small) upgrade(site, earlier *hubtest.Site) {
	migrated := strings.Contains(succeeded(s.t, site.Run("migrate")), "Applied")
	s.wantWhole(site.Start())
	s.node.Stop()
	if !migrated {
		return
	}
	if result := earlier.Run("serve", "--listen", "127.0.0.1:0"); result.ExitCode != 1 {
		s.t.Errorf("the release on a store that was migrated: %s", result)
	}
}

func TestGoingBackToAReleaseWithItsBackup(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		s, earlier := smallBy(t, site, release), site.As(release)
		succeeded(t, earlier.Run("backup", "before"))
		s.upgrade(site, earlier)

		must(t, os.Rename(site.Data, site.Data+".aside"))
		succeeded(t, earlier.Run("restore", "before", "--reason", "going back"))
		s.node = earlier.Start()
		s.order("/targets/bank/resume", "")
		s.wantWhole(s.node)
		s.node.Stop()
		s.wantWhole(site.Start())
	}, hubtest.Embedded)
}

// The buckets and the data folder keep the id that the restored database never had.
func TestGoingBackToAReleaseWithItsDatabase(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		s, earlier := smallBy(t, site, release), site.As(release)
		parsed, err := url.Parse(site.DatabaseURL)
		must(t, err)
		name, server := strings.TrimPrefix(parsed.Path, "/"), testenv.SharedPostgres(t).URL("postgres")
		execute(t, server, "CREATE DATABASE "+name+"_before TEMPLATE "+name)
		s.upgrade(site, earlier)

		execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)", "ALTER DATABASE "+name+"_before RENAME TO "+name)
		s.wantWhole(earlier.Start())
		s.node.Stop()

		succeeded(t, site.Run("restore", "--in-place", "--reason", "upgrading again"))
		s.node = site.Start()
		s.order("/targets/bank/resume", "")
		s.wantWhole(s.node)
	}, hubtest.Cluster)
}
