//go:build unix

package manual_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const partnersHub = hubtest.SFTPConfig + `portal: true
relay: {targets: {bank: {url: "http://` + bankAddress + `"}}}
routes: [{message_type: Payment, partners: [acme], target: bank, path: /transfers}]
`

func followPartners(r *reader) {
	testenv.Program(r.t, "sftp")
	r.standIns["127.0.0.1:0"], r.standIns["path: /transfers"] = "127.0.0.1:0", "path: /transfers"
	bank := r.openBank()
	r.serve(partnersHub)
	r.standIns["https://hub.example.com"] = r.hub.URL
	r.standIns["sftp://acme@hub.example.com:2222"] = "sftp://acme@" + r.hub.SFTPAddress
	r.site.WriteFile("order.xml", []byte("<order/>"))

	// The partner makes a key, is taken on, and has accepted the fingerprint.
	r.next()
	r.enter("export WAYBILL_TOKEN=" + r.hub.Admin().Token + `
		waybill partners add acme --types Order,Payment
		waybill credentials add --partner acme --ssh-key mailbox-key.pub
		waybill credentials add --partner acme --api-key > access.key
		unset WAYBILL_TOKEN WAYBILL_URL
		sftp() { command sftp -F none -o IdentitiesOnly=yes -o UserKnownHostsFile=known_hosts "$@"; }`)
	r.site.WriteFile("known_hosts", append([]byte("* "), ssh.MarshalAuthorizedKey(r.hub.HostKey(r.t))...))

	followPartnerBySFTP(r)
	followPartnersChecksums(r, bank.Total)
	followPartnerByFolder(r)
	followPartnerByHTTP(r)
}

// leaveInvoice publishes a named file for the partner.
func (r *reader) leaveInvoice(id, name string) {
	r.t.Helper()
	r.hub.App("erp").Do(http.MethodPut, internalMessages+"/"+id+"?topicName=invoices", "<invoice/>", "bp-id", "acme", "message-type", "Invoice",
		"Content-Type", "application/xml", "Content-Disposition", "attachment; filename="+name).Want(http.StatusCreated)
}

func (r *reader) unconfirmed() string {
	return r.hub.Partner("acme").Get(partnerMessages + "?acked=false").Want(http.StatusOK).Body
}

func followPartnerBySFTP(r *reader) {
	send := r.take()
	r.run(send)
	r.shows(r.enter("cat order.xml.*.json"), `"size":8`, "NOT_SCANNED")
	r.run(send)
	r.shows(r.enter("cat order.xml.*.json"), "repeatedAt")
	equal(r, "messages after a repeat", strings.Count(r.hub.App("erp").Get(feed).Body, "message.received"), 1)

	receive := r.take()
	r.shows(r.enter("{ "+receive.text+"} 2>&1 || echo it failed"), "not found", "it failed")
	r.leaveInvoice(hubtest.NewID(), "first.xml")
	r.run(receive)
	equal(r, "the download", r.file("incoming/first.xml"), "<invoice/>")
	r.shows(r.unconfirmed(), `"messages":[]`)
}

func followPartnersChecksums(r *reader, requests func() int) {
	testenv.Program(r.t, "shasum")
	upload := r.take()
	for i, command := range []string{"sha256sum", "shasum"} {
		r.site.WriteFile("payments.csv", fmt.Appendf(nil, "account,amount\nacme,%d\n", i+1))
		r.inline(command)
		r.run(upload)
		testenv.Eventually(r.t, "the file reaches the bank", func() bool { return requests() == i+1 })
	}
}

func followPartnerByFolder(r *reader) {
	r.enter("mkdir outgoing; echo '<watched/>' > outgoing/watched.xml")
	r.leaveInvoice(hubtest.NewID(), "second.xml")
	r.enter(strings.TrimSpace(r.take().text) + " --settle 100ms &")
	r.enter(strings.TrimSpace(r.take().text) + " &")
	testenv.Eventually(r.t, "one file is sent, and the other confirmed", func() bool {
		_, err := os.Stat(filepath.Join(r.site.Dir, "sent", "watched.xml"))
		return err == nil && !strings.Contains(r.unconfirmed(), "second.xml")
	})
	r.enter("kill $(jobs -p); wait")
	equal(r, "the saved file", r.file("incoming/second.xml"), "<invoice/>")
	r.shows(r.hub.App("erp").Get(feed).Body, `"fileName":"watched.xml"`)
}

func followPartnerByHTTP(r *reader) {
	const invoice = "7c1d2a40-93be-4f0a-8a55-2e6b1f3c9d02"
	r.leaveInvoice(invoice, "third.xml")
	r.shows(r.next(), `"fileName":"order.xml","size":8`, `"messageId":"`+invoice)
	r.next()
	equal(r, "the download", r.file("invoice.xml"), "<invoice/>")
	equal(r, "it is listed after its confirmation", strings.Contains(r.unconfirmed(), invoice), false)
}
