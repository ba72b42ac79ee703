package relay_test

import (
	"bytes"
	"compress/gzip"
	"reflect"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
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
			{`{"body":"{\"cvv\":\"737\"}","cvv":7370}`, `{"body":"{\"cvv\":\"0\"}","cvv":7370}`},
			{`{"error":"eyJ\/end+user.token expired"}`, `{"error":"******************* expired"}`},
			{`<a><b><cvv>737</cvv></b><sum>737</sum></a>`, `<a><b><cvv>***</cvv></b><sum>737</sum></a>`},
			{`bad card%5Bcvv%5D=737, eyJ%2Fend%2Buser.token`, `bad card%5Bcvv%5D=***, **********************`},
			{`00` + number + `1228`, `00****************1228`},
		} {
			if got := send(string(rune('a'+i)), relay.Answer{Status: 200, Body: []byte(c.echo)}); string(got.Body) != c.want {
				t.Errorf("%s is stored as %s", c.echo, got.Body)
			}
		}

		got := send("packed", relay.Answer{Status: 200, Body: []byte(gzipped(`{"card":{"cvv":"737"}}`)), Header: relay.Header{
			"Content-Encoding": {"gzip"}, "Content-Md5": {"x"}, "Authorization": {"x"}, "X-Seen": {"by " + token}, "X-Sum": {"737"},
		}})
		if want := (relay.Header{"X-Seen": {"by ******************"}, "X-Sum": {"737"}}); string(got.Body) != `{"card":{}}` || !reflect.DeepEqual(got.Header, want) {
			t.Errorf("a packed answer is stored as %q with %v", got.Body, got.Header)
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
