// Package move_test moves hubs to other stores with the built binary.
package move_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"
	_ "modernc.org/sqlite"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// latest is the newest release, whose binary must stay out of a move too.
var latest = hubtest.Releases[len(hubtest.Releases)-1]

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A change makes a site's config name another store.
type change func(*testing.T, *hubtest.Site)

func toPostgres(t *testing.T, s *hubtest.Site) {
	s.DatabaseURL = testenv.SharedPostgres(t).NewDatabase(t)
}
func toS3(t *testing.T, s *hubtest.Site) { s.UseMinIO(testenv.SharedMinIO(t)) }
func toNewFolder(t *testing.T, s *hubtest.Site) {
	s.Data = filepath.Join(t.TempDir(), "new data")
}

// changed returns a site with the settings of another, and the binary under test.
func changed(t *testing.T, old *hubtest.Site, changes ...change) *hubtest.Site {
	t.Helper()
	s := hubtest.NewSite(t, hubtest.Embedded)
	s.Data, s.DatabaseURL, s.Env = old.Data, old.DatabaseURL, append(s.Env, old.Env...)
	s.S3Endpoint, s.PartnerBucket, s.InternalBucket = old.S3Endpoint, old.PartnerBucket, old.InternalBucket
	config, err := os.ReadFile(filepath.Join(old.Dir, "waybill.yaml"))
	check(t, err)
	s.WriteFile("waybill.yaml", config)
	for _, change := range changes {
		change(t, s)
	}
	return s
}

// report is what `waybill migrate --from --json` prints.
type report struct {
	Database  *struct{ Rows, Messages, Transactions, Earlier int }
	Payloads  *struct{ Moved, Earlier, Expired, Lost, Orphans int }
	Deletable []string
}

func decode(t *testing.T, result hubtest.Result) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil || result.ExitCode != 0 {
		t.Fatalf("%v in %s", err, result)
	}
	return r
}

func move(t *testing.T, from, to *hubtest.Site, flags ...string) report {
	t.Helper()
	return decode(t, to.Run(append([]string{"migrate", "--from", from.Data, "--json"}, flags...)...))
}

func wantFailure(t *testing.T, result hubtest.Result, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if result.ExitCode != 1 || !strings.Contains(result.Stderr, text) {
			t.Fatalf("want exit 1 and %q, got %s", text, result)
		}
	}
}

// wantNoHub fails unless a hub refuses to start on the site, with this text.
func wantNoHub(t *testing.T, site *hubtest.Site, text string) {
	t.Helper()
	wantFailure(t, site.Run("serve", "--listen", "127.0.0.1:0"), text)
}

func connect(t *testing.T, site *hubtest.Site) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), site.DatabaseURL)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func inPostgres(t *testing.T, conn *pgx.Conn, statements string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), statements)
	check(t, err)
}

func inSQLite(t *testing.T, site *hubtest.Site, statements string) {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(site.Data, "waybill.db"))
	check(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), statements)
	check(t, err)
}

func objects(t *testing.T, bucket string) (keys []string) {
	t.Helper()
	listed, err := testenv.SharedMinIO(t).Client().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})
	check(t, err)
	for _, object := range listed.Contents {
		keys = append(keys, *object.Key)
	}
	return keys
}

// state describes all that a move could change: the old folder's files, and the
// new stores' tables and objects.
func state(t *testing.T, from, to *hubtest.Site) string {
	t.Helper()
	var text strings.Builder
	check(t, filepath.WalkDir(from.Data, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		fmt.Fprintf(&text, "%s %x\n", path, sha256.Sum256(content))
		return err
	}))
	var tables string
	check(t, connect(t, to).QueryRow(t.Context(), `SELECT coalesce(string_agg(table_name || '.' || column_name, ' ' ORDER BY table_name, column_name), '')
		FROM information_schema.columns WHERE table_schema = current_schema()`).Scan(&tables))
	fmt.Fprintln(&text, tables, objects(t, to.PartnerBucket), objects(t, to.InternalBucket))
	return text.String()
}

// payloadFile returns the path of a message's file.
func payloadFile(t *testing.T, site *hubtest.Site, id string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(site.Data, "payloads", "*", "*", id+".*"))
	if err != nil || len(paths) != 1 {
		t.Fatalf("the files of %s are %v (%v)", id, paths, err)
	}
	return paths[0]
}
