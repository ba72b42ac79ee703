package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestFromAPartnerToAnApplication(t *testing.T) {
	t.Parallel()
	node, _ := start(t, patient)
	partner, app := connect(t, node.Partner("acme"), client.Options{}), connect(t, node.App("erp"), client.Options{})
	content := strings.Repeat("<order/>", 200_000) // large enough to wait for 100 Continue
	upload := client.Upload{Partner: "acme", Type: "Order", ContentType: "text/plain", Body: bytes.NewBufferString(content)}
	stored, err := partner.Send(t.Context(), upload)
	must(t, err)

	upload.Body, upload.Reference = strings.NewReader(content), "another"
	again, err := partner.Send(t.Context(), upload)
	if err != nil || stored.Repeat != nil || again.ID != stored.ID || again.Repeat == nil || !slices.Equal(again.Repeat.LabelsDiffer, []string{"partner-external-reference"}) {
		t.Errorf("%+v and then %+v: %v", stored, again, err)
	}
	upload.ID, upload.Body = stored.ID, strings.NewReader("other content")
	if _, err := partner.Send(t.Context(), upload); as[*client.ResponseError](t, err).Code != wire.ProblemConflict {
		t.Errorf("other content under the id: %v", err)
	}

	events, err := app.Events(t.Context(), client.EventQuery{Wait: time.Minute})
	if err != nil || len(events) != 1 || events[0].MessageID != stored.ID || events[0].Type != wire.EventMessageReceived {
		t.Fatalf("%+v: %v", events, err)
	}
	if later, err := app.Events(t.Context(), client.EventQuery{After: events[0].Cursor}); err != nil || len(later) > 0 {
		t.Errorf("after the cursor: %+v, %v", later, err)
	}
	receipt, err := partner.Receipt(t.Context(), "acme", stored.ID)
	if err != nil || receipt.SHA256 != stored.SHA256 || receipt.Size != stored.Size {
		t.Errorf("%+v for %+v: %v", receipt, stored, err)
	}
	path := filepath.Join(t.TempDir(), "order")
	_, err = app.DownloadFile(t.Context(), client.Download{ID: stored.ID, SHA256: receipt.SHA256}, path)
	if got, _ := os.ReadFile(path); err != nil || string(got) != content {
		t.Errorf("downloaded %d bytes: %v", len(got), err)
	}
	if _, err := app.Download(t.Context(), client.Download{ID: stored.ID, SHA256: strings.Repeat("0", 64)}, io.Discard); !errors.Is(err, client.ErrDigestMismatch) {
		t.Errorf("with another digest: %v", err)
	}
}

func invoice(content string) client.Upload {
	return client.Upload{
		Partner: "acme", Type: "Invoice", ContentType: "application/xml", Topic: "invoices", Group: "2027", PartnerTopic: "billing", Reference: "4711",
		Metadata: map[string]string{"order": "é1"}, Body: strings.NewReader(content),
	}
}

func TestFromAnApplicationToAPartner(t *testing.T) {
	t.Parallel()
	node, _ := start(t, patient)
	partner, app := connect(t, node.Partner("acme"), client.Options{}), connect(t, node.App("erp"), client.Options{})
	first, err := app.Publish(t.Context(), invoice("<first/>"))
	must(t, err)
	named := invoice("<second/>")
	named.FileName = "out/Rechnung März.xml"
	second, err := app.Publish(t.Context(), named)
	must(t, err)

	var content strings.Builder
	message, found, err := partner.Next(t.Context(), client.NextQuery{Partner: "acme", After: first.ID, Topic: "invoices"}, &content)
	want := client.Message{
		ID: second.ID, ContentType: "application/xml", Size: 9, SHA256: second.SHA256, FileName: "Rechnung März.xml",
		PartnerTopic: "billing", Reference: "4711", Metadata: map[string]string{"order": "é1"},
	}
	if err != nil || !found || content.String() != "<second/>" || !reflect.DeepEqual(message, want) {
		t.Errorf("the next is %+v, %q: %v", message, &content, err)
	}
	if _, found, err := partner.Next(t.Context(), client.NextQuery{Partner: "acme", After: second.ID}, io.Discard); found || err != nil {
		t.Errorf("after the last, found is %t: %v", found, err)
	}

	must(t, partner.Confirm(t.Context(), "acme", first.ID))
	for query, want := range map[client.ListQuery][]wire.MessageID{
		{Partner: "acme"}: {second.ID},
		{Partner: "acme", IncludeConfirmed: true, Group: "2027"}:   {first.ID, second.ID},
		{Partner: "acme", IncludeConfirmed: true, After: first.ID}: {second.ID},
		{Partner: "acme", Reference: "another"}:                    nil,
	} {
		page, err := partner.List(t.Context(), query)
		if err != nil || !slices.EqualFunc(page, want, func(m wire.ListedMessage, id wire.MessageID) bool { return m.MessageID == id }) {
			t.Errorf("%+v lists %+v: %v", query, page, err)
		}
	}
}

// sameJSON fails unless a T holds all of the hub's answer, and writes it as the hub did.
func sameJSON[T any](t *testing.T, answer hubtest.Answer) {
	t.Helper()
	var again strings.Builder
	encoder := json.NewEncoder(&again)
	encoder.SetEscapeHTML(false)
	must(t, encoder.Encode(hubtest.JSON[T](answer)))
	if got := strings.TrimSpace(again.String()); got != answer.Body {
		t.Errorf("the hub wrote\n%s\nand the type writes\n%s", answer.Body, got)
	}
}

func TestTheWireTypesHaveTheHubsJSON(t *testing.T) {
	t.Parallel()
	node, bank := start(t, patient)
	partner, app, id := node.Partner("acme"), node.App("erp"), hubtest.NewID()
	_, err := connect(t, app, client.Options{}).Publish(t.Context(), invoice("<invoice/>"))
	must(t, err)
	partner.Upload(id, `{"account":"acme","amount":1}`, "message-type", "Transfer", "Content-Type", "application/json").Want(http.StatusCreated)
	app.Get("/api/internal/v3/messages/" + id).Want(http.StatusOK)
	receipt := "/api/partner/v4/messages/" + id + "/status"
	testenv.Eventually(t, "the reply is there", func() bool { return strings.Contains(partner.Get(receipt).Body, "replyMessageId") })

	sameJSON[wire.Receipt](t, partner.Get(receipt).Want(http.StatusOK))
	sameJSON[struct {
		Messages []wire.ListedMessage `json:"messages"`
	}](t, partner.Get("/api/partner/v4/messages").Want(http.StatusOK))
	sameJSON[struct {
		Events []wire.Event `json:"events"`
	}](t, app.Get("/api/internal/v3/events").Want(http.StatusOK))

	app.Do("POST", "/relay/bank/transfers", "{}", wire.HeaderGUID, "declined").Want(http.StatusBadRequest)
	bank.SetBehave(always(samplebank.Behaviour{Drop: true}))
	sameJSON[struct {
		wire.Problem
		Error json.RawMessage `json:"error"` // repeats the problem for other people's clients
	}](t, app.Do("POST", "/relay/bank/transfers", "{}", wire.HeaderGUID, "dropped").Want(http.StatusGatewayTimeout))
	for _, guid := range []string{"declined", "dropped"} {
		sameJSON[wire.Transaction](t, app.Get("/api/relay/v1/transactions/"+guid).Want(http.StatusOK))
	}
}
