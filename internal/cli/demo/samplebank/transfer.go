package samplebank

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/waybill/waybill/internal/lib/plaintext"
)

// maxDelay bounds the delay that a request can ask for.
const maxDelay = time.Minute

// transfer is a request's body. The zero value stands for a bad one.
type transfer struct {
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
	DelayMs int64  `json:"delayMs"`
}

func parseTransfer(body []byte) transfer {
	var t transfer
	err := json.Unmarshal(plaintext.Decode(body), &t)
	if err != nil || t.Account == "" || t.Amount <= 0 {
		return transfer{}
	}
	return t
}

func (t transfer) delay() time.Duration {
	return time.Duration(min(max(t.DelayMs, 0), maxDelay.Milliseconds())) * time.Millisecond
}

// reply is the body of every answer.
type reply struct {
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	GUID    string `json:"guid,omitempty"`
	Account string `json:"account,omitempty"`
	Amount  int64  `json:"amount,omitempty"`
	Balance *int64 `json:"balance,omitempty"`
	Receipt string `json:"receipt,omitempty"`
}

type answer struct {
	status int
	body   []byte
}

func (r reply) with(status int) answer {
	body, _ := json.Marshal(r) // Strings and integers always marshal.
	return answer{status, append(body, '\n')}
}

// execute runs a transfer and enters it in the book, in one step.
func (b *Bank) execute(guid string, t transfer) answer {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total++
	result := b.debit(t, reply{GUID: guid, Receipt: "R" + strconv.Itoa(b.total)})
	record := b.records[guid]
	record.executions++
	if record.executions == 1 {
		record.first = result
	}
	b.records[guid] = record
	return result
}

func (b *Bank) debit(t transfer, r reply) answer {
	if t == (transfer{}) {
		r.Code, r.Message = "B400", `send JSON with an "account" and a whole "amount" above zero`
		return r.with(http.StatusBadRequest)
	}
	balance := b.opening - b.debited[t.Account]
	r.Account, r.Amount, r.Balance = t.Account, t.Amount, &balance
	if t.Amount > balance {
		r.Code, r.Message = "B201", "insufficient funds"
		return r.with(http.StatusUnprocessableEntity)
	}
	b.debited[t.Account] += t.Amount
	balance -= t.Amount
	r.Code = "0000"
	return r.with(http.StatusOK)
}
