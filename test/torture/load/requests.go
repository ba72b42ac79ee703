package load

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	partnerAPI  = "/api/partner/v4/messages"
	internalAPI = "/api/internal/v3"
	adminAPI    = "/api/admin/v1"

	appName    = "erp"
	bankTarget = "bank"
	cardTarget = "card"

	// inMemory is the size above which the hub spools a body to a file.
	inMemory = 1 << 20
)

// size is mostly small.
func (l *Load) size(d dice) int {
	switch lot := d.IntN(1000); {
	case lot < 2:
		return l.MaxLarge
	case lot < 15:
		return inMemory + d.IntN(inMemory)
	case lot < 50:
		return 100 + d.IntN(300_000)
	}
	return 100 + d.IntN(2000)
}

// content returns bytes that no other message has, and in which no line can move unnoticed.
func (d dice) content(size int, infected bool) []byte {
	var body []byte
	for filler := bytes.Repeat([]byte("."), 1000); len(body) < size; {
		body = fmt.Appendf(body, "line %016x%s\n", d.Uint64(), filler)
	}
	if body = body[:size]; infected {
		copy(body[d.IntN(size-len(testenv.MalwareMarker)+1):], testenv.MalwareMarker)
	}
	return body
}

func (l *Load) asPartner(kind check.Kind, partner, id, path string) request {
	return request{
		Op: check.Op{Kind: kind, ID: id, Party: partner}, path: partnerAPI + path,
		token: l.tokenOf(partner), header: map[string]string{"bp-id": partner},
	}
}

func (r request) putting(messageType string, body []byte) request {
	r.method, r.body, r.Sent, r.Infected = http.MethodPut, body, bank.Digest(body), isMarked(body)
	r.header = map[string]string{"bp-id": r.Party, "message-type": messageType, "Content-Type": "text/plain"}
	return r
}

func (l *Load) upload(partner, id, messageType string, body []byte) request {
	r := l.asPartner(check.Upload, partner, id, "/"+id).putting(messageType, body)
	if messageType == RoutedType {
		r.MayBeRouted = l.joining() == partner
		r.Routed = !r.MayBeRouted
	}
	return r
}

func (l *Load) publish(partner, id string, body []byte) request {
	return request{
		Op: check.Op{Kind: check.Publish, ID: id, Party: partner}, token: l.appToken,
		path: internalAPI + "/messages/" + id + "?topicName=invoices",
	}.putting("Invoice", body)
}

func (l *Load) collect(id string) request {
	return request{Op: check.Op{Kind: check.Collect, ID: id}, path: internalAPI + "/messages/" + id, token: l.appToken}
}

func (l *Load) receipt(partner, id string) request {
	return l.asPartner(check.Receipt, partner, id, "/"+id+"/status")
}

func (l *Load) download(partner, id string) request {
	return l.asPartner(check.Download, partner, id, "/"+id)
}

func (l *Load) ack(partner, id string) request {
	r := l.asPartner(check.Ack, partner, id, "/"+id+"/ack")
	r.method = http.MethodPut
	return r
}

func (l *Load) list(partner, after, query string) request {
	r := l.asPartner(check.List, partner, "", "?lastMessageId="+after+"&"+query)
	r.After = after
	return r
}

func (l *Load) next(partner, after string) request {
	r := l.asPartner(check.Next, partner, "", "/"+after+"/next?wait=1s")
	r.After = after
	return r
}

func (l *Load) feed(after, query string) request {
	return request{Op: check.Op{Kind: check.Feed, After: after}, path: internalAPI + "/events?after=" + after + "&" + query, token: l.appToken}
}

func (l *Load) call(kind check.Kind, target, guid string, d dice) request {
	body := fmt.Appendf(nil, `{"account":"%016x","amount":%d}`, d.Uint64(), d.IntN(100_000))
	r := request{
		Op: check.Op{Kind: kind, ID: guid, Sent: bank.Digest(body)}, method: http.MethodPost, path: "/relay/" + target + "/transfers",
		token: l.appToken, header: map[string]string{"Idempotency-Key": guid, "Content-Type": "application/json"}, body: body,
	}
	if kind == check.Async {
		r.header["Prefer"] = "respond-async"
	}
	return r
}

func (l *Load) inquire(guid string) request {
	return request{Op: check.Op{Kind: check.Inquire, ID: guid}, path: "/api/relay/v1/transactions/" + guid, token: l.appToken}
}

func (l *Load) view(path string) request {
	return request{path: adminAPI + path, token: l.operatorToken}
}

func (l *Load) order(kind check.Kind, id, path, body string) request {
	r := l.view(path)
	r.Kind, r.ID, r.method, r.body = kind, id, http.MethodPost, []byte(body)
	return r
}
