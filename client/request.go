package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxAnswer bounds an answer that is held in memory. No hub stores a larger one.
const maxAnswer = 256 << 20

// anyStatus is the wanted status of a request that reads every answer itself.
const anyStatus = -1

// request is one call of an endpoint.
type request struct {
	method string
	// path is escaped already. It ends in a query only if query and wait are unset.
	path string
	// query's parameters are left out where their value is blank.
	query  url.Values
	header http.Header
	body   *io.SectionReader
	// want is the status of success, if that is not 200.
	want int
	// mayWait also takes 202, with which an action waits for approval.
	mayWait bool
	// wait is how long the hub is asked to wait for news.
	wait time.Duration
	// signInByKey puts the token in X-Api-Key, and leaves Authorization to the header.
	signInByKey bool
	// sent is told how much of the body has left.
	sent ProgressFunc
	// continues is what a download has received so far. Each try asks for the rest.
	continues *partial
	// read takes each try's successful answer. Reading from body keeps the try
	// alive, and a fault there fails the try.
	read func(response *http.Response, body io.Reader) error
}

func (r request) succeededWith(status int) bool {
	if status == http.StatusPartialContent && r.continues != nil {
		return r.continues.size > 0
	}
	return r.want == anyStatus || status == cmp.Or(r.want, http.StatusOK) || r.mayWait && status == http.StatusAccepted
}

// try makes the request once, and gives up when nothing has moved for too long.
func (c *Client) try(ctx context.Context, r request) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := c.options.Timeout + max(r.wait, 0)
	untilAnswer := silence
	if r.continues != nil {
		untilAnswer += r.continues.checkTime()
	}
	watchdog := time.AfterFunc(untilAnswer, func() { cancel(fmt.Errorf("silent for %s", silence)) })
	defer watchdog.Stop()

	out, err := c.prepare(ctx, r)
	if err != nil {
		return err
	}
	if r.body != nil && r.body.Size() > 0 {
		// GetBody stays unset, which keeps net/http from repeating the request by itself.
		out.ContentLength = r.body.Size()
		out.Body = io.NopCloser(&meter{reader: io.NewSectionReader(r.body, 0, r.body.Size()), moved: func(done int64) {
			watchdog.Reset(silence)
			r.sent.report(done, r.body.Size())
		}})
	}
	response, err := c.http.Do(out)
	if err != nil {
		return connectionError(c.options.URL, cmp.Or(context.Cause(ctx), err))
	}
	defer response.Body.Close()
	if !r.succeededWith(response.StatusCode) {
		return responseError(response)
	}
	if r.read == nil {
		return nil
	}
	body := &meter{reader: response.Body, moved: func(int64) { watchdog.Reset(silence) }}
	err = r.read(response, body)
	if body.fault != nil {
		return &ConnectionError{URL: c.options.URL, Partial: true, Err: cmp.Or(context.Cause(ctx), body.fault)}
	}
	return err
}

// prepare builds all of the request but its body. The error is an *InputError.
func (c *Client) prepare(ctx context.Context, r request) (*http.Request, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, c.options.URL+r.path, nil)
	if err != nil {
		return nil, &InputError{err.Error()}
	}
	// Where a path lacks an escape, net/url would escape it anew and turn %2F into a slash.
	if !isVisibleASCII(r.path) || !strings.HasSuffix(out.URL.RequestURI(), r.path) {
		return nil, inputError("the path %.200q has a character that must be percent-encoded", r.path)
	}
	query := url.Values{}
	for name, values := range r.query {
		if r.query.Get(name) != "" {
			query[name] = values
		}
	}
	if r.wait > 0 {
		query.Set("wait", fmt.Sprintf("%dms", r.wait.Milliseconds()))
	}
	if len(query) > 0 {
		out.URL.RawQuery = query.Encode()
	}
	for name, values := range r.header {
		// net/http refuses these too, but with an error that looks like the network's.
		if name == "" || !isVisibleASCII(name) || strings.ContainsAny(name, `"(),/:;<=>?@[\]{}`) {
			return nil, inputError("%.60q is no name of a header", name)
		}
		for _, value := range values {
			if strings.ContainsFunc(value, isControl) {
				return nil, inputError("the value for %s has a control character, which no header can carry", name)
			}
			if value != "" {
				out.Header.Add(name, value)
			}
		}
	}
	if r.continues != nil {
		r.continues.askForRest(out.Header)
	}
	switch {
	case c.options.Token == "":
	case r.signInByKey:
		out.Header.Set("X-Api-Key", c.options.Token)
	default:
		out.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	out.Header.Set("User-Agent", cmp.Or(out.UserAgent(), c.options.UserAgent))
	return out, nil
}

// ProgressFunc is told how many bytes of a transfer have moved. The total is
// negative if it is not known, and a retry counts from zero again, unless it
// continues a download. It may be called from another goroutine.
type ProgressFunc func(done, total int64)

func (p ProgressFunc) report(done, total int64) {
	if p != nil {
		p(done, total)
	}
}

// meter counts what is read, and keeps a fault of the reader apart from its consumer's.
type meter struct {
	reader io.Reader
	moved  func(done int64)
	done   int64
	fault  error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	if n > 0 {
		m.done += int64(n)
		m.moved(m.done)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		m.fault = err
	}
	return n, err
}
