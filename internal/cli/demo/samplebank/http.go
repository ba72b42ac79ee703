package samplebank

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// maxBody bounds a transfer's body; a larger one is a bad body.
const maxBody = 16 << 20

// ServeHTTP serves the endpoints in the package's comment. It does without
// http.ServeMux, which would redirect a GUID such as "..".
func (b *Bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	guid, isLookup := strings.CutPrefix(r.URL.Path, "/transactions/")
	account, isAccount := strings.CutPrefix(r.URL.Path, "/accounts/")
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case r.Method == http.MethodPost && r.URL.Path == "/transfers":
		b.serveTransfer(w, r)
	case isRead && isLookup && guid != "":
		b.transaction(guid).send(w)
	case isRead && isAccount && account != "":
		reply{Account: account, Balance: new(b.Balance(account))}.with(http.StatusOK).send(w)
	default:
		const endpoints = "the bank serves POST /transfers, GET /transactions/{guid} and GET /accounts/{id}"
		reply{Code: "NO_SUCH_ROUTE", Message: endpoints}.with(http.StatusNotFound).send(w)
	}
}

func (b *Bank) transaction(guid string) answer {
	record := b.lookUp(guid)
	if record.executions == 0 {
		return reply{Code: "NO_SUCH_TRANSACTION"}.with(http.StatusNotFound)
	}
	return answer{http.StatusOK, record.first.body}
}

func (b *Bank) serveTransfer(w http.ResponseWriter, r *http.Request) {
	guid := r.Header.Get("Idempotency-Key")
	if guid == "" {
		reply{Code: "B400", Message: "send the GUID in Idempotency-Key"}.with(http.StatusBadRequest).send(w)
		return
	}
	var request transfer
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		request = parseTransfer(body)
	} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
		panic(http.ErrAbortHandler) // Half a request is no request.
	}

	behaviour := b.arrive(guid)
	b.sleep(behaviour.DelayBefore, nil)
	var result answer
	if behaviour.Refuse != 0 {
		result = reply{Code: "S001", Message: "refused; nothing was executed"}.with(behaviour.Refuse)
	} else {
		result = b.execute(guid, request)
	}

	// The outcome is in the book, so there is no need to outwait the caller.
	gone := r.Context().Done()
	b.sleep(behaviour.DelayAfter+request.delay(), gone)
	if behaviour.Hold != nil {
		await(b, behaviour.Hold, gone)
	}
	if behaviour.Drop {
		panic(http.ErrAbortHandler) // net/http's way to close without an answer.
	}
	result.send(w)
}

func (b *Bank) sleep(duration time.Duration, cancel <-chan struct{}) {
	if duration > 0 {
		await(b, time.After(duration), cancel)
	}
}

// await waits for an event, unless the bank closes or the wait is cancelled first.
func await[T any](b *Bank, event <-chan T, cancel <-chan struct{}) {
	select {
	case <-event:
	case <-b.closed:
	case <-cancel:
	}
}

func (a answer) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body) // The caller may be gone; the book is what counts.
}
