package move_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/store/postgres/mestest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// wantRefusal fails unless a move is refused with these texts, and changes nothing.
func wantRefusal(t *testing.T, from, to *hubtest.Site, texts ...string) {
	t.Helper()
	before := state(t, from, to)
	wantFailure(t, to.Run("migrate", "--from", from.Data), texts...)
	if after := state(t, from, to); after != before {
		t.Fatalf("the refusal changed\n%s\nto\n%s", before, after)
	}
}

func TestARefusalNamesItsCauseAndChangesNothing(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded).As(latest)
	h := live(t, old)
	empty := changed(t, old, toPostgres, toS3)

	running := old.Start()
	wantFailure(t, empty.Run("migrate", "--from", old.Data), "is running", "stop it")
	running.Stop()
	wantFailure(t, changed(t, old).Run("migrate", "--from", old.Data), "no store to move to")

	backup := filepath.Join(t.TempDir(), "backup")
	old.Run("backup", backup)
	wantFailure(t, empty.Run("migrate", "--from", backup), "is a backup")

	withMES := changed(t, empty, toPostgres)
	mestest.Create(t, withMES.DatabaseURL, "public", mestest.Newest).Publish(mestest.Outbound{ID: hubtest.NewID(), Partner: "acme", Topic: "t", Type: "Order"})
	wantRefusal(t, old, withMES, "not empty", "b2bhub_db_table")

	withObject := changed(t, empty, toS3)
	_, err := testenv.SharedMinIO(t).Client().PutObject(t.Context(),
		&s3.PutObjectInput{Bucket: &withObject.InternalBucket, Key: aws.String("acme/theirs"), Body: strings.NewReader("x")})
	check(t, err)
	wantRefusal(t, old, withObject, "not empty", "acme/theirs")

	other := hubtest.NewSite(t, hubtest.Cluster)
	other.Start().Stop()
	wantRefusal(t, old, changed(t, other, toS3, toNewFolder), "database.url is not empty", "the store")
	wantRefusal(t, old, changed(t, other, toPostgres, toNewFolder), "storage.s3, is not empty", "the store")

	wantRefusal(t, old, changed(t, empty, func(_ *testing.T, s *hubtest.Site) { s.Data = other.Data }), "belongs to the store")

	noBucket := changed(t, empty)
	noBucket.PartnerBucket = "absent"
	wantFailure(t, noBucket.Run("migrate", "--from", old.Data), `"absent" does not exist`)

	payloads := filepath.Join(old.Data, "payloads")
	check(t, os.Rename(payloads, payloads+".unmounted"))
	wantRefusal(t, old, empty, "cannot be moved as it is")
	check(t, os.Rename(payloads+".unmounted", payloads))

	for _, folder := range []string{filepath.Join(t.TempDir(), "absent"), t.TempDir()} {
		wantFailure(t, empty.Run("migrate", "--from", folder), "holds no hub")
		if entries, _ := os.ReadDir(folder); len(entries) > 0 {
			t.Errorf("the refusal left %v", entries)
		}
	}
	h.goesOn(t, old) // even the release can still run it
}

func TestPayloadsThatAreNotAsTheyShouldBe(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	node := old.Start()
	whole, missing, damaged, expired, orphan, unfinished := hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID()
	for _, id := range []string{whole, missing, damaged, expired, orphan, unfinished} {
		node.Partner("acme").Upload(id, order).Want(201)
	}
	node.Stop()
	lost := payloadFile(t, old, missing)
	check(t, os.Remove(lost))
	check(t, os.Remove(payloadFile(t, old, expired)))
	check(t, os.WriteFile(payloadFile(t, old, damaged), []byte("<other/>"), 0o600))
	inSQLite(t, old, fmt.Sprintf(`UPDATE inbound SET stored_at = (unixepoch() - 15.5 * 86400) * 1000000 WHERE id = '%s';
		DELETE FROM inbound WHERE id = '%[2]s'; DELETE FROM claim WHERE id = '%[2]s';
		UPDATE claim SET stored = 0 WHERE id = '%[3]s'`, expired, orphan, unfinished))

	site := changed(t, old, toPostgres, toS3)
	wantRefusal(t, old, site, "missing or damaged (2)", lost+" is missing", damaged, "SHA-256", "--skip-lost")
	if got := *move(t, old, site, "--skip-lost").Payloads; got.Moved != 1 || got.Lost != 2 || got.Expired != 1 || got.Orphans != 2 {
		t.Errorf("it reports %+v", got)
	}
	node = site.Start()
	download := func(id string) hubtest.Answer { return node.App("shop").Get("/api/internal/v3/messages/" + id) }
	download(whole).Want(200)
	for _, id := range []string{missing, damaged, unfinished} {
		if got := download(id); got.Status == 200 {
			t.Error(got)
		}
		node.Partner("acme").Upload(id, order).Want(201)
		if got := download(id).Want(200); got.Body != order {
			t.Error(got)
		}
	}
}

func TestWhatS3CannotHoldIsNamedBeforehand(t *testing.T) {
	t.Parallel()
	old := hubtest.NewSite(t, hubtest.Embedded)
	node := old.Start()
	badKey, badTag, notASCII := hubtest.NewID(), hubtest.NewID(), hubtest.NewID()
	node.App("shop").Publish("a/../b", badKey, invoice).Want(201)
	node.Partner("acme").Upload(badTag, order, "partner-topic", "R&D").Want(201)
	node.Partner("acme").Upload(notASCII, order, "partner-topic", "Zürich").Want(201)
	node.Stop()

	site := changed(t, old, toPostgres, toS3).Configure("exchange: {legacy_tags: true}")
	wantRefusal(t, old, site, "a key in S3 (1)", badKey, "their tags in S3 (2)", badTag, notASCII, "legacy_tags")
	if got := move(t, old, changed(t, old, toPostgres)); got.Database.Messages != 3 {
		t.Errorf("the database alone can move, but the report is %+v", *got.Database)
	}
}

func TestFlagsThatDoNotGoTogether(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	for _, flags := range [][]string{
		{"--from", ""}, {"--undo"}, {"--skip-lost"}, {"--from", "a", "--adopt"}, {"--from", "a", "--undo", "--skip-lost"},
		{"--start-empty"}, {"--start-empty", "--reason", " "}, {"--start-empty", "--reason", "x", "--from", "a"}, {"--reason", "x"},
		{"--start-empty", "--reason", strings.Repeat("x", 2001)},
	} {
		if result := site.Run(append([]string{"migrate"}, flags...)...); result.ExitCode != 2 {
			t.Errorf("%.40q: %s", flags, result)
		}
	}
	if _, err := os.Stat(site.Data); err == nil {
		t.Error("a refused command made the data folder")
	}
}
