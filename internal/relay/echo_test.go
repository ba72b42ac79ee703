package relay_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"maps"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(writer.Write([]byte(text)))
	writer.Close()
	return packed.String()
}

func TestAnEchoOfWhatWasWithheldIsNotStored(t *testing.T) {
	const token, number = "eyJ/end+user.token", "4111111111111111"
	withSite(t, func(t *testing.T, s *site) {
		policy := s.policy("card.cvv", "card.number")
		policy.PassHeaders = []string{"Authorization"}
		ledger := s.nodeWith(policy)
		send := func(guid string, echo relay.Answer) *relay.Answer {
			s.outcome.Answer = &echo
			request := post(guid, jsonType, `{"amount":737,"card":{"cvv":"737","number":"`+number+`"}}`)
			request.Request.Header["Authorization"] = []string{"Bearer " + token}
			told, stored := must(ledger.Submit(t.Context(), request)).Answer, s.stored(guid).Answer
			if !bytes.Equal(told.Body, stored.Body) {
				t.Errorf("the caller got %s, and a resend gets %s", told.Body, stored.Body)
			}
			return stored
		}
		for i, c := range []struct{ echo, want string }{
			{`{"amount":737,"card":{"cvv":"737","brand":"v"}}`, `{"amount":737,"card":{"brand":"v"}}`},
			{`{"got":{"CVV": 737,"pan":` + number + `},"id":"737"}`, `{"got":{"CVV": 0,"pan":0},"id":"737"}`},
			{`{"body":"{\"cvv\":\"737\"}","cvv":7370}`, `{"body":"{\"cvv\":\"***\"}","cvv":7370}`},
			{`{"ref":"\"x` + number + `","id":` + number + `22,"rate":0.` + number + `}`, `{"ref":"\"x****************","id":` + number + `22,"rate":0.` + number + `}`},
			{`[error] ` + number, `[error] ****************`},
			{`{"error":"eyJ\/end+user.token expired"}`, `{"error":"******************* expired"}`},
			{`<a><b><cvv>737</cvv></b><sum>737</sum></a>`, `<a><b><cvv>***</cvv></b><sum>737</sum></a>`},
			{`<a><n:cvv xmlns:n="urn:a/b" type='x'> 737</n:cvv><cvv><![CDATA[737]]></cvv></a>`, `<a><n:cvv xmlns:n="urn:a/b" type='x'> ***</n:cvv><cvv><![CDATA[***]]></cvv></a>`},
			{`<a><sum of="cvv" in="EUR">737</sum><cvv a="b"/>737<cvv a="b"></a>`, `<a><sum of="cvv" in="EUR">737</sum><cvv a="b"/>737<cvv a="b"></a>`},
			{`<a>&lt;cvv&gt;737 \u003Ccvv\u003E737</a>`, `<a>&lt;cvv&gt;*** \u003Ccvv\u003E***</a>`},
			{`bad card%5Bcvv%5D=737, eyJ%2Fend%2Buser.token`, `bad card%5Bcvv%5D=***, **********************`},
			{`00` + number + `1228`, `00****************1228`},
		} {
			if got := send(string(rune('a'+i)), relay.Answer{Status: 200, Body: []byte(c.echo)}); string(got.Body) != c.want {
				t.Errorf("%s is stored as %s", c.echo, got.Body)
			}
		}

		got := send("packed", relay.Answer{Status: 200, Body: []byte(gzipped(`{"card":{"cvv":"737"}}`)), Header: relay.Header{
			"Content-Encoding": {"gzip"}, "Content-Md5": {"x"}, "Authorization": {"x"}, "X-Seen": {"by " + token}, "X-Sum": {"737"}, "X-Cvv": {"737"},
		}})
		if want := (relay.Header{"X-Seen": {"by ******************"}, "X-Sum": {"737"}, "X-Cvv": {"***"}}); string(got.Body) != `{"card":{}}` || !reflect.DeepEqual(got.Header, want) {
			t.Errorf("a packed answer is stored as %q with %v", got.Body, got.Header)
		}
	})
}

func TestMasksFindWhatIsWithinAFieldAndLeaveTheRestOfAnAnswer(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		policy := s.policy("card", "pin.value", "otp.code")
		policy.PassHeaders = []string{"X-Purpose", "X-Customer", "X-Session"}
		ledger := s.nodeWith(policy)
		const inCard = `{"in":{"pan":"4111111111111111","cvv":"737"},"sum":737}`
		const inCardMasked = `{"in":{"pan":"****************","cvv":"***"},"sum":737}`
		for i, c := range []struct{ contentType, request, echo, want string }{
			{jsonType, `{"card":{"all":[{"number":4111111111111111}],"cvv":"737"}}`, inCard, inCardMasked},
			{field.FormType, `card[number]=4111111111111111&card[cvv]=737&sum=737`, inCard, inCardMasked},
			{"text/xml", `<r><card cvv="737"><number> 4111111111111111 </number></card></r>`, inCard, inCardMasked},
			{"text/xml", `<r xmlns="urn:bank:payments"><card><cvv>737</cvv></card></r>`, `<a xmlns="urn:bank:payments"/>`, ""},
			{jsonType, `{"pin":{"value":1000}}`, `{"amount":{"value":1000}}`, ""},
			{jsonType, `{"pin":{"value":1000}}`, `{"in":{"pin":{"value":1000},"pinValue":"1000"}}`, `{"in":{"pin":{"value":0},"pinValue":"****"}}`},
			{jsonType, `{"pin":{"value":1000}}`, `<n:pin a="b"> <n:value>1000</n:value></n:pin>`, `<n:pin a="b"> <n:value>****</n:value></n:pin>`},
			{jsonType, `{"pin":{"value":1000}}`, `<n:pin/><n:amount><n:value>1000</n:value></n:amount>`, ""},
			{jsonType, `{"otp":{"code":"0000"}}`, `<r><ResultCode>0000</ResultCode></r>`, ""},
			{jsonType, `{"payer":"customer-0004711"}`, `{"transactions":[],"payer":"customer-0004711"}`, ""},
			{jsonType, `{}`, `customer-0004711 in session-0000815`, `**************** in ***************`},
		} {
			s.outcome.Answer = &relay.Answer{Status: 200, Body: []byte(c.echo)}
			request := post(strconv.Itoa(i), c.contentType, c.request)
			maps.Copy(request.Request.Header, relay.Header{"X-Purpose": {"transactions"}, "X-Customer": {"customer-0004711"}, "X_session": {"session-0000815"}})
			if got := must(ledger.Submit(t.Context(), request)).Answer.Body; string(got) != cmp.Or(c.want, c.echo) {
				t.Errorf("after %s, %s is stored as %s", c.request, c.echo, got)
			}
		}
	})
}

func TestWhatALookupFindsIsStoredWithoutTheFields(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		policy := s.policy("cvv")
		policy.LookupEvery = time.Second
		ledger := s.nodeWith(policy)
		s.outcome, s.found = relay.Outcome{}, relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200, Body: []byte(`{"id":1,"cvv":737}`)}}
		must(ledger.Submit(t.Context(), post("g", jsonType, `{"cvv":737}`)))
		time.Sleep(2 * callTimeout)
		s.work(ledger, "resolve bank")
		if got := s.stored("g").Answer; got == nil || string(got.Body) != `{"id":1}` {
			t.Errorf("got %+v", got)
		}
	})
}
