package exchange_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestNamesAndRanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stack hubtest.Stack
		own   []scenario
	}{
		"embedded":  {hubtest.Embedded, []scenario{{"damage before a range", damageBeforeARange}}},
		"encrypted": {hubtest.Embedded, []scenario{{"damage within a range", damageWithinAnEncryptedRange}}},
		"cluster":   {hubtest.Cluster, []scenario{{"damage before a range", damageBeforeARange}, {"no digest", rangeWithoutADigest}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, config := hubtest.NewSite(t, c.stack), ""
			if name == "encrypted" {
				config = fmt.Sprintf("base_path: /hub\nencryption: {key_files: [%q]}", site.NewKeyFile("hub.key"))
			}
			h := start(t, site, "%s", config)
			h.play(c.own...)
			h.play(
				scenario{"a name goes with its message", nameGoesAlong},
				scenario{"hostile names", hostileNames},
				scenario{"a form's file", nameOfAFormsFile},
				scenario{"a repeat keeps its name", repeatKeepsItsName},
				scenario{"ranges", rangesOfEveryDownload},
				scenario{"the last byte collects", lastByteCollects},
				scenario{"a range of the next message", rangeOfNext},
				scenario{"an empty message", rangeOfNothing},
				scenario{"curl", curlSavesAndResumes},
				scenario{"get after a broken connection", getGoesOnByItself},
				scenario{"get after a kill", getGoesOnWhenRunAgain},
				scenario{"withdrawn", func(t *testing.T, h hub) { withdrawnMessages(t, h, config) }},
			)
		})
	}
}

// noise returns bytes in which no part is like another.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return string(data)
}

func etagOf(body string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(body))) }

// servedPart checks that an answer has the bytes of body from first to last.
func servedPart(t *testing.T, a hubtest.Answer, body string, first, last int) {
	t.Helper()
	want := fmt.Sprintf("bytes %d-%d/%d", first, last, len(body))
	if a.Status != 206 || a.Header.Get("Content-Range") != want || a.Body != body[first:last+1] {
		t.Errorf("%s: want 206 with %s, got %d with %d bytes and %v", a.Request.URL.Path, want, a.Status, len(a.Body), a.Header)
	}
}

func rangesOfEveryDownload(t *testing.T, h hub) {
	const size = 600 * kib
	partner, app, body := h.newPartner(), h.app(), noise(size)
	etag, published := etagOf(body), publish(app, partner, body)
	for path, reader := range map[string]*hubtest.Client{i3 + "/" + upload(partner, body): app, p4 + "/" + published: partner, p3 + "/" + published: partner} {
		served(t, reader.Get(path), body, "ETag", etag, "Accept-Ranges", "bytes", "Content-Range", "")
		served(t, reader.Do("HEAD", path, "", "Range", "bytes=1-"), "", "ETag", etag, "Content-Length", fmt.Sprint(size), "Content-Disposition", "")

		servedPart(t, reader.Get(path, "Range", "bytes=0-0"), body, 0, 0)
		servedPart(t, reader.Get(path, "Range", "bytes=300000-500000"), body, 300000, 500000)
		servedPart(t, reader.Get(path, "Range", "bytes=300000-", "If-Range", etag), body, 300000, size-1)
		servedPart(t, reader.Get(path, "Range", "bytes=-1"), body, size-1, size-1)

		for _, headers := range [][]string{
			{"Range", "bytes=1-", "If-Range", etagOf("other")}, {"Range", "bytes=0-1,5-6"}, {"If-None-Match", etag}, {"If-None-Match", "*"}, {"If-Match", `"other"`},
		} {
			served(t, reader.Get(path, headers...), body)
		}
		beyond := reader.Get(path, "Range", fmt.Sprintf("bytes=%d-", size))
		refused(t, beyond, 416, fmt.Sprint(size))
		same(t, "the 416's headers", []string{beyond.Header.Get("Content-Range"), beyond.Header.Get("Content-Disposition")}, fmt.Sprint("bytes */", size), "")
	}
	h.newPartner().Get(p4+"/"+published, "Range", "bytes=999999-").Want(404) // another partner learns no size
}

func lastByteCollects(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	id := upload(partner, "0123456789")
	app.Do("HEAD", i3+"/"+id, "").Want(200)
	app.Get(i3+"/"+id, "Range", "bytes=0-8").Want(206)
	app.Get(i3+"/"+id, "Range", "bytes=10-").Want(416)
	if receiptOf(partner, id).Collected {
		t.Error("it counts as collected before its last byte")
	}
	app.Get(i3+"/"+id, "Range", "bytes=9-").Want(206)
	testenv.Eventually(t, "it counts as collected", func() bool { return receiptOf(partner, id).Collected })
}

func rangeOfNext(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	cursor, second := publish(app, partner, "<first/>"), publish(app, partner, "<second/>")
	for _, api := range []string{p3, p4} {
		path := api + "/" + cursor + "/next"
		served(t, partner.Get(path, "Range", "bytes=3-"), "<second/>", "ETag", etagOf("<second/>"))
		served(t, partner.Get(path, "Range", "bytes=3-", "If-Range", etagOf("<first/>")), "<second/>")
		rest := partner.Get(path, "Range", "bytes=3-", "If-Range", etagOf("<second/>"))
		servedPart(t, rest, "<second/>", 3, 8)
		same(t, "the next cursor", rest.Header.Values("message-id"), second)
	}
}

func rangeOfNothing(t *testing.T, h hub) {
	served(t, h.app().Get(i3+"/"+upload(h.newPartner(), ""), "Range", "bytes=0-"), "", "ETag", etagOf(""))
}

func damageBeforeARange(t *testing.T, h hub) {
	body := noise(300 * kib)
	id := upload(h.newPartner(), body)
	h.alterObject(id, "damage"+body[6:])
	servedPart(t, h.app().Get(i3+"/"+id, "Range", "bytes=100-199"), body, 100, 199)
	refused(t, h.app().Get(i3+"/"+id, "Range", "bytes=-10"), 500, "differs")
	if answer, err := h.app().Try("GET", i3+"/"+id, "", "Range", "bytes=100-"); err == nil {
		t.Errorf("the rest of a damaged message came whole, with %d", answer.Status)
	}
}

// An encrypted file is checked piece by piece, so no range has a damaged byte.
func damageWithinAnEncryptedRange(t *testing.T, h hub) {
	body := noise(300 * kib)
	id := upload(h.newPartner(), body)
	stored, err := os.ReadFile(h.file(id))
	h.must(err)
	stored[100*kib] ^= 1
	h.alterObject(id, string(stored))
	refused(t, h.app().Get(i3+"/"+id, "Range", "bytes=100000-100009"), 500, "differs")
	servedPart(t, h.app().Get(i3+"/"+id, "Range", "bytes=200000-"), body, 200000, len(body)-1)
}

// rangeWithoutADigest reads a message as MES leaves it: a row and an object, and no claim.
func rangeWithoutADigest(t *testing.T, h hub) {
	partner, body := h.newPartner(), noise(300*kib)
	id := publish(h.app(), partner, body)
	h.change(claimRows, id, "DELETE FROM %s")
	servedPart(t, partner.Get(p4+"/"+id, "Range", "bytes=290000-"), body, 290000, len(body)-1)
	served(t, partner.Get(p4+"/"+id, "Range", "bytes=1-", "If-Range", etagOf(body)), body, "ETag", "")
}

// withdrawnMessages restarts the hub with a scanner. In a cluster, a second node serves the messages too.
func withdrawnMessages(t *testing.T, h hub, config string) {
	partner, app := h.newPartner(), h.app()
	// It is more than the sockets between the hub and the test can hold.
	body := testenv.MalwareMarker + strings.Repeat("x", 16*mib)
	marked := upload(partner, body, "Content-Type", "application/octet-stream")
	erased := publish(app, partner, body, "Content-Type", "application/octet-stream")
	h.restartWith("%s\nscan: {clamd: {address: %q}}", config, testenv.SharedClamd(t).Address)
	nodes := []hub{h}
	if h.Site.DatabaseURL != "" {
		nodes = append(nodes, hub{h.Site.Start("--data", t.TempDir()), h.issuer, t})
	}

	for _, c := range []struct {
		reader         *hubtest.Client
		api, id, deed  string
		status         int
		code, mentions string
	}{
		{h.app(), i3, marked, "rescan", 403, "blocked", "threat"},
		{h.partnerWith(partner.BpID, outRead), p4, erased, "erase", 410, "gone", "erased"},
	} {
		path := c.api + "/" + c.id
		servedPart(t, c.reader.Get(path, "Range", "bytes=0-9"), body, 0, 9)
		var downloads []io.Reader
		for _, node := range nodes {
			downloads = append(downloads, node.beginDownload(c.reader, path))
		}

		h.decide(c.deed, c.id).Want(200)
		for i, node := range nodes {
			node.AwaitLog(t, 1, "a download was broken off", c.id, c.mentions) // although its client reads nothing
			if n, err := io.Copy(io.Discard, downloads[i]); err == nil {
				t.Errorf("after %s, the download from node %d went on to its end: %d bytes", c.deed, i, n)
			}
			reader := node.With(c.reader.Token).In(t)
			reader.BpID = c.reader.BpID
			for _, rest := range []string{"bytes=10-", "bytes=99999999-"} {
				got := refused(t, reader.Get(path, "Range", rest, "If-Range", etagOf(body)), c.status, c.mentions)
				same(t, "the code", []string{got.Code}, c.code)
			}
			reader.Do("HEAD", path, "").Want(c.status)
		}
	}
	if receiptOf(h.partnerWith(partner.BpID, inWrite), marked).Collected {
		t.Error("the threat counts as collected")
	}
}

// beginDownload returns a body that has not been read, on a new connection whose buffers are still small.
func (h hub) beginDownload(reader *hubtest.Client, path string) io.Reader {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.t.Context(), http.MethodGet, h.URL+path, nil)
	h.must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + reader.Token}, "Bp-Id": {reader.BpID}}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	h.must(err)
	h.t.Cleanup(func() { response.Body.Close() })
	same(h.t, "the status", []int{response.StatusCode}, 200)
	return response.Body
}
