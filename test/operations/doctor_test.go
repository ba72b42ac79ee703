package operations_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/internal/cli/doctor"
	"github.com/waybill/waybill/internal/outbox/kafka/kafkatest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

type statuses map[string]doctor.Status

func wantDiagnosis(t *testing.T, site *hubtest.Site, exitCode int, want statuses, args ...string) hubtest.Result {
	t.Helper()
	result, got := site.Run(append([]string{"doctor", "--json"}, args...)...), statuses{}
	for _, finding := range decode[doctor.Report](t, result).Findings {
		got[finding.Part] = finding.Status
	}
	for part, status := range want {
		if got[part] != status {
			t.Errorf("%s is %q, want %q", part, got[part], status)
		}
	}
	if result.ExitCode != exitCode || t.Failed() {
		t.Fatalf("want exit %d, got %s", exitCode, result)
	}
	return result
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = readFile(t, path)
		}
		return err
	}))
	return files
}

func TestDoctorChangesNothingInTheDataFolder(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	healthy := statuses{"config": doctor.OK, "database": doctor.OK, "auth.local": doctor.OK, "scan": doctor.Warning}
	unchanged := func() {
		t.Helper()
		before := filesIn(t, site.Dir)
		if wantDiagnosis(t, site, 0, healthy); !maps.Equal(before, filesIn(t, site.Dir)) {
			t.Error("the files have changed")
		}
	}
	unchanged()
	node := site.Start()
	if said := succeed(t, site.Run("doctor")).Stdout; !strings.Contains(said, "SQLite, up to date") || !strings.Contains(said, "-> set scan.clamd") {
		t.Errorf("beside a running hub it says:\n%s", said)
	}
	node.Stop()
	unchanged()

	for _, name := range []string{"waybill.db", "token.key"} {
		must(t, os.WriteFile(filepath.Join(site.Data, name), []byte(strings.Repeat("damage", 1000)), 0o600))
	}
	wantDiagnosis(t, site, 1, statuses{"database": doctor.Failed, "auth.local": doctor.Failed})
	if said := wantDiagnosis(t, site.Configure("lisen: x"), 1, statuses{"config": doctor.Failed}).Stdout; !strings.Contains(said, "listen") {
		t.Errorf("it does not name the right key: %s", said)
	}
}

const everyPart = `
tls: {cert_file: %[1]q, key_file: %[2]q}
scan: {clamd: {address: %[3]q}, sqs: {queue_url: %[4]q}}
events:
  kafka: {brokers: [%[5]q], received_topic: %[6]q, schema_registry_url: %[7]q}
  webhooks: [{url: "%[8]s/hush-hush", secret: whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw}]
auth: {issuers: [{issuer: %[9]q, jwks_url: "%[9]s/keys"}]}
tracing: {endpoint: %[8]q}
relay: {targets: {bank: {url: %[8]q, headers: {X-Key: hush-hush}}}}`

func allParts(status doctor.Status) statuses {
	all := statuses{"config": doctor.OK, "relay.targets.bank.lookup": doctor.Warning}
	for part := range strings.FieldsSeq(`database storage.s3 scan.clamd scan.sqs events.kafka events.webhooks[0] auth.issuers[0]
		relay.targets.bank tracing.endpoint`) {
		all[part] = status
	}
	return all
}

func TestDoctorTriesEveryPartOfACluster(t *testing.T) {
	t.Parallel()
	site, bank, pki := hubtest.NewSite(t, hubtest.Cluster), startBank(t), testenv.Certificates(t)
	kafka := kafkatest.Start(t, kafkatest.Options{StandIn: true}).Config
	site.Configure(everyPart, pki.ServerCertFile, pki.ServerKeyFile, testenv.SharedClamd(t).Address, testenv.SharedMoto(t).NewQueue(t),
		kafka.Brokers[0], kafka.ReceivedTopic, kafka.SchemaRegistryURL, bank.URL, authtest.NewIssuer(t).URL)
	site.Env = append(site.Env, "WAYBILL_DATABASE_REPLICA_URL="+site.DatabaseURL)

	want := allParts(doctor.OK)
	// It has no tables yet, and the shared server runs without fsync.
	want["database"], want["database.url"], want["database.replica_url"] = doctor.Warning, doctor.Failed, doctor.OK
	if said := wantDiagnosis(t, site, 1, want).Stdout; !strings.Contains(said, "fsync") || !strings.Contains(said, `"part":"tls"`) {
		t.Errorf("it says %s", said)
	}

	db, err := pgx.Connect(t.Context(), site.DatabaseURL)
	must(t, err)
	defer db.Close(t.Context())
	var tables int
	must(t, db.QueryRow(t.Context(), `SELECT count(*) FROM pg_stat_user_tables`).Scan(&tables))
	_, noRule := testenv.SharedMinIO(t).Client().GetBucketLifecycleConfiguration(t.Context(), &s3.GetBucketLifecycleConfigurationInput{Bucket: &site.PartnerBucket})
	if tables > 0 || noRule == nil || bank.Total() > 0 {
		t.Errorf("it left %d tables, a lifecycle rule (%v) or a transfer", tables, noRule == nil)
	}
	wantFailure(t, site.Run("backup", "monday"), "PostgreSQL's own tools")

	succeed(t, site.Run("migrate"))
	site.Configure("").Env = append(site.Env, "WAYBILL_DATABASE_REPLICA_URL="+testenv.WithAddress(site.DatabaseURL, testenv.FreeAddress(t)))
	wantDiagnosis(t, site, 1, statuses{"database": doctor.OK, "database.replica_url": doctor.Failed, "auth.local": doctor.Warning})
}

func TestDoctorNamesEveryDeadPartAndNoSecret(t *testing.T) {
	t.Parallel()
	site, dead, pki := hubtest.NewSite(t, hubtest.Embedded), testenv.FreeAddress(t), testenv.Certificates(t)
	url := "http://" + dead
	site.Configure(everyPart, pki.ServerCertFile, pki.ClientKeyFile, dead, url+"/1/queue", dead, "topic", url, url, url)
	site.DatabaseURL = "postgres://hub:hush-hush@" + dead + "/hub"
	site.S3Endpoint, site.PartnerBucket, site.InternalBucket = url, "inbound", "outbound"
	site.Env = []string{"AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=hush-hush", "AWS_REGION=us-east-1"}
	want := allParts(doctor.Failed)
	want["tls"] = doctor.Failed
	if result := wantDiagnosis(t, site, 1, want, "--timeout", "1s"); strings.Contains(result.String(), "hush-hush") {
		t.Errorf("it shows a secret: %s", result)
	}
}
