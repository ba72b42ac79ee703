package demo

import (
	"fmt"
	"os"
	"strings"

	"github.com/waybill/waybill/client"
)

const invitation = `
Now try it yourself, in another terminal:

  export WAYBILL_URL={url}
  PARTNER={partner}
  APP={app}
  export WAYBILL_TOKEN={operator}

  # Send a transfer as often as you like. It runs once.
  curl -i $WAYBILL_URL/relay/bank/transfers -H "Authorization: Bearer $APP" -H 'Idempotency-Key: my-transfer' -d '{"account":"mine","amount":10}'

  # Upload as the partner, and read the events as the application.
  curl -i -X PUT $WAYBILL_URL/api/partner/v4/messages/{id} -H "Authorization: Bearer $PARTNER" -H 'bp-id: acme' -H 'message-type: Order' -H 'Content-Type: application/xml' -d '<order/>'
  curl $WAYBILL_URL/api/internal/v3/events -H "Authorization: Bearer $APP"

  # Two transfers wait for an operator: one UNKNOWN at a target without a lookup, and one FAILED.
  {waybill} ledger list
  {waybill} ledger reprocess

Or deal with them in the console:

  {url}/console/signin#token={operator}

Press Ctrl-C to stop.
`

// invite prints what a visitor needs in order to use the hub.
func (s *stage) invite() {
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ./cmd/waybill"
	}
	fmt.Fprint(s.Out, strings.NewReplacer(
		"{url}", s.url, "{partner}", s.partner.token, "{app}", s.application.token, "{operator}", s.operator.token,
		"{id}", string(client.NewMessageID()), "{waybill}", program,
	).Replace(invitation))
}
