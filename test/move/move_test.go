package move_test

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// triedOnDisk leaves a waybill.db and a folder of payloads with nothing in them.
func triedOnDisk(_ *testing.T, s *hubtest.Site) { s.As(latest).Start().Stop() }

func TestAHubGoesOnInItsNewStores(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// released lets the latest release write the hub, on the embedded stores with these changes.
		released bool
		before   []change
		moves    [][]change
	}{
		"both, from the release":                  {true, nil, [][]change{{toPostgres, toS3}}},
		"both, with a new data folder":            {false, nil, [][]change{{toPostgres, toS3, toNewFolder}}},
		"the database and then the payloads":      {true, nil, [][]change{{toPostgres}, {toS3}}},
		"the payloads and then the database":      {false, nil, [][]change{{toS3}, {toPostgres, toNewFolder}}},
		"the database of a release that had S3":   {true, []change{toS3}, [][]change{{toPostgres}}},
		"the same, after a first try on the disk": {true, []change{triedOnDisk, toS3}, [][]change{{toPostgres}}},
		"the payloads of a release on Postgres":   {true, []change{toPostgres}, [][]change{{toS3}}},
		"the same, after a first try on SQLite":   {true, []change{triedOnDisk, toPostgres}, [][]change{{toS3}}},
		"the same, of this release":               {false, []change{triedOnDisk, toPostgres}, [][]change{{toS3}}},
		"the database, with a new data folder":    {false, nil, [][]change{{toPostgres, toNewFolder}}},
		"the payloads, with a new data folder":    {true, nil, [][]change{{toS3, toNewFolder}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := changed(t, hubtest.NewSite(t, hubtest.Embedded), c.before...)
			writer := site
			if c.released {
				writer = site.As(latest)
			}
			h := live(t, writer)
			for _, changes := range c.moves {
				old := site
				site = changed(t, old, changes...)
				moved := move(t, old, site)
				if rows := moved.Database; rows != nil && (rows.Messages != 3 || rows.Transactions != 3) {
					t.Errorf("it reports %+v", *rows)
				}
				if files := moved.Payloads; files != nil && (files.Moved != 3 || files.Orphans != 0) {
					t.Errorf("it reports %+v", *files)
				}
				wantNoHub(t, old, "moved")
				wantNoHub(t, old.As(latest), "version")
				if again := move(t, old, site); again.Database != nil || again.Payloads != nil {
					t.Errorf("a repeat moved something: %+v", again)
				}
				wantFailure(t, site.Run("migrate", "--from", old.Data, "--undo"), "cannot be undone")
			}
			node := h.goesOn(t, site)
			if trail := node.With(h.admin).Get("/api/admin/v1/audit").Want(200).Body; !strings.Contains(trail, "before the move") || !strings.Contains(trail, `"store.move"`) {
				t.Errorf("the audit trail is %s", trail)
			}
		})
	}
}

func TestWhatIsLeftBehindCanBeDeletedAndCannotBeMovedTwice(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	h := live(t, old)
	site := changed(t, old, toPostgres, toS3)
	deletable := move(t, old, site).Deletable
	wantFailure(t, changed(t, old, toPostgres, toS3).Run("migrate", "--from", old.Data), "had been moved")
	if len(deletable) != 2 {
		t.Fatalf("it offers %v for deletion, want the database and the payloads", deletable)
	}
	for _, path := range deletable {
		check(t, os.RemoveAll(path))
	}
	wantNoHub(t, old, "waybill.db")
	h.goesOn(t, site)
}

func TestObjectsAreAsAnUploadWouldHaveWrittenThem(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	moved, uploaded := hubtest.NewID(), hubtest.NewID()
	// Above 16 MiB, an object is written in parts and its ETag is no longer its MD5.
	body := strings.Repeat("0123456789abcdef", 1<<20+1)
	upload := func(node *hubtest.Node, id string) {
		node.Partner("acme").Upload(id, body, "Content-Type", "text/plain; charset=utf-8", "partner-topic", "spare parts").Want(201)
		node.Stop()
	}
	const settings = "exchange: {legacy_tags: true, max_body: 20MiB, media_types: [text/plain]}"
	upload(old.Configure(settings).Start(), moved)
	stopped := time.Now()
	site := changed(t, old, toPostgres, toS3)
	move(t, old, site)
	upload(site.Start(), uploaded)

	client, conn := testenv.SharedMinIO(t).Client(), connect(t, site)
	describe := func(id string) map[string]string {
		head, err := client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &site.PartnerBucket, Key: &id})
		check(t, err)
		var claimed string
		check(t, conn.QueryRow(t.Context(), `SELECT etag FROM waybill_claims WHERE message_id = $1`, id).Scan(&claimed))
		if `"`+claimed+`"` != *head.ETag {
			t.Errorf("the claim has the ETag %s, and its object %s", claimed, *head.ETag)
		}
		tagging, err := client.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &site.PartnerBucket, Key: &id})
		check(t, err)
		facts := map[string]string{"Content-Type": *head.ContentType}
		for _, tag := range tagging.TagSet {
			facts[*tag.Key] = *tag.Value
		}
		return facts
	}
	got, want := describe(moved), describe(uploaded)
	if saved, err := strconv.ParseInt(got["saveTimeInMillis"], 10, 64); err != nil || saved > stopped.UnixMilli() {
		t.Errorf("saveTimeInMillis is %d, which is not the upload's time (%v)", saved, err)
	}
	got["saveTimeInMillis"] = want["saveTimeInMillis"]
	if !maps.Equal(got, want) || got["partnerTopic"] != "spare parts" {
		t.Errorf("the moved object has %v, and the uploaded one %v", got, want)
	}
}
