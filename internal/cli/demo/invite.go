package demo

import (
	"fmt"
	"os"
	"path/filepath"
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

Be a partner that has only a browser, and send {sample path} as a Transfer:

  {url}/portal/signin#key={api key}

Or one that has only SFTP:

  (cd {folder} && sftp -F none -i {key} -o IdentitiesOnly=yes -o UserKnownHostsFile={known hosts} sftp://acme@{sftp})

  put {sample} send/Transfer/
  ls -l receipts
  ls -l receive

The bank's answer appears within seconds. Send the file again, either way: it runs once.

Press Ctrl-C to stop.
`

// invite prints what a visitor needs in order to use the hub.
func (s *stage) invite() {
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ./cmd/waybill"
	}
	// sftp runs in that folder, since ssh reads spaces and percent signs in a path in a way of its own.
	folder := filepath.Join(s.dir, partnerFolder)
	fmt.Fprint(s.Out, strings.NewReplacer(
		"{url}", s.url, "{partner}", s.partner.token, "{app}", s.application.token, "{operator}", s.operator.token,
		"{id}", string(client.NewMessageID()), "{waybill}", program,
		"{api key}", s.apiKey, "{sftp}", s.sftpAddress, "{folder}", shellWord(folder), "{key}", keyFile, "{known hosts}", knownHostsFile,
		"{sample}", sampleFile, "{sample path}", filepath.Join(folder, sampleFile),
	).Replace(invitation))
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
