package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	requestTimeout = 10 * time.Second
	firstBackoff   = 40 * time.Millisecond
	maxBackoff     = time.Second
)

// request is an op before it is sent, and how to send it.
type request struct {
	check.Op
	method, path, token string
	header              map[string]string
	body                []byte
}

// answer is an op that has ended.
type answer struct {
	check.Op
	body       []byte
	retryAfter time.Duration
}

// exchange sends a request once, to any node, as a load balancer would.
func (l *Load) exchange(ctx context.Context, r request) answer {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	a := answer{Op: r.Op}
	a.Number, a.Node, a.Start = int(l.numbers.Add(1)), rand.IntN(len(l.Nodes)), time.Now()
	response, err := l.roundTrip(ctx, r, &a.Op)
	if err == nil {
		defer response.Body.Close()
		a.body, err = io.ReadAll(response.Body)
		a.Status, a.State, a.Code = response.StatusCode, check.State(response.Header.Get("Waybill-State")), response.Header.Get("Waybill-Code")
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // mostly absent
		a.retryAfter = time.Duration(seconds) * time.Second
		if a.Kind == check.Next {
			a.ID = response.Header.Get("message-id")
		}
	}
	if a.End = time.Now(); err != nil {
		a.Broken = err.Error()
	}
	return a
}

func (l *Load) roundTrip(ctx context.Context, r request, op *check.Op) (*http.Response, error) {
	out, err := http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), "http://"+l.Nodes[op.Node]+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	out.GetBody = nil // or net/http would send a write again, unrecorded
	out.Header.Set("Authorization", "Bearer "+r.token)
	out.Header.Set(bank.OpHeader, strconv.Itoa(op.Number))
	for name, value := range r.header {
		out.Header.Set(name, value)
	}
	return l.transport.RoundTrip(out)
}

// once sends a request and records it.
func (l *Load) once(r request) answer {
	return l.note(l.exchange(l.life, r))
}

// note records an answer with what its body says.
func (l *Load) note(a answer) answer {
	if err := a.interpret(); err != nil {
		l.complain("%v: %v in %.200q", &a.Op, err, a.body)
	}
	l.record(a.Op)
	return a
}

// interpret notes in the op what the body says.
func (a *answer) interpret() error {
	payload := a.Status == http.StatusOK && (a.Kind == check.Collect || a.Kind == check.Download || a.Kind == check.Next)
	a.Marked = payload && isMarked(a.body)
	switch {
	case a.Broken != "", len(a.body) == 0 && !payload, a.Kind == check.Erase:
		return nil
	case payload, a.Sent != "" && a.State == check.Done:
		a.Got = bank.Digest(a.body)
		return nil
	}
	var body struct {
		Code       string
		SHA256     check.Digest
		ScanStatus check.Scan
		Waiting    bool
		Messages   []check.Message
		Events     []check.Event
		Route      struct {
			State check.State
			Code  string
		}
	}
	err := json.Unmarshal(a.body, &body)
	a.Got, a.Scan, a.Events = body.SHA256, body.ScanStatus, body.Events
	if body.Waiting {
		a.Scan = check.Waiting
	}
	a.State, a.Code = cmp.Or(a.State, body.Route.State), cmp.Or(a.Code, body.Route.Code, body.Code)
	for _, m := range body.Messages {
		a.Listed = append(a.Listed, m.ID)
	}
	return err
}

// until sends the same request until an answer is enough, backing off and
// heeding Retry-After.
func (l *Load) until(r request, enough func(*answer) bool) answer {
	return l.retry(func() answer { return l.once(r) }, enough)
}

func (l *Load) retry(try func() answer, enough func(*answer) bool) answer {
	for wait := firstBackoff; ; wait = min(2*wait, maxBackoff) {
		a := try()
		if enough(&a) || !sleep(l.life, max(a.retryAfter, wait/2+rand.N(wait/2))) {
			return a
		}
	}
}

// insist sends a request until the hub has taken it or refused it.
func (l *Load) insist(r request) answer {
	return l.until(r, (*answer).final)
}

// final includes 500, the one fault that the hub calls not retryable.
func (a *answer) final() bool { return a.Completed() || a.Status == http.StatusInternalServerError }

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
