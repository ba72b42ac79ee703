package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/waybill/waybill/client/wire"
)

// startExampleHub stands in for a hub with one message each way, and with a bank
// that does not answer its first transfer in time.
func startExampleHub() *httptest.Server {
	mux := http.NewServeMux()
	reply := func(endpoint string, status int, body string) {
		mux.HandleFunc(endpoint, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			io.WriteString(w, body)
		})
	}
	reply("PUT /api/partner/v4/messages/{id}", 201, "")
	reply("GET /api/partner/v4/messages", 200, `{"messages":[{"messageId":"`+id+`","messageType":"Invoice"}]}`)
	reply("GET /api/partner/v4/messages/{id}", 200, "<invoice/>")
	reply("PUT /api/partner/v4/messages/{id}/ack", 204, "")
	mux.HandleFunc("GET /api/internal/v3/events", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("types") == string(wire.EventTransactionDone) {
			io.WriteString(w, `{"events":[{"cursor":"2","type":"transaction.done","guid":"transfer-4711","code":"E907","outcome":"reversed"}],"next":"9"}`)
			return
		}
		io.WriteString(w, `{"events":[{"cursor":"1","type":"message.received","messageId":"`+id+`","bpId":"acme","scanStatus":"NO_THREATS_FOUND"}]}`)
	})
	reply("GET /api/internal/v3/messages/{id}", 200, "<order/>")
	reply("GET /api/relay/v1/transactions/{guid}", 200, `{"state":"DONE","code":"0000","outcome":"approved"}`)
	mux.HandleFunc("GET /api/relay/v1/transactions/{guid}/answer", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(wire.HeaderState, string(wire.StateDone))
		w.Header().Set(wire.HeaderCode, string(wire.CodeOK))
		io.WriteString(w, `{"balance":750}`)
	})

	var tries atomic.Int32
	mux.HandleFunc("POST /relay/bank/transfers", func(w http.ResponseWriter, r *http.Request) {
		tell := func(status int, state wire.State, code wire.Code, body string) {
			w.Header().Set(wire.HeaderState, string(state))
			w.Header().Set(wire.HeaderCode, string(code))
			w.WriteHeader(status)
			io.WriteString(w, body)
		}
		switch {
		case r.Header.Get("Prefer") == "respond-async":
			tell(202, wire.StateReceived, wire.CodeInProgress, "{}")
		case tries.Add(1) == 1:
			tell(504, wire.StateUnknown, wire.CodeUnknown, `{"code":"E901","detail":"the backend may or may not have executed the request","retryable":true}`)
		default:
			w.Header().Set(wire.HeaderSettledBy, string(wire.SettledByLookup))
			tell(200, wire.StateDone, wire.CodeOK, `{"balance":900}`)
		}
	})
	return httptest.NewServer(mux)
}
