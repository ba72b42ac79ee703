package exchange_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// These helpers reach behind the API, to lay out what a crash or time would leave.

// table names one kind of row on both stacks.
type table struct{ sqlite, postgres columns }

type columns struct{ table, id, time string }

var (
	inboundRows  = table{columns{"inbound", "id", "stored_at"}, columns{"inbound_message", `"messageId"`, `"createdAt"`}}
	outboundRows = table{columns{"outbound", "id", "stored_at"}, columns{"b2bhub_db_table", `"messageId"`, `"datePublished"`}}
	claimRows    = table{columns{"claim", "id", "written_at"}, columns{"waybill_claims", "message_id", "changed_at"}}
	eventRows    = table{columns{"event", "message_id", "at"}, columns{"waybill_events", "message_id", "created_at"}}
)

func (h hub) embedded() bool { return h.Site.Stack == hubtest.Embedded }

func (h hub) columnsOf(of table) columns {
	if h.embedded() {
		return of.sqlite
	}
	return of.postgres
}

func (h hub) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// change runs a statement on a message's rows. %s is their table.
func (h hub) change(of table, id, statement string) {
	h.t.Helper()
	db, c := h.Site.Database(), h.columnsOf(of)
	defer db.Close()
	_, err := db.Exec(fmt.Sprintf(statement+" WHERE %s = $1", c.table, c.id), id)
	h.must(err)
}

func (h hub) rows(of table, id string) (n int) {
	h.t.Helper()
	db, c := h.Site.Database(), h.columnsOf(of)
	defer db.Close()
	h.must(db.QueryRow(fmt.Sprintf("SELECT count(*) FROM %s WHERE %s = $1", c.table, c.id), id).Scan(&n))
	return n
}

// age makes a message older. S3's objects cannot be aged: a bucket expires them itself.
func (h hub) age(id string, by time.Duration, tables ...table) {
	h.t.Helper()
	amount := fmt.Sprintf("interval '%d microseconds'", by.Microseconds())
	if h.embedded() {
		amount = fmt.Sprint(by.Microseconds())
	}
	for _, of := range append(tables, claimRows) {
		column := h.columnsOf(of).time
		h.change(of, id, "UPDATE %s SET "+column+" = "+column+" - "+amount)
	}
	if file := h.file(id); file != "" {
		h.must(os.Chtimes(file, time.Time{}, time.Now().Add(-by)))
	}
}

// orphan leaves only a message's object, as a crash before the commit does.
func (h hub) orphan(id string) {
	h.t.Helper()
	for _, of := range []table{inboundRows, outboundRows, claimRows, eventRows} {
		h.change(of, id, "DELETE FROM %s")
	}
}

// file returns the path of a message's object on disk, or "".
func (h hub) file(id string) string {
	files, err := filepath.Glob(filepath.Join(h.Site.Data, "payloads", "*", "*", id+".*"))
	if h.must(err); len(files) == 0 {
		return ""
	}
	return files[0]
}

// object finds a message's object in the buckets. The key is nil without one.
func (h hub) object(id string) (client *s3.Client, bucket, key *string) {
	h.t.Helper()
	client = testenv.SharedMinIO(h.t).Client()
	for _, name := range []string{h.Site.PartnerBucket, h.Site.InternalBucket} {
		list, err := client.ListObjectsV2(h.t.Context(), &s3.ListObjectsV2Input{Bucket: &name})
		h.must(err)
		for _, object := range list.Contents {
			if strings.HasSuffix(*object.Key, id) {
				return client, &name, object.Key
			}
		}
	}
	return client, nil, nil
}

func (h hub) hasObject(id string) bool {
	if h.embedded() {
		return h.file(id) != ""
	}
	_, _, key := h.object(id)
	return key != nil
}

func (h hub) removeObject(id string) {
	h.t.Helper()
	if h.embedded() {
		h.must(os.Remove(h.file(id)))
		return
	}
	client, bucket, key := h.object(id)
	_, err := client.DeleteObject(h.t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: key})
	h.must(err)
}

func (h hub) alterObject(id, content string) {
	h.t.Helper()
	if h.embedded() {
		file := h.file(id)
		before, err := os.Stat(file)
		h.must(err)
		h.must(os.WriteFile(file, []byte(content), 0o600))
		h.must(os.Chtimes(file, time.Time{}, before.ModTime())) // a failing disk leaves no trace
		return
	}
	client, bucket, key := h.object(id)
	_, err := client.PutObject(h.t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader(content)})
	h.must(err)
}

// temporaryFiles lists the files of uploads in progress.
func (h hub) temporaryFiles() []string {
	spooled, err := filepath.Glob(filepath.Join(h.Site.Data, "spool", "*.body"))
	h.must(err)
	unfinished, err := filepath.Glob(filepath.Join(h.Site.Data, "payloads", "tmp", "*"))
	h.must(err)
	return append(spooled, unfinished...)
}

// wantNoTrace checks that nothing was written under an id.
func (h hub) wantNoTrace(id string) {
	h.t.Helper()
	for _, of := range []table{inboundRows, outboundRows, claimRows, eventRows} {
		if h.rows(of, id) > 0 {
			h.t.Errorf("%s has a row for the refused message", h.columnsOf(of).table)
		}
	}
	if h.hasObject(id) {
		h.t.Error("the refused message has an object")
	}
	testenv.Eventually(h.t, "no temporary file is left", func() bool { return len(h.temporaryFiles()) == 0 })
}
