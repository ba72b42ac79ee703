package testenv_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, func() error { return goleak.Find() })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V comparable](t *testing.T, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func readAll(t *testing.T, r io.ReadCloser) string {
	t.Helper()
	defer r.Close()
	content, err := io.ReadAll(r)
	check(t, err)
	return string(content)
}

// query runs statements and returns the first value that the last one yields.
func query(t *testing.T, url, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	check(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func TestPostgresKeepsCommitsOverKillAndStop(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t)
	url := pg.NewDatabase(t)
	equal(t, query(t, url, "CREATE TABLE kept AS SELECT 7; SHOW fsync"), "on")
	for _, end := range []func(){pg.Kill, pg.Stop} {
		end()
		if _, err := pgx.Connect(t.Context(), url); err == nil {
			t.Fatal("the server still answers")
		}
		pg.Start()
		equal(t, query(t, url, "TABLE kept"), "7")
	}
}

func TestReplicaLagsBehind(t *testing.T) {
	t.Parallel()
	pg := testenv.SharedPostgres(t)
	url := pg.NewDatabase(t)
	query(t, url, "CREATE TABLE kept AS SELECT 1 AS n; SELECT 1")
	busy, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	writer.Go(func() { // as other tests commit on a shared server, while the replica is being made
		defer conn.Close(t.Context())
		for busy.Err() == nil {
			if _, err := conn.Exec(t.Context(), "SELECT pg_logical_emit_message(true, '', '')"); err != nil {
				t.Error(err)
				return
			}
		}
	})
	replica := pg.Replica(t, time.Hour).SameDatabase(url)
	stop()
	position := query(t, url, "UPDATE kept SET n = 2; COMMIT; SELECT pg_current_wal_lsn()")
	testenv.Eventually(t, "the replica has received the update", func() bool {
		return query(t, replica, "SELECT pg_last_wal_receive_lsn() >= '"+position+"'") == "t"
	})
	equal(t, query(t, replica, "TABLE kept"), "1")
}

func TestPgBouncerReachesTheSameDatabase(t *testing.T) {
	t.Parallel()
	pg := testenv.SharedPostgres(t)
	url := pg.NewDatabase(t)
	query(t, url, "CREATE TABLE kept AS SELECT 7; SELECT 1")
	equal(t, query(t, pg.PgBouncer(t).SameDatabase(url), "TABLE kept"), "7")
}

func TestMinIOKeepsObjectsOverKill(t *testing.T) {
	t.Parallel()
	minio := testenv.StartMinIO(t)
	bucket, key := aws.String(minio.NewBucket(t)), aws.String("key")
	_, err := minio.Client().PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader("kept")})
	check(t, err)
	minio.Kill()
	minio.Start()
	object, err := minio.Client().GetObject(t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: key})
	check(t, err)
	equal(t, readAll(t, object.Body), "kept")
}

func TestMotoDeliversAMessage(t *testing.T) {
	t.Parallel()
	moto := testenv.SharedMoto(t)
	queue := aws.String(moto.NewQueue(t))
	_, err := moto.Client().SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: queue, MessageBody: aws.String("hello")})
	check(t, err)
	received, err := moto.Client().ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: queue, WaitTimeSeconds: 20})
	check(t, err)
	equal(t, len(received.Messages), 1)
	equal(t, *received.Messages[0].Body, "hello")
}

func TestClamdVerdicts(t *testing.T) {
	t.Parallel()
	infected := strings.Repeat("a", 3000) + testenv.MalwareMarker + "z"
	for name, c := range map[string]struct {
		options       testenv.ClamdOptions
		content, want string
	}{
		"clean":             {content: "nothing to see", want: "stream: OK"},
		"marker":            {content: infected, want: "stream: " + testenv.MalwareName + " FOUND"},
		"skipped and said":  {testenv.ClamdOptions{MaxFileSize: 1024}, infected, "stream: Heuristics.Limits.Exceeded.MaxFileSize FOUND"},
		"skipped in secret": {testenv.ClamdOptions{MaxFileSize: 1024, NoAlertExceedsMax: true}, infected, "stream: OK"},
		"refused":           {testenv.ClamdOptions{StreamMaxLength: 1024}, infected, "INSTREAM size limit exceeded. ERROR"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clamd := testenv.StartClamd(t, c.options)
			clamd.Kill()
			clamd.Start()
			conn, err := net.Dial("tcp", clamd.Address)
			check(t, err)
			defer conn.Close()
			request := binary.BigEndian.AppendUint32([]byte("nINSTREAM\n"), uint32(len(c.content)))
			_, err = conn.Write(append(request, c.content+"\x00\x00\x00\x00"...))
			check(t, err)
			answer, _ := io.ReadAll(conn) // A refusal may end with a reset.
			verdict, _, _ := strings.Cut(string(answer), "\n")
			equal(t, verdict, c.want)
		})
	}
}

func TestNginxBuffersRequestsUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, strconv.FormatInt(r.ContentLength, 10))
	}))
	defer backend.Close()

	buffering := testenv.StartNginx(t, backend.URL)
	response, err := backend.Client().Post(buffering.URL, "text/plain", io.MultiReader(strings.NewReader("chunked")))
	check(t, err)
	defer response.Body.Close()
	equal(t, readAll(t, response.Body), "7")

	// The body never ends, so only a proxy that streams it reaches the backend.
	arrived := make(chan struct{})
	listening := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { close(arrived) }))
	defer listening.Close()
	streaming := testenv.StartNginx(t, listening.URL, testenv.NoRequestBuffering)
	conn, err := net.Dial("tcp", strings.TrimPrefix(streaming.URL, "http://"))
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: hub\r\nContent-Length: 100\r\n\r\nstart")
	check(t, err)
	select {
	case <-arrived:
	case <-time.After(time.Minute):
		t.Fatal("nginx held the request back")
	}
}
