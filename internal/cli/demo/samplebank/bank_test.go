package samplebank

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const tenFromSavings = `{"account":"savings","amount":10,"note":"rent"}`

func transferRequest(ctx context.Context, guid string, body io.Reader) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/transfers", body)
	r.Header.Set("Idempotency-Key", guid)
	return r
}

func serve(bank *Bank, r *http.Request) (int, string) {
	w := httptest.NewRecorder()
	bank.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func post(ctx context.Context, bank *Bank, guid, body string) (int, string) {
	return serve(bank, transferRequest(ctx, guid, strings.NewReader(body)))
}

func get(t *testing.T, bank *Bank, path string) (int, string) {
	return serve(bank, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, http.NoBody))
}

func always(behaviour Behaviour) Options {
	return Options{Behave: func(string, int) Behaviour { return behaviour }}
}

func TestDebitsEveryTimeItIsAsked(t *testing.T) {
	bank := New(Options{OpeningBalance: 20})
	const first = `{"code":"0000","guid":"g","account":"savings","amount":10,"balance":10,"receipt":"R1"}` + "\n"
	const second = `{"code":"0000","guid":"g","account":"savings","amount":10,"balance":0,"receipt":"R2"}` + "\n"
	for _, want := range []string{first, second} {
		if status, body := post(t.Context(), bank, "g", tenFromSavings); status != http.StatusOK || body != want {
			t.Errorf("got %d %s, want %s", status, body, want)
		}
	}
	if !maps.Equal(bank.Book(), map[string]int{"g": 2}) || bank.Total() != 2 || string(bank.Answer("g")) != first {
		t.Errorf("book %v, total %d, answer %s", bank.Book(), bank.Total(), bank.Answer("g"))
	}
	if _, body := get(t, bank, "/accounts/savings"); body != `{"account":"savings","balance":0}`+"\n" {
		t.Errorf("account: %s", body)
	}
}

func TestRejectionsAreRecordedAndDebitNothing(t *testing.T) {
	for _, tc := range []struct {
		body, code string
		status     int
	}{
		{`{"account":"savings","amount":21}`, "B201", 422},
		{`{"account":"savings","amount":-1}`, "B400", 400},
		{`{"amount":1}`, "B400", 400},
		{`not JSON`, "B400", 400},
		{tenFromSavings + strings.Repeat(" ", maxBody), "B400", 400},
	} {
		bank := New(Options{OpeningBalance: 20})
		status, body := post(t.Context(), bank, "g", tc.body)
		if status != tc.status || !strings.Contains(body, tc.code) || bank.Balance("savings") != 20 {
			t.Errorf("%.40s: got %d %s, balance %d", tc.body, status, body, bank.Balance("savings"))
		}
		if status, recorded := get(t, bank, "/transactions/g"); status != http.StatusOK || recorded != body {
			t.Errorf("%.40s: the lookup gives %d %s", tc.body, status, recorded)
		}
	}
}

func TestLooksUpAnyGUID(t *testing.T) {
	bank := New(Options{})
	for _, guid := range []string{"a/b", "a//b", "..", ".", `#?"<%2F+`} {
		path := "/transactions/" + url.PathEscape(guid)
		if status, body := get(t, bank, path); status != http.StatusNotFound || !strings.Contains(body, "NO_SUCH_TRANSACTION") {
			t.Errorf("%s before: %d %s", guid, status, body)
		}
		post(t.Context(), bank, guid, tenFromSavings)
		var found reply
		if _, body := get(t, bank, path); json.Unmarshal([]byte(body), &found) != nil || found.GUID != guid {
			t.Errorf("%s after: %s", guid, body)
		}
	}
	if status, body := get(t, bank, "/transaction/x"); status != http.StatusNotFound || strings.Contains(body, "NO_SUCH_TRANSACTION") {
		t.Errorf("a wrong URL must not pass for an absent transaction: %d %s", status, body)
	}
}

func TestRefusedCallIsCountedButNotExecuted(t *testing.T) {
	bank := New(Options{})
	bank.SetBehave(func(_ string, call int) Behaviour {
		if call == 1 {
			return Behaviour{Refuse: http.StatusTooManyRequests}
		}
		return Behaviour{}
	})
	if status, _ := post(t.Context(), bank, "g", tenFromSavings); status != http.StatusTooManyRequests || len(bank.Book()) != 0 {
		t.Errorf("first call: %d, book %v", status, bank.Book())
	}
	if status, _ := post(t.Context(), bank, "g", tenFromSavings); status != http.StatusOK || bank.Executions("g") != 1 || bank.Calls("g") != 2 {
		t.Errorf("second call: %d, book %v", status, bank.Book())
	}
}

func TestIncompleteRequestIsNotExecuted(t *testing.T) {
	bank := New(Options{})
	status, _ := post(t.Context(), bank, "", tenFromSavings)
	defer func() {
		if aborted := recover(); aborted == nil || status != http.StatusBadRequest || bank.Total() != 0 {
			t.Errorf("aborted %v, status without a GUID %d, book %v", aborted, status, bank.Book())
		}
	}()
	serve(bank, transferRequest(t.Context(), "g", iotest.ErrReader(io.ErrUnexpectedEOF)))
}

func TestDropExecutesWithoutAnswering(t *testing.T) {
	bank := New(always(Behaviour{Drop: true}))
	server := httptest.NewServer(bank)
	defer server.Close()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/transfers", strings.NewReader(tenFromSavings))
	if err != nil {
		t.Fatal(err)
	}
	r.Header.Set("Idempotency-Key", "g")
	if response, err := server.Client().Do(r); err == nil {
		_ = response.Body.Close()
		t.Errorf("answered %s", response.Status)
	}
	if bank.Executions("g") != 1 {
		t.Errorf("book %v", bank.Book())
	}
}

func TestDelaysAddUpAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bank := New(always(Behaviour{DelayBefore: time.Second, DelayAfter: 2 * time.Second}))
		for delayMs, want := range map[string]time.Duration{"500": 500 * time.Millisecond, "-1": 0, "9000000000000000000": maxDelay} {
			start := time.Now()
			post(t.Context(), bank, "g", `{"account":"a","amount":1,"delayMs":`+delayMs+`}`)
			if got := time.Since(start) - 3*time.Second; got != want {
				t.Errorf("delayMs %s added %v", delayMs, got)
			}
		}
	})
}

func TestExecutesOnTimeAfterTheCallerHungUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bank := New(always(Behaviour{DelayBefore: time.Minute, Hold: make(chan struct{})}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		post(ctx, bank, "g", tenFromSavings)
		if bank.Executions("g") != 1 || time.Since(start) != time.Minute {
			t.Errorf("book %v after %v", bank.Book(), time.Since(start))
		}
	})
}

func TestHeldAnswersWaitForReleaseOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hold, answered := make(chan struct{}), make(chan struct{}, 2)
		bank := New(always(Behaviour{Hold: hold}))
		for range 2 {
			go func() {
				post(t.Context(), bank, "g", tenFromSavings)
				answered <- struct{}{}
			}()
		}
		for want, next := range []func(){func() {}, func() { hold <- struct{}{} }, bank.Close} {
			next()
			synctest.Wait()
			if len(answered) != want || bank.Total() != 2 {
				t.Errorf("%d answers of %d executions, want %d of 2", len(answered), bank.Total(), want)
			}
		}
	})
}

func TestConcurrentTransfersNeverOverdraw(t *testing.T) {
	bank := New(Options{OpeningBalance: 255})
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() { post(t.Context(), bank, "g", tenFromSavings) })
	}
	callers.Wait()
	if bank.Balance("savings") != 5 || bank.Executions("g") != 50 {
		t.Errorf("balance %d, book %v", bank.Balance("savings"), bank.Book())
	}
}
