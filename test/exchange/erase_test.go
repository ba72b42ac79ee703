package exchange_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestWhatOperatorsDoWithMessages(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		// With the gate open, a threat is served until a rescan finds it.
		h := start(t, site, "exchange: {record_retention: 30d}\nscan: {enabled: false, clamd: {address: %q}}", testenv.SharedClamd(t).Address)
		h.play(
			scenario{"a rescan of a span revokes and names its threats", rescannedSpan},
			scenario{"a poller goes on past an erased message", erasedBeforeACursor},
			scenario{"a retry of an erased upload stores nothing", erasedUpload},
		)
		keptRecords(t, h)
	})
}

// operate runs an operator's command that must succeed, and wants these words in its output.
func (h hub) operate(args string, words ...string) string {
	h.t.Helper()
	result := h.Operate(strings.Fields(args)...)
	for _, word := range append(words, "") {
		if result.ExitCode != 0 || !strings.Contains(result.Stdout, word) {
			h.t.Fatalf("waybill %s: want %q, got %s", args, word, result)
		}
	}
	return result.Stdout
}

func rescannedSpan(t *testing.T, h hub) {
	partner := h.newPartner()
	clean, threat := upload(partner, "<order/>"), upload(partner, "<a>"+testenv.MalwareMarker+"</a>")
	h.app().Get(i3 + "/" + threat).Want(200)
	if told := h.operate("messages rescan --since 1h", "1 NO_THREATS_FOUND, 1 THREATS_FOUND", threat, testenv.MalwareName); strings.Contains(told, clean) {
		t.Errorf("the clean one is named: %s", told)
	}
	h.app().Get(i3 + "/" + threat).Want(403)
	for _, mistake := range []string{"", clean + " --since 1h", "--since 0s", "--to 2026-01-01"} {
		if result := h.Operate(strings.Fields("messages rescan " + mistake)...); result.ExitCode != 2 {
			t.Errorf("rescan %s: %s", mistake, result)
		}
	}
}

func erasedBeforeACursor(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	cursor, erased, next := publish(app, partner, "<first/>"), publish(app, partner, "<wrong/>"), publish(app, partner, "<third/>")
	h.operate("messages erase "+erased+" --reason misdirected", "is erased")
	for _, after := range []string{cursor, erased} {
		same(t, "the list", listed(partner, "lastMessageId="+after), next)
		served(t, partner.Get(p4+"/"+after+"/next"), "<third/>", "message-id", next)
	}
	app.Publish(partner.BpID, erased, "<wrong/>").Want(201)
	refused(t, partner.Get(p4+"/"+erased), 410, "erased")
	same(t, "the list after a retry", listed(partner, ""), cursor, next)
	same(t, "the objects", []bool{h.hasObject(erased), h.hasObject(next)}, false, true)
}

func erasedUpload(t *testing.T, h hub) {
	partner := h.newPartner()
	id := upload(partner, "<private/>")
	h.operator().Do("POST", admin+"/messages/"+id+"/erase", `{"reason":"personal data"}`).Want(200)
	partner.Upload(id, "<private/>").Want(201)
	partner.Upload(id, "<other/>").Want(409)
	refused(t, h.app().Get(i3+"/"+id), 410, "erased")
	refused(t, h.operator().Get(admin+"/messages/"+id+"/body"), 410, "erased")
	same(t, "the object", []bool{h.hasObject(id)}, false)
	h.operate("messages show "+id, "Erased because: personal data")
}

func keptRecords(t *testing.T, h hub) {
	partner, app := h.Partner("acme"), h.App("erp")
	name := []string{"Content-Disposition", "attachment; filename*=UTF-8''%C3%9Cbersicht.xml"}
	in, out := upload(partner, "<in/>", name...), publish(app, partner, "<out/>", name...)
	digest := strings.Trim(app.Get(i3+"/"+in).Want(200).Header.Get("ETag"), `"`)
	h.operate("messages erase " + out + " --reason misdirected")
	h.Stop()
	for _, id := range []string{in, out} {
		h.age(id, 17*day, inboundRows, outboundRows)
	}
	if !h.embedded() {
		h.removeObject(in) // in place of the lifecycle rule
	}
	h.Start()
	h.awaitHousekeeping(1)

	app.Get(i3 + "/" + in).Want(404)
	h.operate("messages show "+in, "Kept record, inbound", "Übersicht.xml", digest, "Door:           http", "Collected by:   erp")
	h.operate("messages show "+out, "Kept record, outbound", "Sent by:        erp", "Erased because: misdirected")
	h.operate("search übersicht", in, out)
	records := func() []string {
		return idsIn(h.operator().Get(admin + "/messages?records=true&door=http&fileName=%C3%BCBERSICHT.XML"))
	}
	same(t, "the records", records(), in)

	// The id is free, and a config without the key keeps what there is.
	partner.Upload(in, "<anew/>").Want(201)
	unrecorded := publish(app, partner, "<out/>")
	h.age(unrecorded, 15*day-time.Hour, outboundRows)
	h.restartWith("")
	h.awaitHousekeeping(2)
	h.operator().Get(admin + "/messages/" + unrecorded).Want(404)
	h.operate("messages show "+in, "\nInbound\n", "Kept record, inbound")

	h.restartWith("exchange: {record_retention: 1ms}")
	testenv.Eventually(t, "the record is purged", func() bool { return len(records()) == 0 })
}
