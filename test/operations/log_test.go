package operations_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// line is one line of a log in JSON, or the part of one that a test looks for.
type line map[string]any

func linesLike(node *hubtest.Node, like line) (found []line) {
	for text := range strings.Lines(node.Log()) {
		var l line
		alike := json.Unmarshal([]byte(text), &l) == nil
		for key, value := range like {
			alike = alike && l[key] != nil && strings.Contains(fmt.Sprint(l[key]), fmt.Sprint(value))
		}
		if alike {
			found = append(found, l)
		}
	}
	return found
}

// logged waits for a line, which may be written after its request was answered.
func logged(t *testing.T, node *hubtest.Node, like line) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprint("the log has ", like), func() bool { return len(linesLike(node, like)) > 0 })
}

func TestTroubleLeavesALineWithWhoAndWhich(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		bank := startBank(t)
		node := site.Configure("log: {format: json}\nrelay: {targets: {bank: {url: %q, timeout: 1m}}}", bank.URL).Start()
		app, partner, operator := node.App("mobile"), node.Partner("acme"), node.Admin()
		paid, lost, message := hubtest.NewID(), hubtest.NewID(), hubtest.NewID()
		bank.SetBehave(func(guid string, _ int) samplebank.Behaviour { return samplebank.Behaviour{Drop: guid == lost} })

		pay(app, paid, "X-Request-Id", "went-well").Want(200)
		pay(app, lost, "X-Request-Id", "chosen-1").Want(504)
		logged(t, node, line{"requestId": "chosen-1", "who": "mobile", "guid": lost, "target": "bank", "state": "UNKNOWN", "code": "E901"})
		pay(node.App("other"), paid).Want(422)
		logged(t, node, line{"who": "other", "guid": paid, "code": "E904"})

		partner.Upload(message, "<order/>").Want(201)
		partner.Upload(message, "<other/>").Want(409)
		logged(t, node, line{"bpId": "acme", "messageId": message, "status": 409, "detail": ""})
		partner.Do(http.MethodPut, "/api/partner/v3/messages/"+hubtest.NewID(), "<secret-tag></b>", "message-type", "T", "Content-Type", "application/xml").Want(400)
		logged(t, node, line{"code": "invalid_xml"})
		partner.Upload(hubtest.NewID(), "--b\r\nContent-Disposition: form-data; filename=a\r\nsecret-row;12000\r\n--b--", "Content-Type", "multipart/form-data; boundary=b").Want(400)
		logged(t, node, line{"detail": "the form cannot be taken"})

		order(operator, "/targets/bank/pause")
		logged(t, node, line{"action": "target.pause", "who": hubtest.Operator, "subject": "bank", "reason": "a test"})
		succeed(t, node.Operate("token", "revoke", "--app", "mobile", "--reason", "leaked\nlevel=ERROR"))
		logged(t, node, line{"action": "token.revoke", "subject": "mobile", "reason": "leaked\nlevel=ERROR"})
		pay(app, paid).Want(401)
		logged(t, node, line{"status": 401, "who": "mobile", "detail": "revoked", "from": "127.0.0.1"})

		signIn, err := http.PostForm(node.URL+"/console/signin", url.Values{"token": {"not-a-token"}})
		must(t, err)
		signIn.Body.Close()
		logged(t, node, line{"route": "/console/", "msg": "refused"})

		for _, private := range []string{app.Token, "not-a-token", "secret-tag", "secret-row", "amount", "went-well"} {
			if strings.Contains(node.Log(), private) {
				t.Errorf("the log shows %s", private)
			}
		}
	})
}

func TestAFloodOfRefusalsIsCountedAndHidesNoOther(t *testing.T) {
	t.Parallel()
	const flood = 600
	node := hubtest.NewSite(t, hubtest.Embedded).Configure("log: {format: json}").Start()
	stranger := node.With("not-a-token")
	stranger.HTTP.Transport = &http.Transport{}
	defer stranger.HTTP.CloseIdleConnections()
	for range flood {
		stranger.Get("/api/admin/v1/overview").Want(401)
	}
	node.Partner("acme").Get("/api/admin/v1/overview").Want(403)
	node.Stop()

	shown, leftOut := len(linesLike(node, line{"status": 401})), 0
	for _, count := range linesLike(node, line{"msg": "left out", "code": "unauthenticated"}) {
		leftOut += int(count["count"].(float64))
	}
	if shown == 0 || leftOut == 0 || shown+leftOut != flood || len(linesLike(node, line{"status": 403})) != 1 {
		t.Errorf("of %d refusals the log shows %d and counts %d", flood, shown, leftOut)
	}
}

func TestLogRequestsGivesALineForEach(t *testing.T) {
	t.Parallel()
	bank := startBank(t)
	node := hubtest.NewSite(t, hubtest.Embedded).Configure("log: {format: json, requests: true}\nrelay: {targets: {bank: {url: %q, timeout: 1m}}}", bank.URL).Start()
	guid, id := hubtest.NewID(), hubtest.NewID()
	for range 3 {
		node.App("mobile").Do(http.MethodPost, "/relay/bank/transfers?iban=CH93", transfer, "Idempotency-Key", guid).Want(200)
	}
	node.Partner("acme").Upload(id, "<order/>").Want(201)
	node.Stop()

	counts := []int{
		len(linesLike(node, line{"msg": "request", "who": "mobile", "guid": guid, "state": "DONE", "code": "0000", "status": 200, "seconds": ""})),
		len(linesLike(node, line{"msg": "request", "bpId": "acme", "messageId": id, "status": 201})),
		strings.Count(node.Log(), "CH93"),
	}
	if !slices.Equal(counts, []int{3, 1, 0}) {
		t.Errorf("the log has %v lines for the payment, the upload and the query", counts)
	}
}

func TestAListWithoutBracketsDrawsAWarning(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(`relay: {targets: {bank: {url: %q}}}
routes:
  - message_type: Order
    partners: acme, globex
    target: bank`, startBank(t).URL)
	for _, output := range []string{site.Start().Log(), site.Run("doctor").Stdout} {
		if !strings.Contains(output, "waybill.yaml:4: routes[0].partners") || !strings.Contains(output, "brackets") {
			t.Errorf("no word of brackets in:\n%s", output)
		}
	}
}
