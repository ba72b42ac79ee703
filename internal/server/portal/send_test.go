package portal_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
)

const retry = `"retry":true`

func TestTheKindIsAskedOnlyIfThereIsAChoice(t *testing.T) {
	h := newHub(t)
	const question = "What kind of file is it?"
	one := h.clerk("one", account.Limits{Types: []string{"Order"}}).home().lacks(question).says("sent as Order")
	one.find(`type="hidden" name="kind" value="(Order)"`)
	h.clerk("two", account.Limits{Types: []string{"Order", "Return"}}).home().says(question, "Order", "Return").lacks("other_kind").lacks(" checked")
	h.clerk("many", account.Limits{Types: strings.Fields("A B C D E F G")}).home().find(`(<select name="kind"[^>]* required)`)
	h.clerk("any", noLimits).home().says(question, "Transfer", "Another kind", "Type the name")
}

func TestAClerkSeesWhatBecameOfEachFile(t *testing.T) {
	h := newHub(t)
	clerk := h.clerk("acme", noLimits)
	for _, file := range [][2]string{{"erased.csv", "e"}, {"collected.csv", "c"}, {"clean.csv", "a,b"}, {"infected.csv", "virus"}} {
		clerk.upload("Order", file[0], file[1]).want(200).says(`"label":"Arrived"`)
	}
	clerk.awaits("/", "infected.csv Rejected as infected", "clean.csv Received Order · 3 bytes", "collected.csv Received", "erased.csv Received").lacks("Test.Virus")
	sent := h.uploads("acme")
	if m := sent[1]; m.Door != exchange.DoorPortal || m.SentBy != "acme" || m.ContentType != "text/csv" || m.Type != "Order" {
		t.Errorf("the message is %+v", m)
	}
	h.ok(h.Exchange.Collected(t.Context(), &sent[2], "erp"))
	must(h.Exchange.Erase(t.Context(), sent[3].Key(), intent))
	clerk.upload("Order", "slow.csv", "endless").want(200)
	clerk.poll().says("slow.csv Being checked for viruses", "collected.csv Collected", "erased.csv Erased")
	h.clerk("globex", noLimits).home().says("kept for 14 days", "would count twice", "No recent files").lacks(".csv")
	clerk.upload("Order", "empty.csv", "").want(200)
	clerk.poll().says("empty.csv", "0 bytes")

	h.awaitLog("msg=request", "route=/portal/upload", "status=200", "who=acme", "messageId="+string(sent[1].ID))
	clerk.get(base + "/metrics").says(`waybill_http_request_duration_seconds_count{method="POST",route="/portal/upload",status="200"}`)
	if strings.Contains(h.log.String(), "clean.csv") {
		t.Errorf("the log has a file's name:\n%s", h.log.String())
	}
}

func TestATransferThatIsSentAgainRunsOnceAndIsAnswered(t *testing.T) {
	h := newHub(t)
	clerk := h.clerk("acme", noLimits)
	clerk.upload("Transfer", "rent.json", transfer).want(200)
	clerk.awaits("/", "rent.json Answered", "Download the answer")
	clerk.upload("Transfer", "rent.json", transfer).want(200).says("Sent before", "not sent again", "Answered", `"new":false`)
	page := clerk.submit("Transfer", "rent.json", transfer).want(200).says("rent.json Sent before", "rent.json Answered", "was not sent a second time")
	h.wantUploads("acme", 1)
	if got := h.bank.Executions(string(h.uploads("acme")[0].ID)); got != 1 {
		t.Errorf("the bank has executed it %d times", got)
	}

	clerk.get("/files").says("Result-", ".json New", "This is the answer to rent.json")
	page.click("Download the answer").has("Content-Disposition", `attachment; filename="Result-`).says("balance")
}

func TestRefusalsAreToldInPlainWords(t *testing.T) {
	h := newHub(t, "exchange: {media_types: [application/xml, text/csv]}")
	clerk := h.clerk("acme", account.Limits{Types: []string{"Order"}, MaxBody: 1000, Rate: account.Rate{Count: 1, Per: time.Hour}})
	clerk.home().says("Up to 1 kB each. The name must end in .xml or .csv.").find(`(data-max-size="1000")`)
	clerk.upload("Invoice", "a.xml", "<a/>").want(403).says("Not sent", "may not send this kind").lacks(retry)
	clerk.upload(" ", "a.xml", "<a/>").want(400).says("Not sent", "Choose what kind")
	clerk.upload("Order", "a.pdf", "%PDF").want(406).says("Not sent", "must end in .xml or .csv").lacks(retry)
	clerk.upload("Order", "a.xml", strings.Repeat("x", 1001)).want(413).says("Not sent", "The most that you can send is 1 kB").lacks(retry)
	clerk.upload("Order", "a.xml", strings.Repeat("x", 4<<20)).want(413)
	clerk.upload("Order", "a.xml", "<a/>", "Portal-File-Name", "%zz").want(400)
	h.wantUploads("acme", 0)
	clerk.upload("Order", "a.xml", strings.Repeat("x", 1000)).want(200)
	for _, refused := range []answer{clerk.upload("Order", "b.xml", "<b/>").says(retry), clerk.submit("Order", "b.xml", "<b/>")} {
		if wait := must(strconv.Atoi(refused.want(429).says("Not sent", "You can send the next in", "minutes").header.Get("Retry-After"))); wait < 60 || wait > 3600 {
			t.Errorf("Retry-After is %d", wait)
		}
	}
	h.wantUploads("acme", 1)
	h.awaitLog("a request was refused", "route=/portal/upload", "status=413", "who=acme")
}

func TestAFullSpoolRefusesAFileUntilItHasRoom(t *testing.T) {
	const size = 2 << 20
	h := newHub(t, "exchange: {max_body: 2MiB, spool_quota: 2MiB}")
	first, second := h.clerk("acme", noLimits), h.clerk("globex", noLimits)
	hog := first.begin("/upload", "x", size, first.uploadHeaders("Order", "a.bin")...)
	second.upload("Order", "b.bin", strings.Repeat("x", size)).want(503).says("Not sent", "no room for it at the moment", retry).has("Retry-After", "1")
	hog.cut()
	second.upload("Order", "b.bin", strings.Repeat("x", size)).want(200)
}

func TestWithoutTheScriptEachFileOfAFormStandsAlone(t *testing.T) {
	h := newHub(t)
	clerk := h.clerk("acme", account.Limits{MaxBody: 100})
	clerk.submit("Order", "a.xml", "<a/>", "large.xml", strings.Repeat("x", 5000), "a.xml.sha256", "0", "b%22.xml", "<b/>").want(413).says(
		"a.xml Arrived", "large.xml Not sent It is too large", "a.xml.sha256 Not sent", "send just the file itself", `b".xml Arrived`, "Files you have sent", `b".xml`, "a.xml")
	clerk.submit("Order").want(400).says("Choose a file")
	clerk.submit("", "c.xml", "<c/>").want(400).says("c.xml Not sent Choose what kind")
	clerk.do("POST", "/", "no form").want(400).says("did not arrive in one piece")
	h.wantUploads("acme", 2)

	var files []string
	for i := range 1001 {
		files = append(files, fmt.Sprint(i, ".xml"), "")
	}
	clerk.submit("", files...).want(413).says("999.xml", "Only 1000 files").lacks("1000.xml")
}

func TestAFaultAfterAFormStillTellsWhichFilesHaveArrived(t *testing.T) {
	h := newHub(t)
	clerk := h.clerk("acme", noLimits)
	h.faulty.Store(true)
	clerk.submit("Transfer", "rent.json", transfer).want(503).says("rent.json Arrived", "cannot be shown").lacks("did not work").lacks("try again")
	h.wantUploads("acme", 1)
}

func TestAnUploadThatIsCutOffIsNoMessage(t *testing.T) {
	h := newHub(t)
	clerk := h.clerk("acme", noLimits)
	clerk.begin("/upload", "half", 8, clerk.uploadHeaders("Order", "a.txt")...).cut().want(400).says("Not sent", "broke off", retry)

	const content = "first line\r\n--second line\r\n"
	contentType, form := clerk.form("Order", "a.txt", content)
	start := strings.Index(form, content)
	for end := start - 4; end < len(form)-len("--\r\n"); end++ {
		clerk.begin("/", form[:end], len(form), "Content-Type", contentType).cut().want(400).says("Not sent")
		clerk.do("POST", "/", form[:end], "Content-Type", contentType).want(400) // as a proxy may pass it on
	}
	h.wantUploads("acme", 0)

	contentType, form = clerk.form("Order", "whole.txt", "whole", "half.txt", "half and more")
	clerk.do("POST", "/", form[:strings.Index(form, "and more")], "Content-Type", contentType).want(400).says("whole.txt Arrived", "half.txt Not sent")
	h.wantUploads("acme", 1)
}

func TestAnUploadEndsWithItsSession(t *testing.T) {
	h := newHub(t)
	key := h.addAccount(auth.Partner, "acme", noLimits)
	byScript, byForm := h.signIn(key, ""), h.clerk("globex", noLimits)
	contentType, form := byForm.form("Order", "a.txt", "half and more")
	scripted := byScript.begin("/upload", "half", 8, byScript.uploadHeaders("Order", "a.txt")...)
	plain := byForm.begin("/", form[:strings.Index(form, "and more")], len(form), "Content-Type", contentType)

	_, _, err := h.Accounts.RemoveCredential(t.Context(), account.IDOf(account.KeyDigest(key)), intent)
	h.ok(err)
	h.disable("globex")
	scripted.answer().want(401)
	plain.answer().leadsToSignIn().says("ended before that was finished")
	h.wantUploads("acme", 0)
	h.wantUploads("globex", 0)
}

func TestListsPage(t *testing.T) {
	h := newHub(t)
	clerk := h.clerk("acme", noLimits)
	for i := range 21 {
		name := fmt.Sprintf("file-%02d", i)
		clerk.upload("Order", name, "x").want(200)
		h.publish("acme", name, "x")
	}
	sent := clerk.home().says("Files for you : 20+", "file-20", "file-01").lacks("file-00").lacks("Back to the")
	sent.click("Older files").says("file-00").lacks("file-01").lacks(`rel="next"`).click("Back to the newest").says("file-20")
	waiting := clerk.get("/files").says("file-00", "file-19").lacks("file-20")
	waiting.click("Newer files").says("20+", "file-20").lacks("file-19").lacks("Newer files").click("Back to the oldest").says("file-00")
	for _, position := range []string{"-1", "x", "99999999999999999999"} {
		clerk.get("/?before=" + position).want(200)
		clerk.get("/files?after=" + position).want(200)
	}
}
