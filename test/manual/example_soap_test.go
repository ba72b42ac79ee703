//go:build unix

package manual_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"

	"github.com/waybill/waybill/test/testenv"
)

const (
	soapNamespace = "http://schemas.xmlsoap.org/soap/envelope/"
	secondAddress = "127.0.0.1:9001"
)

// envelope holds whichever message of the SOAP bank's.
type envelope struct {
	XMLName xml.Name `xml:"http://schemas.xmlsoap.org/soap/envelope/ Envelope"`
	Body    struct {
		Transfer, Inquiry, TransferResponse struct {
			XMLName   xml.Name
			Reference string `xml:"urn:core reference"`
			Amount    int    `xml:"urn:core amount"`
			Entry     int    `xml:"urn:core entry"`
		}
	}
}

type soapBank struct {
	mock
	// book has the TransferResponse of each reference, and via the address of each request.
	book map[string]string
	via  []string
}

func (b *soapBank) at(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var got envelope
		err, action := xml.NewDecoder(r.Body).Decode(&got), r.Header.Get("SOAPAction")
		switch {
		case err != nil || r.URL.Path != "/soap" || !strings.HasPrefix(r.Header.Get("Content-Type"), "text/xml"):
			b.refuse(w, http.StatusBadRequest, fmt.Sprint("not SOAP 1.1: ", err))
		case action == "transfer" && got.Body.Transfer.Reference != "":
			b.via = append(b.via, address)
			b.transfer(w, got.Body.Transfer.Reference, got.Body.Transfer.Amount)
		case action == "inquire" && got.Body.Inquiry.Reference != "":
			found := "<state>NONE</state>"
			if response, booked := b.book[got.Body.Inquiry.Reference]; booked {
				found = "<state>FINAL</state>" + strings.Replace(response, ` xmlns="urn:core"`, "", 1)
			}
			b.reply(w, http.StatusOK, `<InquiryResponse xmlns="urn:core">`+found+"</InquiryResponse>")
		default:
			b.refuse(w, http.StatusBadRequest, "the body does not fit the action "+action)
		}
	}
}

func (b *soapBank) transfer(w http.ResponseWriter, reference string, amount int) {
	b.executed = append(b.executed, reference)
	if amount > 10_000 {
		b.reply(w, http.StatusInternalServerError,
			"<s:Fault><faultcode>s:Client</faultcode><faultstring>No funds</faultstring><detail><code>NO_FUNDS</code></detail></s:Fault>")
		return
	}
	b.book[reference] = fmt.Sprintf(`<TransferResponse xmlns="urn:core"><code>0000</code><entry>%d</entry></TransferResponse>`, len(b.book)+1)
	b.reply(w, http.StatusOK, b.book[reference])
}

func (b *soapBank) reply(w http.ResponseWriter, status int, body string) {
	b.answer(w, status, "text/xml; charset=utf-8", `<s:Envelope xmlns:s="`+soapNamespace+`"><s:Body>`+body+"</s:Body></s:Envelope>")
}

func followSOAPExample(r *reader) {
	r.standIns[secondAddress] = testenv.FreeAddress(r.t)
	r.standIns[soapNamespace] = soapNamespace // a name, to which nothing connects
	bank := &soapBank{book: map[string]string{}}
	first := bank.listen(r, bankAddress, bank.at("first"))
	bank.listen(r, secondAddress, bank.at("second"))
	r.startExample()
	r.runAsShown(r.take())
	r.runAsShown(r.take())
	r.runAsShown(r.take())

	must(r.t, first.Close())
	r.runAsShown(r.take())

	bank.dropNextAnswer()
	r.runAsShown(r.take())
	_, found, _ := strings.Cut(r.nextUntilDone(), "\r\n\r\n")
	var answer envelope
	must(r.t, xml.Unmarshal([]byte(found), &answer))
	equal(r, "the entry, as a SOAP client reads it", answer.Body.TransferResponse.Entry, 3)

	bank.wantExecuted(r, "ref-1", "ref-2", "ref-3", "ref-4")
	bank.locked(func() { equal(r, "the addresses", fmt.Sprint(bank.via), "[first first second second]") })
}
