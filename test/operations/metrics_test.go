package operations_test

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

var (
	alertsFile = filepath.Join(testenv.Root(), "deploy", "alerts.yaml")
	manualFile = filepath.Join(testenv.Root(), "docs", "monitoring.md")
	ownMetric  = regexp.MustCompile(`\b(?:waybill|jeap_mes)_[a-z_]+`)
)

func TestAlertRulesFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	cases := filepath.Join("testdata", "alerts_test.yaml")
	for _, args := range [][]string{{"check", "rules", alertsFile}, {"test", "rules", cases}} {
		if out, err := exec.Command(testenv.Program(t, "promtool"), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, out)
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, alertsFile), -1) {
		for _, file := range []string{cases, manualFile} {
			if !strings.Contains(readFile(t, file), alert[1]) {
				t.Errorf("%s lacks %s", file, alert[1])
			}
		}
	}
}

func TestMetricsTellWhatHappenedWithoutIDs(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		const hookSecret = "secret-in-the-path"
		bank, pki := startBank(t), testenv.Certificates(t)
		node := site.Configure(`
base_path: /hub
sftp: {listen: "127.0.0.1:0"}
operators: {approve: [settle]}
scan: {clamd: {address: %q}}
events: {webhooks: [{url: "http://%s/%s", secret: whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw}]}
relay: {targets: {bank: {url: %q, timeout: 1m}, other: {url: "https://%[2]s", tls: {cert_file: %[5]q, key_file: %[6]q}}}}
encryption: {key_files: [%[7]q]}`,
			testenv.SharedClamd(t).Address, testenv.FreeAddress(t), hookSecret, bank.URL, pki.ClientCertFile, pki.ClientKeyFile, site.NewKeyFile("hub.key")).Start()
		partner, app := node.Partner("acme"), node.App("mobile")
		clean, infected, paid, lost, held := hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID()
		bank.SetBehave(func(guid string, _ int) samplebank.Behaviour { return samplebank.Behaviour{Drop: guid == lost} })

		node.Admin().Do("POST", "/api/admin/v1/accounts/add", `{"kind":"partner","name":"late","expectEvery":"1s"}`, "Content-Type", "application/json").Want(200)
		node.Admin().Do("POST", "/api/admin/v1/credentials/add", `{"kind":"partner","name":"late","apiKey":true,"ttl":"1d"}`, "Content-Type", "application/json").Want(200)
		node.AddSFTPPartner(t, "by-sftp").Connect(t, node.SFTPAddress)
		partner.Upload(clean, "<order/>").Want(201)
		partner.Upload(clean, "<other/>").Want(409)
		partner.Upload(infected, testenv.MalwareMarker).Want(201)
		pay(app, paid).Want(200)
		pay(app, paid).Want(200)
		pay(app, lost).Want(504)
		order(node.Admin(), "/targets/bank/pause")
		pay(app, held).Want(503)
		app.Get("/api/relay/v1/transactions/" + paid).Want(200)
		app.Do("BREW", "/"+clean, "").Want(404)

		var scrape string
		for _, sample := range []string{
			`waybill_messages_held{status="THREATS_FOUND"} 1`,
			`waybill_messages_held{status="SCAN_PENDING"} 0`,
			`waybill_ledger_unfinished{state="UNKNOWN",target="bank"} 1`,
			`waybill_ledger_unfinished{state="FAILED",target="bank"} 1`,
			`waybill_ledger_oldest_seconds{state="RECEIVED",target="bank"} 0`,
			`waybill_messages_stored_total{direction="inbound",door="http"} 2`,
			`waybill_files_waiting 0`,
			`waybill_sftp_request_duration_seconds_count{code="ok",operation="connect"} 1`,
			`waybill_ledger_rows 3`,
			`waybill_target_paused{target="bank"} 1`,
			`waybill_database_up 1`,
			`waybill_partners_overdue 1`,
			`waybill_credentials_expiring 1`,
			`waybill_relay_answers_total{code="0000",target="bank"} 2`,
			`waybill_relay_answers_total{code="E901",target="bank"} 1`,
			`waybill_relay_answers_total{code="E902",target="bank"} 1`,
			`waybill_backend_call_duration_seconds_count{call="send",result="executed",target="bank"} 1`,
			`waybill_backend_call_duration_seconds_count{call="send",result="undecided",target="bank"} 1`,
			`waybill_http_request_duration_seconds_count{method="PUT",route="/api/partner/v4/messages/{messageId}",status="201"} 2`,
			`waybill_http_request_duration_seconds_count{method="other",route="unknown",status="404"} 1`,
			`jeap_mes_duplicated_message_id_received_total{bp_id="acme"} 1`,
			`jeap_mes_malware_scan_result_counter_total{applicationName="waybill",scanResult="THREATS_FOUND"} 1`,
			`jeap_mes_malware_scan_result_counter_total{applicationName="waybill",scanResult="ACCESS_DENIED"} 0`,
			`jeap_mes_malware_scan_duration_timer_seconds_count{applicationName="waybill"} 2`,
			`jeap_mes_malware_scan_enabled{applicationName="waybill"} 1`,
		} {
			testenv.Eventually(t, sample, func() bool {
				if strings.Contains(scrape, "\n"+sample+"\n") {
					return true
				}
				scrape = node.With("").Get("/metrics").Want(200).Body
				return false
			})
		}
		for _, pattern := range []string{
			`waybill_outbox_waiting\{sink="webhook-[0-9a-f]{8}"\} 2\n`, `waybill_outbox_lag_seconds\{.*\} [0-9.]*[1-9]`,
			`waybill_ledger_oldest_seconds\{state="UNKNOWN",.*\} [0-9.]*[1-9]`, `\ngo_goroutines `,
			`waybill_partner_overdue_seconds\{bp_id="late"\} `, `waybill_credential_expiry_timestamp_seconds\{account="late",credential="\w+",kind="partner"\} `,
		} {
			testenv.Eventually(t, pattern, func() bool {
				scrape = node.With("").Get("/metrics").Want(200).Body
				return regexp.MustCompile(pattern).MatchString(scrape)
			})
		}
		for _, private := range []string{clean, infected, paid, lost, held, hookSecret} {
			if strings.Contains(scrape, private) {
				t.Errorf("the metrics show %s", private)
			}
		}
		checkNames(t, scrape)
	})
}

// checkNames holds the alert rules and the manual to the metrics that exist.
func checkNames(t *testing.T, scrape string) {
	t.Helper()
	manual := readFile(t, manualFile)
	for _, name := range ownMetric.FindAllString(readFile(t, alertsFile)+manual, -1) {
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(scrape) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, family := range regexp.MustCompile(`# TYPE (`+ownMetric.String()+`)`).FindAllStringSubmatch(scrape, -1) {
		if !strings.Contains(manual, "`"+family[1]+"`") {
			t.Errorf("the manual lacks %s", family[1])
		}
	}
}

func TestTheOverviewAndTheMetricsAskForARotation(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	node := site.Start()
	node.Partner("acme").Upload(hubtest.NewID(), "<order/>").Want(201)
	older, newer := site.NewKeyFile("older.key"), site.NewKeyFile("newer.key")
	overview := func() string {
		form := url.Values{"token": {node.Admin().Token}}.Encode()
		signedIn := node.With("").Do("POST", "/console/signin", form, "Content-Type", "application/x-www-form-urlencoded").Want(303)
		cookie, _, _ := strings.Cut(signedIn.Header.Get("Set-Cookie"), ";")
		return node.With("").Get("/console/", "Cookie", cookie).Want(200).Body
	}
	for _, step := range []struct{ keys, advice, metric string }{
		{strconv.Quote(older), "may still be in clear", "waybill_encryption_clear_data 1"},
		{strconv.Quote(newer) + ", " + strconv.Quote(older), "needs an earlier key", "waybill_encryption_clear_data 0"},
	} {
		site.Configure("encryption: {key_files: [%s]}", step.keys)
		node.Restart()
		if !strings.Contains(overview(), step.advice) {
			t.Errorf("%q is missing", step.advice)
		}
		testenv.Eventually(t, step.metric, func() bool { return strings.Contains(node.With("").Get("/metrics").Body, step.metric) })
		if rotated := node.Operate("encryption", "rotate"); rotated.ExitCode != 0 || strings.Contains(overview(), "encryption rotate") {
			t.Errorf("the advice outlasts the rotation: %s", rotated)
		}
	}
}
