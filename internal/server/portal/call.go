package portal

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/auth/websession"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/web"
)

const (
	// scriptHeader marks the script's requests, which get a status where a person gets a page.
	scriptHeader = "Portal-Script"
	// unattended is its value for a request that nobody has asked for, and that keeps no session alive.
	unattended = "unattended"

	// maxForm bounds a form without files. It has room for the longest token.
	maxForm = 64 << 10
)

// call is one request and its answer.
type call struct {
	web.Carrier
	portal  *Portal
	request *http.Request

	// These are set once the session has been checked.
	secret  websession.Secret
	session signin.Session
	partner string
	mailbox mailbox.Partner

	// results are those of a form's files. Whichever page follows shows them: a clerk who
	// reads only of a failure would send again what has arrived.
	results []result
	// wait is the longest that a refusal of this request has asked for.
	wait time.Duration
}

// Unwrap lets http.ResponseController reach the connection.
func (c *call) Unwrap() http.ResponseWriter { return c.Carrier }

func (c *call) context() context.Context { return c.request.Context() }

func (c *call) fromScript() bool { return c.request.Header.Get(scriptHeader) != "" }

func (c *call) query(name string) string { return c.request.URL.Query().Get(name) }

// position returns where a list's page begins. What is no number leads to the first page.
func (c *call) position(name string) int64 {
	seq, _ := strconv.ParseUint(c.query(name), 10, 63)
	return int64(seq)
}

func (c *call) messageID() (exchange.MessageID, error) {
	id, err := wire.ParseMessageID(c.request.PathValue("messageId"))
	if err != nil {
		return "", errNoPage
	}
	c.NoteMessage(id)
	return id, nil
}

func (c *call) readForm() (url.Values, error) {
	c.request.Body = http.MaxBytesReader(c, io.NopCloser(c.Body(nil)), maxForm)
	if c.request.ParseForm() != nil {
		return nil, errBadForm
	}
	return c.request.PostForm, nil
}

// redirect leads to a path below the portal.
func (c *call) redirect(path string) error {
	c.Header().Set("Location", c.portal.root+path)
	c.send(http.StatusSeeOther, "text/plain", nil)
	return nil
}

// send gives the length, so that a browser which is still sending knows the answer to be whole.
func (c *call) send(status int, contentType string, body []byte) {
	c.Header().Set("Content-Type", contentType)
	c.Header().Set("Content-Length", strconv.Itoa(len(body)))
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(c.wait.Seconds())), 1)))
	}
	c.WriteHeader(status)
	_, _ = c.Write(body) // a client that has gone cannot be told
}

// problemOf also notes the problem for the request's log and its Retry-After.
func (c *call) problemOf(err error) *problem.Problem {
	p := problem.From(err)
	c.NoteRefusal(p)
	c.wait = max(c.wait, p.RetryAfter)
	return p
}

// refuse answers with the sign-in page, or with a page that says what went wrong.
func (c *call) refuse(err error) {
	p := c.problemOf(err)
	title, view := "That did not work", errorView{Text: wordRefusal(err, p), Results: c.results}
	if len(c.results) > 0 {
		title, view.Text = "What happened to your files", "Your mailbox cannot be shown at the moment. Please look again in a few minutes."
	}
	if p.Cause != nil {
		view.Reference = c.Header().Get(wire.HeaderRequestID)
	}
	if endsSession(p) {
		err = c.askToSignIn()
	} else {
		err = render(c, page{Template: "error", Title: title, Status: p.Status}, view)
	}
	if err != nil {
		http.Error(c, view.Text, p.Status)
	}
}

type errorView struct {
	Text    string
	Results []result
	// Reference lets the operator find the hub's own fault in the log.
	Reference string
}
