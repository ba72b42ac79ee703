package problem

import (
	"encoding/xml"
	"fmt"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

// Each takes who is at fault, the code, the text and the detail.
const (
	fault11 = xml.Header + `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body><soap:Fault>` +
		`<faultcode>soap:%s</faultcode><faultstring>%s: %s</faultstring><detail>%s</detail>` +
		`</soap:Fault></soap:Body></soap:Envelope>`
	fault12 = xml.Header + `<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope"><soap:Body><soap:Fault>` +
		`<soap:Code><soap:Value>soap:%s</soap:Value></soap:Code>` +
		`<soap:Reason><soap:Text xml:lang="en">%s: %s</soap:Text></soap:Reason><soap:Detail>%s</soap:Detail>` +
		`</soap:Fault></soap:Body></soap:Envelope>`
)

var soapVersions = map[relay.ErrorStyle]struct{ mediaType, envelope, client, server string }{
	relay.ErrorsAsSOAP11: {field.SOAP11Type, fault11, "Client", "Server"},
	relay.ErrorsAsSOAP12: {field.SOAP12Type, fault12, "Sender", "Receiver"},
}

// inXML is a problem in the XML of RFC 9457.
type inXML struct {
	XMLName   xml.Name    `xml:"urn:ietf:rfc:7807 problem"`
	Title     string      `xml:"title"`
	Status    int         `xml:"status"`
	Detail    string      `xml:"detail"`
	Instance  string      `xml:"instance,omitempty"`
	Code      Code        `xml:"code"`
	Retryable bool        `xml:"retryable"`
	GUID      relay.GUID  `xml:"guid,omitempty"`
	State     relay.State `xml:"state,omitempty"`
	RequestID string      `xml:"requestId,omitempty"`
}

// Fault returns the problem as a SOAP fault, if that is the style. The fault is the
// client's only if a resend could not help, which is how SOAP tells the two apart.
func (p *Problem) Fault(style relay.ErrorStyle) (mediaType string, body []byte, isFault bool) {
	version, isFault := soapVersions[style]
	if !isFault {
		return "", nil, false
	}
	blamed := version.server
	if p.BlamesRequest() {
		blamed = version.client
	}
	detail, _ := xml.Marshal(inXML{ // it holds only text and numbers
		Title: p.Title, Status: p.Status, Detail: p.Detail, Instance: p.Instance, Code: p.Code,
		Retryable: p.Retryable, GUID: p.GUID, State: p.State, RequestID: p.RequestID,
	})
	return version.mediaType, fmt.Appendf(nil, version.envelope, blamed, field.Escape(field.XML, string(p.Code)), field.Escape(field.XML, p.Detail), detail), true
}
