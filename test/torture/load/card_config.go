package load

import (
	"encoding/base64"
	"fmt"
	"strings"
	"text/template"
	"time"

	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

// cardConfig is configTemplate with what the first release lacks.
var cardConfig = template.Must(template.New("").Parse(`
{{.Flaw}}
scan: {clamd: {address: "{{.Clamd}}"}}
events:
  webhooks:
    - {name: hook, url: "http://{{.Webhook}}/", secret: "{{.HookSecret}}"}
    - {name: ends, url: "http://{{.Webhook}}{{.EndsPath}}", secret: "{{.HookSecret}}", types: [` + check.TransactionDone + `]}
relay:
  targets:
    bank:
      url: http://{{.Bank}}
      timeout: {{.Timeout}}
      max_processing: {{.MaxProcessing}}
      not_executed: {status: 503, body_contains: ` + bank.Refused + `}
      lookup:
        url: "http://{{.Bank}}/transactions/{guid}"
        absent: {status: 404, body_contains: ` + bank.Absent + `}
        every: 300ms
    card:
      url: [{{range .Addresses}}"http://{{.}}/card", {{end}}]
      timeout: {{.CardTimeout}}
      max_processing: {{.Card.MaxProcessing}}
      headers: {` + bank.ConfigHeader + `: "{{.Name}}"}
      sign: {secret: "{{.Secret}}", text: "{body}", header: ` + bank.SignatureHeader + `}
      not_executed: {status: 503, body_contains: ` + bank.Refused + `}
      pending: {status: 202}
      expire_failed: 1s
      lookup:
        url: "http://{{index .Addresses 0}}/transactions/{guid}"
        pending_url: "http://{{index .Addresses 0}}/card/open/{guid}"
        found: {status: 200, body_contains: ` + bank.Decided + `}
        pending: {status: 200, body_contains: ` + bank.Open + `}
        absent: {status: 404, body_contains: ` + bank.Absent + `}
        every: 300ms
      reversal:
        url: "http://{{index .Addresses 0}}/card/reversals/{guid}"
        confirmed: {status: 200, body_contains: ` + bank.Reversed + `}
        {{if not .Card.OnCommand}}after: 500ms{{end}}
routes:
  - {message_type: ` + RoutedType + `, partners: [{{.Routed}}], target: bank, path: /transfers, trust_close: {{.Card.TrustClose}}}
`))

// endsPath begins the path of the webhook that asks for the events of transactions.
const endsPath = "/ends"

// flaws make a config one that a reload must refuse whole. The first is one with which a node could start.
var flaws = []string{"base_path: /elsewhere", "relai: {}", "log: {level: [", "shutdown: {drain: soon}"}

// Card is what [Options.Card] needs beside a [Config].
type Card struct {
	// OtherAddress leads to the bank too.
	OtherAddress  string
	MaxProcessing time.Duration
	// OnCommand leaves every reversal to an operator.
	OnCommand bool
	// TrustClose has the route take a file from SFTP without a proof that it is whole.
	TrustClose bool
}

// leastTimeout is the shortest that a revision gives a target.
func leastTimeout(timeout time.Duration) time.Duration { return timeout * 8 / 10 }

// Describe tells the checker what the config promises.
func (c Card) Describe(run *check.Run, timeout time.Duration) {
	run.ResolveWait, run.Expiring, run.AnnouncesEnds = leastTimeout(timeout)+c.MaxProcessing, cardTarget, true
}

// YAML returns one revision of a node's file. Each has its own secret for the card desk.
// The timeouts, the addresses and the sinks change at different paces, so a reload also meets parts that stay.
func (c Card) YAML(base Config, routed []string, r check.Revision, unfit bool) []byte {
	timeouts := []time.Duration{base.Timeout, leastTimeout(base.Timeout)}
	addresses := [][]string{{base.Bank}, {base.Bank, c.OtherAddress}, {c.OtherAddress, base.Bank}, {c.OtherAddress}}
	values := struct {
		Config
		Card                                             Card
		CardTimeout                                      time.Duration
		Addresses                                        []string
		Flaw, Name, Secret, HookSecret, EndsPath, Routed string
	}{
		Config: base, Card: c, CardTimeout: timeouts[r.Number%2], Addresses: addresses[r.Number/2%len(addresses)],
		Name: bank.ConfigName(r), Secret: bank.Secret(r), EndsPath: fmt.Sprint(endsPath, r.Number/3), Routed: strings.Join(routed, ", "),
		HookSecret: "whsec_" + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "torture-torture-torture-%08d", r.Number/5)),
	}
	values.Timeout = timeouts[r.Number/4%2]
	if unfit {
		values.Flaw = flaws[r.Number%len(flaws)]
	}
	var file strings.Builder
	if err := cardConfig.Execute(&file, values); err != nil {
		panic(err) // the template and its values are fixed
	}
	return []byte(file.String())
}
