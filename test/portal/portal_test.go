package portal_test

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/chromium"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	basePath = "/message-exchange"
	settings = `
portal: true
base_path: ` + basePath + `
admin_listen: 127.0.0.1:0
auth: {local: {enabled: true, key_file: token.key}}
encryption: {key_files: [%q]}
scan: {clamd: {address: %q}}
relay: {targets: {bank: {url: %q, timeout: 1m}}}
routes: [{name: transfers, message_type: Transfer, partners: ["*"], target: bank, path: /transfers, reply_type: Result, reply_topic: results}]
`
	transfer = `{"account":"a","amount":10}`
)

// stage is two nodes on PostgreSQL, with encryption and a real clamd, behind a front.
type stage struct {
	*front
	node *hubtest.Node
	bank *samplebank.Bank
}

func TestInABrowser(t *testing.T) {
	s, site := &stage{bank: samplebank.New(samplebank.Options{})}, hubtest.NewSite(t, hubtest.Cluster)
	backend := httptest.NewServer(s.bank)
	t.Cleanup(backend.Close)
	site.Configure(settings, site.NewKeyFile("data.key"), testenv.SharedClamd(t).Address, backend.URL)
	s.node = site.Start()
	s.front = startFront(t, s.node, site.Start("--data", site.Data+"-2"))
	firstTab := chromium.Start(t)
	for name, test := range map[string]func(*stage, *clerk){
		"a clerk drops files, sees what became of them, and confirms the answer": (*stage).dayOfAClerk,
		"a broken download goes on, and the page ends with its session":          (*stage).brokenDownload,
		"a keyboard is enough":                                   (*stage).keyboardOnly,
		"the basics need no script":                              (*stage).withoutScripts,
		"a hostile name is text":                                 (*stage).hostileNames,
		"a lost answer does not pay twice":                       (*stage).lostAnswer,
		"a session that ends takes no more files":                (*stage).endedSession,
		"a link does not replace an open mailbox, nor a refusal": (*stage).secondLink,
	} {
		t.Run(name, func(t *testing.T) { test(s, newClerk(t, firstTab)) })
	}
}

func (s *stage) operate(c *clerk, args ...string) string {
	c.t.Helper()
	result := s.node.AtAdmin().Operate(args...)
	if result.ExitCode != 0 {
		c.t.Fatal(result)
	}
	return strings.TrimSpace(result.Stdout)
}

func (s *stage) publish(c *clerk, partner, name, content string) {
	c.t.Helper()
	s.node.App("erp").In(c.t).Publish(partner, hubtest.NewID(), content, "Content-Disposition", "attachment; filename*=UTF-8''"+strings.ReplaceAll(url.QueryEscape(name), "+", "%20")).Want(201)
}

// enter opens a link such as the demo prints, for a partner without an account.
func (s *stage) enter(c *clerk, partner string) {
	c.t.Helper()
	c.do(chromedp.Navigate(s.portal + "/signin#key=" + s.node.Site.Token("--partner", partner)))
	c.sees("body", partner, "Send files", "Files you have sent")
}

func (s *stage) dayOfAClerk(c *clerk) {
	s.operate(c, "partners", "add", "acme", "--types", "Order,Transfer,Price list", "--max-body", "20MB")
	key := s.operate(c, "credentials", "add", "--partner", "acme", "--api-key")
	c.do(chromedp.Navigate(s.portal))
	c.until("the key's field has the focus", func() bool { return c.focused() == "Access key" })
	c.paste(key[:30])
	c.types("\r")
	c.sees("[role=alert]", "This access key is not accepted")
	c.looksRight("signin-refused")
	c.click("Access key")
	c.paste(key)
	c.click("Sign in")
	c.sees("body", "acme", "What kind of file is it?", "Up to 20 MB", "No recent files")

	// The large file is more than the sockets hold, so it stops half-way while the front holds it.
	huge, before := c.file("Scans 2026.zip", ""), s.uploads.Load()
	c.ok(os.Truncate(huge, 20_000_001))
	folder := filepath.Join(c.files, "December")
	c.ok(os.Mkdir(folder, 0o700))
	c.drop(c.file("Orders week 1.csv", strings.Repeat("4711;12;pallet\n", 1_000_000)), c.file("Order 1042.xml", "<order/>"), c.file("Order form.docm", testenv.MalwareMarker), huge, folder)
	c.sees("#queue", "Orders week 1.csv", "Not sent yet", "15 MB", "Scans 2026.zip", "It is too large", "This is a folder")
	c.click("Send 3 files")
	c.until("the kind is asked for", func() bool { return c.focused() == "Order" })
	c.click("Order")
	c.looksRight("send-chosen")
	release := s.holdUploads(c.t)
	c.click("Send 3 files as Order")
	c.until("a part has been sent", func() bool { return regexp.MustCompile(`Sending: [1-9]\d?%`).MatchString(c.text("#queue")) })
	c.sees("#queue", "Order 1042.xml", "Waiting its turn")
	c.looksRight("send-progress")
	release()
	c.sees("#summary", "3 files have arrived")
	c.sees("#sent", "Order form.docm", "Rejected as infected", "Order 1042.xml", "Received", "Orders week 1.csv", "Received")
	if got := s.uploads.Load() - before; got != 3 {
		c.t.Errorf("%d uploads were begun, though two files were refused beforehand", got)
	}
	c.sees("#summary", "2 files need your attention")
	c.click("Dismiss")
	c.click("Dismiss")

	id := ask[string](c, `document.querySelector("#sent li:nth-child(2)").dataset.key`)
	s.node.App("erp").In(c.t).Get("/api/internal/v3/messages/" + id).Want(200)
	s.publish(c, "acme", "Invoice 2026-12.xml", "<invoice/>")
	c.click("Transfer")
	c.pick(c.file("Rent January.json", transfer))
	c.click("Send 1 file")
	c.sees("#sent", "Rent January.json", "Answered", "Order 1042.xml", "Collected")
	c.sees("nav", "Files for you", "2")
	c.looksRight("send-outcomes")

	c.click("Download the answer")
	if answer := c.saved("Result-*.json"); !strings.Contains(answer, "balance") {
		c.t.Errorf("the answer is %q", answer)
	}
	c.click("Files for you")
	c.sees("#files", "Invoice 2026-12.xml", "New", "Downloaded", "This is the answer to Rent January.json")
	c.seesNo("#files li:first-child button")
	c.looksRight("receive")
	c.click("Confirm")
	c.sees("#notice", "You have confirmed that you have Result-")
	c.looksRight("receive-confirmed")

	c.do(chromedp.Navigate(s.portal + "/files/" + hubtest.NewID()))
	c.sees("main", "no longer here")
	c.looksRight("error")
	c.click("Sign out")
	c.sees("main", "You have signed out")
}

func (s *stage) keyboardOnly(c *clerk) {
	s.publish(c, "keys", "first.xml", "<first/>")
	s.publish(c, "keys", "second.xml", "<second/>")
	s.enter(c, "keys")
	c.tabsTo("Transfer")
	c.types(kb.ArrowDown)
	c.tabsTo("Type the name")
	c.types("Order")
	c.tabsTo("Choose files")
	c.pick(c.file("order.xml", "<order/>"))
	c.sees("#news", "1 file ready to send")
	c.looksRight("send-other-kind")
	c.tabsTo("Send 1 file")
	c.types("\r")
	c.sees("#sent", "order.xml", "Order ·")

	c.tabsTo("Files for you")
	c.types("\r")
	c.sees("#files", "first.xml")
	for _, name := range []string{"first.xml", "second.xml"} {
		c.tabsTo("Download: " + name)
		c.types("\r")
		c.saved(name)
		c.sees("#news", name+": Downloaded")
		c.types("\t")
		if got := c.focused(); got != "Confirm that I have it: "+name {
			c.t.Fatalf("the update has moved the focus, so that Tab leads to %q", got)
		}
		c.types(" ")
		c.until("the focus moves on", func() bool { return c.focused() == "Download: second.xml" || c.focused() == "Files for you" })
	}
	c.sees("#files", "No files are waiting")
}

func (s *stage) withoutScripts(c *clerk) {
	s.publish(c, "plain", "invoice.xml", "<invoice/>")
	c.ok(second(chromedp.Call(c.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})))
	c.do(chromedp.Navigate(s.portal + "/"))
	c.click("Access key")
	c.paste(s.node.Site.Token("--partner", "plain"))
	c.click("Sign in")
	c.click("Another kind")
	c.click("Type the name")
	c.paste("Order")
	c.pick(c.file("a.xml", "<a/>"), c.file(`b "2".xml`, "<b/>"))
	c.do(chromedp.Click("#start"))
	c.sees("main", "a.xml", "Arrived", `b "2".xml`, "Arrived", "Files you have sent", "Refresh", "Order ·")
	c.looksRight("send-without-script")

	c.click("Files for you")
	c.click("Confirm")
	c.sees("#notice", "Download the whole file first")
	c.click("Download")
	c.saved("invoice.xml")
	c.until("the download has been noted", func() bool {
		c.do(chromedp.Navigate(s.portal + "/files"))
		return strings.Contains(c.text("#files"), "Downloaded")
	})
	c.click("Confirm")
	c.sees("main", "You have confirmed", "No files are waiting")
}

func (s *stage) hostileNames(c *clerk) {
	const markup = `<img src=x onerror=alert(1)>.html`
	partner, long := "<b>"+strings.Repeat("W", 60), strings.Repeat("W", 251)+".csv"
	s.publish(c, partner, markup, "<script>document.title='run'</script>")
	s.publish(c, partner, long, "x")
	s.enter(c, partner)
	c.click("Another kind")
	c.click("Type the name")
	c.paste("<i>" + strings.Repeat("W", 80))
	c.pick(c.file(markup, "x"), c.file(long, "x"), c.file("invoice\u202efdp.exe", "x"), c.file("חשבונית 12.pdf", "x"), c.file("CON", "x"))
	c.sees("#queue", markup, long, "invoicefdp.exe", "חשבונית 12.pdf", "CON")
	c.looksRight("hostile-chosen")
	c.click("Send 5 files")
	c.sees("#sent", "CON", "<i>WWW", "חשבונית 12.pdf", "invoicefdp.exe", long, markup)
	c.sees("#summary", "5 files have arrived")
	c.do(chromedp.Navigate(s.portal + "/?before=1000000"))
	c.sees("main", "Older files you have sent", long, markup, "Back to the newest")
	c.looksRight("hostile-sent")
	c.click("Files for you")
	c.sees("#files", markup, long)
	c.looksRight("hostile-receive")
	c.click("Download")
	c.saved("*.html")
	c.sees("#files", markup, "Downloaded")
}

func (s *stage) lostAnswer(c *clerk) {
	s.enter(c, "shaky")
	before := s.bank.Total()
	s.loseAnswers.Store(true)
	c.click("Transfer")
	c.pick(c.file("Rent February.json", transfer))
	c.click("Send 1 file")
	c.sees("#queue", "May not have arrived", "counts only once")
	c.sees("#sent", "Rent February.json", "Answered")
	s.loseAnswers.Store(false)
	s.down.Store(true)
	c.sees("#offline", "cannot reach the service")
	c.looksRight("send-connection-lost")
	s.down.Store(false)
	c.until("the page is up to date again", func() bool { return c.text("#offline") == "" })

	c.click("Another kind") // a second try must not follow it
	c.click("Try again")
	c.sees("#queue", "Sent before", "not sent again")
	c.sees("#sent", "was not sent a second time")
	if got := s.bank.Total() - before; got != 1 {
		c.t.Errorf("the bank has executed %d transfers", got)
	}
}

func (s *stage) brokenDownload(c *clerk) {
	content := strings.Repeat("0123456789abcde\n", 40_000)
	s.publish(c, "far", "stock.csv", content)
	s.enter(c, "far")
	c.click("Files for you")
	s.breakDownload.Store(true)
	c.click("Download")
	if c.saved("stock.csv") != content || s.ranges.Load() == 0 {
		c.t.Errorf("the file is not whole, or was not resumed: %d ranges", s.ranges.Load())
	}
	c.sees("#files", "stock.csv", "Downloaded")

	c.ok(second(chromedp.Call(c.tab, network.ClearBrowserCookies, struct{}{})))
	c.sees("main", "Sign in to your mailbox")
}

func (s *stage) endedSession(c *clerk) {
	s.operate(c, "partners", "add", "leaving", "--types", "Claim,Credit note,Invoice,Order,Price list,Return,Stock report")
	s.enter(c, "leaving")
	files := []string{c.file("stopped.xml", "<stopped/>")}
	for i := range 11 {
		files = append(files, c.file(fmt.Sprintf("claim-%02d.csv", i), "x"))
	}
	c.tabsTo("Choose a kind")
	c.types(kb.ArrowDown)
	c.pick(files...)
	c.sees("#start", "Send 12 files as Claim")
	if !ask[bool](c, `document.getElementById("start").getBoundingClientRect().bottom <= innerHeight`) {
		c.t.Error("the button that sends the files is out of sight")
	}
	c.looksRight("send-many")
	release := s.holdUploads(c.t)
	c.click("Send 12 files")
	c.click("Stop")
	c.sees("#queue", "stopped.xml", "May not have arrived", "You have stopped it")
	s.operate(c, "partners", "disable", "leaving")
	release()
	c.sees("main", "Your session has ended", "claim-00.csv", "Not sent", "claim-10.csv", "Not sent")
	c.looksRight("session-ended")
	c.click("Sign in again")
	c.sees("main", "Sign in to your mailbox", "Your session has ended")
	if listed := s.operate(c, "messages", "list", "--partner", "leaving", "--json"); strings.Contains(listed, "leaving") {
		c.t.Errorf("a file has arrived: %s", listed)
	}
}

func (s *stage) secondLink(c *clerk) {
	s.enter(c, "keys")
	c.drop(c.files)
	c.sees("#queue", "Not sent", "This is a folder")
	other := &clerk{t: c.t, tab: chromium.OpenTab(c.t, c.tab)}
	other.do(chromedp.Navigate(s.portal + "/signin#key=" + s.node.Site.Token("--partner", "plain")))
	other.sees("main", "You are signed in already", "keys")
	other.looksRight("signin-again")
	if address := ask[string](other, "location.href"); address != s.portal+"/signin" {
		c.t.Errorf("the address is still %s", address)
	}
	other.click("Sign in")
	other.sees("header", "plain")
	c.toFront()
	// The first tab does not go on under the old name, and keeps what only it knows.
	c.sees("main", "Your session has ended", "Not sent", "This is a folder")
	c.click("Sign in again")
	c.sees("header", "plain")
}
