package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestExchange(t *testing.T) {
	t.Parallel()
	clamd := testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 1 << 20})
	node, bank := withBank(t, `
base_path: /hub
exchange: {max_body: 3MB}
scan: {clamd: {address: "`+clamd.Address+`"}}
relay: {targets: {bank: {url: %q, timeout: 60s}}}
routes: [{message_type: Transfer, partners: [payer], target: bank, path: /transfers}]`)
	site, app := node.Site, node.App("shop")
	acme := func(args ...string) hubtest.Result { return node.RunAs(site.Token("--partner", "acme"), args...) }
	shop := func(args ...string) hubtest.Result { return node.RunAs(app.Token, args...) }

	t.Run("sending a file again makes no second message", func(t *testing.T) {
		site.WriteFile("order.xml", []byte("<order/>"))
		site.WriteFile("copy", []byte("<order/>"))
		id := strings.TrimSpace(ends(t, acme("send", "order.xml", "--type", "Order"), 0))
		equal(t, "the id under another name", ends(t, acme("send", "copy", "--type", "Order", "--wait", "1m"), 0), id+"\n")
		list := parse[admin.MessageList](t, ends(t, node.Operate("messages", "list", "--partner", "acme", "--json"), 0))
		equal(t, "messages", len(list.Messages), 1)
		equal(t, "the media type", list.Messages[0].ContentType, "application/xml")
		equal(t, "the download", ends(t, shop("get", id), 0), "<order/>")
		equal(t, "the event's message", parse[wire.Event](t, ends(t, shop("events", "--json"), 0)).MessageID, wire.MessageID(id))

		site.WriteFile("other.xml", []byte("<other/>"))
		ends(t, acme("send", "other.xml", "--type", "Order", "--id", id), 5, "in use")
	})
	t.Run("a file that is turned down does not hold back the next", func(t *testing.T) {
		site.WriteFile("huge", make([]byte, 4<<20))
		site.WriteFile("small", []byte("small"))
		ids := ends(t, acme("send", "huge", "small", "--type", "Blob"), 5, "huge: ", "HTTP 413", "1 of 2 files")
		equal(t, "ids", len(strings.Fields(ids)), 1)
	})
	t.Run("a threat is never saved", func(t *testing.T) {
		site.WriteFile("bad", []byte(testenv.MalwareMarker))
		id := strings.TrimSpace(ends(t, acme("send", "bad", "--type", "Order", "--wait", "1m"), 5, "threat"))
		kept := site.WriteFile("kept", []byte("older"))
		ends(t, shop("get", id, "-o", "kept", "--wait", "1m"), 5)
		equal(t, "the file", contentOf(t, kept), "older")
		ends(t, node.Operate("messages", "show", id), 0, "THREATS_FOUND", testenv.MalwareName, "message.received")
	})
	t.Run("a failed scan is rescanned and released", func(t *testing.T) {
		large := strings.Repeat("too large to scan ", 100_000)
		site.WriteFile("large.txt", []byte(large))
		id := strings.TrimSpace(ends(t, acme("send", "large.txt", "--type", "Report", "--wait", "1m"), 6, "scan failed"))
		ends(t, shop("get", id), 6)
		ends(t, node.Operate("messages", "list", "--status", "scan_failed"), 0, id)
		ends(t, node.Operate("messages", "rescan", id), 0, "SCAN_FAILED")
		ends(t, node.Operate("messages", "release", strings.ToUpper(id), "--reason", "checked offline"), 0, "NOT_SCANNED")
		ends(t, shop("get", id, "--output", "large.out"), 0, "Saved large.out")
		equal(t, "the download", contentOf(t, filepath.Join(site.Dir, "large.out")), large)
	})
	t.Run("poll collects and confirms", func(t *testing.T) {
		site.WriteFile("invoice.json", []byte(`{"total":1}`))
		id := strings.TrimSpace(ends(t, shop("publish", "invoice.json", "--partner", "acme", "--type", "Invoice", "--topic", "invoices", "--metadata", "für=a=b,c"), 0))
		ends(t, acme("poll", "--json"), 0, id, `"für":"a=b,c"`)
		equal(t, "another topic", ends(t, acme("poll", "--topic", "other"), 0), "")
		ends(t, acme("poll", "--dir", "in/box"), 0, id+".json")
		files, _ := os.ReadDir(filepath.Join(site.Dir, "in/box"))
		equal(t, "files", len(files), 1)
		equal(t, "the file", contentOf(t, filepath.Join(site.Dir, "in/box", id+".json")), `{"total":1}`)
		equal(t, "the next poll", acme("poll", "--dir", "in/box", "--wait", "100ms"), hubtest.Result{})
		ends(t, acme("poll", "--all"), 0, id)
	})
	t.Run("poll follows", func(t *testing.T) {
		follower := launch(t, site.Command(t.Context(), "poll", "--dir", "followed", "--follow", "--url", node.URL, "--token", site.Token("--partner", "acme")))
		for range 2 {
			id := hubtest.NewID()
			app.Publish("acme", id, "<invoice/>").Want(201)
			follower.readUntil(id + ".xml")
		}
		equal(t, "the exit code", follower.interrupt(), 0)
	})
	t.Run("send waits for a route's reply", func(t *testing.T) {
		payer := site.Token("--partner", "payer")
		site.WriteFile("transfer.json", []byte(transfer))
		sent := parse[struct {
			MessageID string
			Receipt   struct {
				Route struct{ ReplyMessageID string }
			}
		}](t, ends(t, node.RunAs(payer, "send", "transfer.json", "--type", "Transfer", "--wait", "1m", "--json"), 0, "the reply is"))
		equal(t, "the reply", ends(t, node.RunAs(payer, "get", sent.Receipt.Route.ReplyMessageID, "--ack"), 0), string(bank.Answer(sent.MessageID)))
		equal(t, "what waits after --ack", ends(t, node.RunAs(payer, "poll"), 0), "")
	})
}
