package exchange_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func brokenOffUpload(t *testing.T, h hub) {
	partner, id := h.newPartner(), hubtest.NewID()
	large := strings.Repeat("x", 2*mib)
	for _, broken := range []struct {
		length int
		sent   string
	}{{100, "<a/>"}, {3 * mib, large}, {chunked, chunk("<a/>")}, {chunked, chunk(large)}, {chunked, "no size\r\n"}} {
		w := beginUpload(t, h.Address, partner, id, broken.length).send(broken.sent)
		h.must(w.CloseWrite())
		refused(t, w.answer(), 400, "did not arrive whole")
	}
	h.wantNoTrace(id)
	partner.Upload(id, "<other/>").Want(201)
}

func alteredObject(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for _, size := range []int{10, 300 * kib} {
		body := strings.Repeat("x", size)
		in, out := upload(partner, body), publish(app, partner, body)
		for _, altered := range []string{body[1:], body + "x", "y" + body[1:]} {
			h.alterObject(in, altered)
			h.alterObject(out, altered)
			for path, c := range map[string]*hubtest.Client{i3 + "/" + in: app, p4 + "/" + out: partner} {
				if a, err := c.Try("GET", path, ""); err == nil {
					refused(t, a, 500, "differs")
				} else if a.Status != 200 || len(a.Body) >= size {
					t.Errorf("%d of %d bytes came before %v", len(a.Body), size, err)
				}
			}
		}
		if receiptOf(partner, in).Collected {
			t.Error("a broken download counts as collected")
		}
		partner.Upload(in, body).Want(201)
		app.Publish(partner.BpID, out, body).Want(201)
		served(t, app.Get(i3+"/"+in), body)
		served(t, partner.Get(p4+"/"+out), body)
	}
}

// objectWithoutARow is the crash between the put and the commit. Row and event
// commit together, so there is no state with one of them alone.
func objectWithoutARow(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for _, retry := range []string{"<first/>", "<corrected/>"} {
		in, out := upload(partner, "<first/>"), publish(app, partner, "<first/>", "partner-topic", retry)
		h.events() // numbers the events, so that nothing touches them afterwards
		h.orphan(in)
		h.orphan(out)
		refused(t, app.Get(i3+"/"+in), 404, "no such message")
		refused(t, partner.Get(p4+"/"+in+"/status"), 404, "no such message")
		refused(t, partner.Get(p3+"/"+out), 404, "no such message")
		same(t, "the list", listed(partner, "partnerTopic="+retry))

		partner.Upload(in, retry).Want(201)
		app.Publish(partner.BpID, out, retry, "partner-topic", retry).Want(201)
		served(t, app.Get(i3+"/"+in), retry)
		served(t, partner.Get(p4+"/"+out), retry)
		same(t, "the list", listed(partner, "partnerTopic="+retry), out)
		same(t, "events", append(h.story(in), h.story(out)...), "received NOT_SCANNED", "sent")
	}
}

func rowWithoutAnObject(t *testing.T, h hub) {
	for name, lose := range map[string]func(id string){
		"expired":                       h.removeObject,
		"crashed before the new put":    func(id string) { h.removeObject(id); h.change(claimRows, id, "UPDATE %s SET stored = false") },
		"crashed before the last write": func(id string) { h.change(claimRows, id, "UPDATE %s SET stored = false") },
	} {
		partner, app := h.newPartner(), h.app()
		in, out := upload(partner, "<a/>"), publish(app, partner, "<a/>")
		lose(in)
		lose(out)
		refused(t, app.Get(i3+"/"+in), 404, "no such message")
		refused(t, partner.Get(p4+"/"+out), 404, "no such message")
		same(t, name+": the list, in which no cursor may pass the message", listed(partner, ""), out)
		refused(t, partner.Upload(in, "<b/>"), 409, "other content")
		refused(t, app.Publish(partner.BpID, out, "<b/>"), 409, "other content")

		partner.Upload(in, "<a/>").Want(201)
		app.Publish(partner.BpID, out, "<a/>").Want(201)
		served(t, app.Get(i3+"/"+in), "<a/>")
		served(t, partner.Get(p4+"/"+out), "<a/>")
		same(t, name+": the list", listed(partner, ""), out)
	}
}

func TestKillAndDrain(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := start(t, site, "")
		partner, app := h.newPartner(), h.app()
		in, out, cut := upload(partner, "<order/>"), publish(app, partner, "<invoice/>"), hubtest.NewID()
		beginUpload(t, h.Address, partner, cut, 3*mib).send(strings.Repeat("x", 2*mib))
		testenv.Eventually(t, "the upload is being spooled", func() bool { return len(h.temporaryFiles()) > 0 })
		h.Restart()

		served(t, app.Get(i3+"/"+in), "<order/>")
		served(t, partner.Get(p4+"/"+out), "<invoice/>")
		same(t, "events", append(h.story(in), h.story(out)...), "received NOT_SCANNED", "sent")
		h.wantNoTrace(cut)
		partner.Upload(cut, "<again/>").Want(201)

		// SIGTERM ends the polls while an upload is still holding up the exit.
		events := h.waiting(app, feed+"?wait=1h&after="+h.feedEnd())
		list, following := h.waiting(partner, p4+"?wait=1h&lastMessageId="+out), h.waiting(partner, p4+"/"+out+"/next?wait=1h")
		slow, admitted := h.hold(partner, len("<slow/>"))
		admitted.Want(100)
		h.Signal(syscall.SIGTERM)
		served(t, events.answer(), `{"events":[]}`)
		served(t, list.answer(), `{"messages":[]}`)
		refused(t, following.answer(), 404, "nothing follows")
		slow.send("<slow/>").answer().Want(201)
		if code := h.Wait(); code != 0 || strings.Contains(h.Log(), "cut off") {
			t.Errorf("the drain ended with the exit code %d", code)
		}
	})
}
