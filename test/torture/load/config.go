package load

import (
	"fmt"
	"strings"
	"time"

	"github.com/waybill/waybill/test/torture/bank"
)

// The upgrade suite gives this to every release, so it holds only keys that the first one knows.
const configTemplate = `
scan: {clamd: {address: %[1]q}}
events:
  webhooks: [{name: hook, url: "http://%[2]s/", secret: whsec_dG9ydHVyZS10b3J0dXJlLXRvcnR1cmUtdG9ydHVyZSE=}]
relay:
  targets:
    bank:
      url: http://%[3]s
      timeout: %[4]s
      max_processing: %[5]s
      not_executed: {status: 503, body_contains: %[6]s}
      lookup:
        url: "http://%[3]s/transactions/{guid}"
        absent: {status: 404, body_contains: %[7]s}
        every: 300ms
routes:
  - {message_type: %[8]s, partners: [%[9]s], target: bank, path: /transfers}
`

// Config is the hub's config that the clients expect.
type Config struct {
	// Clamd, Webhook and Bank are "HOST:PORT".
	Clamd, Webhook, Bank   string
	Timeout, MaxProcessing time.Duration
}

// YAML returns the file, with a route for these partners.
func (c Config) YAML(routed []string) []byte {
	return fmt.Appendf(nil, configTemplate, c.Clamd, c.Webhook, c.Bank, c.Timeout, c.MaxProcessing, bank.Refused, bank.Absent,
		RoutedType, strings.Join(routed, ", "))
}
