package problem

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay"
)

func TestAFaultIsWellFormedAndSaysWhoseItIs(t *testing.T) {
	type envelope struct {
		XMLName xml.Name
		Code11  string `xml:"Body>Fault>faultcode"`
		Text11  string `xml:"Body>Fault>faultstring"`
		In11    inXML  `xml:"Body>Fault>detail>problem"`
		Code12  string `xml:"Body>Fault>Code>Value"`
		Text12  string `xml:"Body>Fault>Reason>Text"`
		In12    inXML  `xml:"Body>Fault>Detail>problem"`
	}
	const hostile, shown = "</faultstring>]]>&%s\x00\xFF", "</faultstring>]]>&%s\uFFFD\uFFFD"
	for code, blamed := range map[Code]string{
		InvalidRequest: "Client Sender", "E904": "Client Sender", "E907": "Client Sender",
		TooMany: "Server Receiver", "E901": "Server Receiver", "E903": "Server Receiver",
	} {
		p := New(code, "%s", hostile).About("<g>", relay.Unknown)
		read := func(style relay.ErrorStyle, wantType, wantSpace string) (e envelope) {
			mediaType, body, _ := p.Fault(style)
			if err := xml.Unmarshal(body, &e); err != nil || !strings.HasPrefix(mediaType, wantType) || e.XMLName.Space != wantSpace {
				t.Errorf("%s as %s: %v in %s", code, mediaType, err, body)
			}
			return e
		}
		old := read(relay.ErrorsAsSOAP11, "text/xml;", "http://schemas.xmlsoap.org/soap/envelope/")
		recent := read(relay.ErrorsAsSOAP12, "application/soap+xml;", "http://www.w3.org/2003/05/soap-envelope")
		if got := strings.ReplaceAll(old.Code11+" "+recent.Code12, "soap:", ""); got != blamed || old.Text11 != string(code)+": "+shown || recent.Text12 != old.Text11 {
			t.Errorf("%s blames %s, with %q", code, got, old.Text11)
		}
		if in := old.In11; in != recent.In12 || in.Code != code || in.Status != p.Status || in.GUID != "<g>" || in.Retryable != p.Retryable {
			t.Errorf("%s has the details %+v and %+v", code, in, recent.In12)
		}
	}
}

func TestEachStateWithoutAnAnswerHasItsAdvice(t *testing.T) {
	for _, c := range []struct {
		summary relay.Summary
		status  int
		says    string
		kind    BriefType
	}{
		{relay.Summary{State: relay.Unknown, Code: relay.CodeUnknown, Reason: "why"}, 504, "never with a new one (why)", TypeAPI},
		{relay.Summary{State: relay.Unknown, Code: relay.CodeUnknown, Reversing: true}, 504, "is reversing it", TypeAPI},
		{relay.Summary{State: relay.Pending, Code: relay.CodeInProgress}, 409, "will decide later", TypeAPI},
		{relay.Summary{State: relay.Done, Code: relay.CodeReversed}, 410, "use a new GUID", TypeInvalidRequest},
	} {
		p := Of("g", c.summary)
		if p.ForRelay(""); p.Status != c.status || p.GUID != "g" || !strings.Contains(p.Brief.Message, c.says) || p.Brief.Type != c.kind {
			t.Errorf("%+v gives %+v with %+v", c.summary, p.Problem, p.Brief)
		}
	}
}
