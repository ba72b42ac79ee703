package exchange_test

import (
	"mime"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

const disposition = "Content-Disposition"

type named struct{ MessageID, FileName string }

// nameOf returns the name that a download is to be saved under. Without a name it has no such header.
func nameOf(t *testing.T, download hubtest.Answer) string {
	t.Helper()
	if download.Want(200).Header[disposition] == nil {
		return ""
	}
	kind, parameters, err := mime.ParseMediaType(download.Header.Get(disposition))
	if kind != "attachment" || parameters["filename"] == "" || err != nil {
		t.Errorf("%s is no attachment with a name: %v", download.Header.Get(disposition), err)
	}
	return parameters["filename"]
}

func nameGoesAlong(t *testing.T, h hub) {
	const name, header = "März 1.xml", "attachment; filename*=UTF-8''M%C3%A4rz%201.xml"
	partner, app, before := h.newPartner(), h.app(), h.feedEnd()
	byV4, byV3 := upload(partner, "<order/>", disposition, header), hubtest.NewID()
	uploadV3(partner, byV3, "<order/>", disposition, header).Want(201)
	unnamed, published := publish(app, partner, "<first/>"), publish(app, partner, "<invoice/>", disposition, header)

	for _, download := range []hubtest.Answer{
		app.Get(i3 + "/" + byV4), app.Do("HEAD", i3+"/"+byV3, ""), partner.Get(p4 + "/" + published), partner.Get(p3 + "/" + published),
		partner.Get(p4 + "/" + unnamed + "/next"), partner.Get(p3 + "/" + unnamed + "/next"),
	} {
		same(t, download.Request.URL.Path, []string{nameOf(t, download)}, name)
	}
	same(t, "the receipt", []named{hubtest.JSON[named](partner.Get(p4 + "/" + byV4 + "/status"))}, named{byV4, name})
	same(t, "the list", hubtest.JSON[struct{ Messages []named }](partner.Get(p4)).Messages, named{unnamed, ""}, named{published, name})
	same(t, "the events", hubtest.JSON[struct{ Events []named }](app.Get(feed+"?after="+before)).Events,
		named{byV4, name}, named{byV3, name}, named{unnamed, ""}, named{published, name})
	if list := partner.Get(p3).Want(200); strings.Contains(list.Body, "rz 1.xml") {
		t.Errorf("MES's list has the name: %s", list)
	}
	if shown := h.operator().Get(admin + "/messages/" + byV3).Want(200); !strings.Contains(shown.Body, `"door":"http"`) {
		t.Errorf("the operator is not told the door: %s", shown)
	}
}

func hostileNames(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for sent, want := range map[string]string{
		`attachment; filename="../../etc/passwd"`:                        "passwd",
		`attachment; filename="C:\Users\me\a.csv"`:                       "a.csv",
		`attachment; filename=".."`:                                      "",
		`attachment; filename=CON`:                                       "CON",
		`attachment; filename*=UTF-8''a%0D%0ASet-Cookie%3A%20b%00%1B.js`: "aSet-Cookie: b.js",
		`attachment; filename="<script>\"; filename*=UTF-8''b.exe"`:      `<script>"; filename*=UTF-8''b.exe`,
		"attachment; filename=M\xe4rz.csv":                               "März.csv",
		"attachment; filename=" + strings.Repeat("ä", 5000) + ".csv":     strings.Repeat("ä", 125) + ".csv",
		`;"=`: "",
	} {
		id := upload(partner, "<order/>", disposition, sent)
		same(t, sent[:min(len(sent), 80)], []string{nameOf(t, app.Get(i3+"/"+id)), hubtest.JSON[named](partner.Get(p4 + "/" + id + "/status")).FileName}, want, want)
	}
}

func nameOfAFormsFile(t *testing.T, h hub) {
	const form = "--b\r\nContent-Disposition: form-data; name=file; filename=\"C:\\out\\März.csv\"\r\n\r\na;b\r\n--b--\r\n"
	for header, want := range map[string]string{"": "März.csv", "attachment; filename=own.csv": "own.csv"} {
		id := upload(h.newPartner(), form, "Content-Type", "multipart/form-data; boundary=b", disposition, header)
		same(t, "the name", []string{nameOf(t, h.app().Get(i3+"/"+id))}, want)
	}
}

func repeatKeepsItsName(t *testing.T, h hub) {
	partner := h.newPartner()
	for header, want := range map[string]string{"": "", "attachment; filename=first.xml": "first.xml"} {
		id := upload(partner, "<order/>", disposition, header)
		for _, lost := range []bool{false, true} {
			if lost {
				h.removeObject(id)
			}
			repeat := partner.Upload(id, "<order/>", disposition, "attachment; filename=second.xml").Want(201)
			same(t, "labels that differ", repeat.Header.Values("Waybill-Labels-Differ"))
			same(t, "the name", []string{nameOf(t, h.app().Get(i3+"/"+id))}, want)
		}
	}
}
