package api

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/transfer"
)

const (
	idHeader     = "X-Request-Id"
	maxRequestID = 128
	stallTimeout = transfer.StallTimeout
)

// call is one request and its answer.
type call struct {
	http.ResponseWriter
	request   *http.Request
	id        string
	parameter string
	principal *auth.Principal
	session   signin.Session
	span      Span
	in        input
	body      transfer.Body
	// relayed marks a call at one of the relay's paths, whether or not an endpoint is there.
	relayed bool
	// policy is set for a call to a target that exists.
	policy *relay.Policy

	// These are for the metrics and the log.
	began   time.Time
	who     string // also for a token that is revoked
	status  int
	refusal *problem.Problem
	target  relay.TargetName
	guid    relay.GUID
	state   relay.State
	code    relay.Code
}

func newCall(w http.ResponseWriter, r *http.Request) *call {
	c := &call{ResponseWriter: w, request: r, began: time.Now()}
	c.in.call, c.body = c, transfer.BodyOf(c, r)
	c.setID(r.Header.Get(idHeader))
	return c
}

// setID draws an id unless the given one is fit for the log.
func (c *call) setID(given string) {
	if c.id = given; c.id == "" || len(c.id) > maxRequestID || !ascii.Visible(c.id) {
		var random [8]byte
		binary.BigEndian.PutUint64(random[:], rand.Uint64())
		c.id = hex.EncodeToString(random[:])
	}
	c.Header()[wire.HeaderRequestID] = []string{c.id}
}

func (c *call) context() context.Context { return c.request.Context() }

// path returns the path as it was sent.
func (c *call) path() string {
	if uri := c.request.RequestURI; strings.HasPrefix(uri, "/") {
		path, _, _ := strings.Cut(uri, "?")
		return path
	}
	return c.request.URL.EscapedPath()
}

// Unwrap lets http.ResponseController reach the connection.
func (c *call) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *call) control() *http.ResponseController {
	return http.NewResponseController(c.ResponseWriter)
}

// WriteHeader also starts the time that the client has to take the answer.
func (c *call) WriteHeader(status int) {
	c.status = status
	_ = c.control().SetWriteDeadline(time.Now().Add(2 * stallTimeout)) // a test's recorder has no deadlines
	c.ResponseWriter.WriteHeader(status)
}

func (c *call) Write(p []byte) (int, error) {
	if c.status == 0 {
		c.WriteHeader(http.StatusOK)
	}
	return c.ResponseWriter.Write(p)
}

func (c *call) send(status int, contentType string, body []byte) error {
	transfer.Begin(c, status, contentType, int64(len(body)))
	_, _ = c.Write(body) // a client that has gone cannot be told
	return nil
}

func sendJSON[T any](c *call, status int, value T) error {
	body, err := marshal(value)
	if err != nil {
		return err
	}
	return c.send(status, typeJSON, body)
}

// marshal writes compact JSON, as MES does: without a line end or HTML escapes.
func marshal[T any](value T) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(body.Bytes(), []byte("\n")), err
}

// conclude ends a call that its endpoint has answered, or has refused with err.
func (s *Server) conclude(c *call, err error) {
	if err != nil {
		p := problem.From(err)
		c.refuse(p)
		if p.Code == problem.TooSlow {
			return // its sender has had its time
		}
	}
	if c.body.MayBeStillComing() {
		c.body.Discard(s.draining)
	}
}

func (c *call) refuse(p *problem.Problem) {
	c.refusal = p
	p.Instance, p.RequestID = c.request.URL.EscapedPath(), c.id
	header := c.Header()
	if p.Retryable && p.Status >= http.StatusRequestTimeout {
		header.Set("Retry-After", strconv.Itoa(max(int(math.Ceil(p.RetryAfter.Seconds())), 1)))
	}
	if c.relayed {
		p.ForRelay(c.guid)
		// Stripe's clients go by this before the status, and retry neither 408 nor 429 without it.
		header.Set("Stripe-Should-Retry", strconv.FormatBool(p.Retryable))
	}
	if c.body.MayBeStillComing() {
		header.Set("Connection", "close")
		_ = c.control().EnableFullDuplex() // HTTP/2 is that anyway
	}
	if mediaType, body, isFault := p.Fault(c.errorStyle(p)); isFault {
		_ = c.send(http.StatusInternalServerError, mediaType, body)
		return
	}
	if challenge := p.Challenge(); challenge != "" {
		header["Www-Authenticate"] = append([]string{challenge}, header["Www-Authenticate"]...)
	}
	body, _ := marshal(p) // a problem holds only text and numbers
	_ = c.send(p.Status, wire.ProblemMediaType, body)
}

// errorStyle leaves a 401 as it is at every path. SOAP's clients expect it of HTTP,
// and many send their password only when it has asked them to.
func (c *call) errorStyle(p *problem.Problem) relay.ErrorStyle {
	if c.policy == nil || p.Status == http.StatusUnauthorized {
		return relay.ErrorsAsProblems
	}
	return c.policy.Errors
}
