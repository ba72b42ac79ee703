package sftp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/server/problem"
)

// maxLogged bounds each text of a client's in the log.
const maxLogged = 300

// Operation is a kind of request. A transfer is one, from its open to its close.
type Operation string

const (
	opConnect  Operation = "connect"
	opUpload   Operation = "upload"
	opDownload Operation = "download"
	opReceipt  Operation = "receipt"
	opList     Operation = "list"
	opStat     Operation = "stat"
	opRename   Operation = "rename"
	opRemove   Operation = "remove"
	opOther    Operation = "other"
)

// Result is how a request ended: a problem's code, or one of these.
type Result string

const (
	resultOK Result = "ok"
	// resultBroken is for a request whose connection ended first.
	resultBroken Result = "broken"
)

// Telemetry counts what the door does. It is called from many goroutines.
type Telemetry interface {
	// Connected is told each change in the number of connections that have signed in.
	Connected(change int)
	Ended(op Operation, result Result, took time.Duration)
}

// request is what the log says of one.
type request struct {
	op    Operation
	path  string
	began time.Time

	messageID exchange.MessageID
	bytes     int64
}

func newRequest(op Operation, path string) *request {
	return &request{op: op, path: path, began: time.Now()}
}

// report counts and logs a request that has ended. It returns what the client may know of err, or nil.
func (c *connection) report(r *request, err error) *problem.Problem {
	s, ctx, took := c.server, context.Background(), time.Since(r.began)
	var p *problem.Problem
	result := resultOK
	if err != nil {
		p = problem.From(err)
		result = Result(p.Code)
		if errors.Is(err, errBrokenOff) || p.Cause != nil && c.ctx.Err() != nil {
			result = resultBroken
		}
	}
	s.Telemetry.Ended(r.op, result, took)

	with := func(attr slog.Attr) []slog.Attr { return append(c.attributes(r, result), attr) }
	switch {
	case p == nil, r.op == opStat && p.Code == problem.NotFound: // Clients look before they write.
	case result == resultBroken:
		s.RefusalLog.LogAttrs(ctx, slog.LevelInfo, "an SFTP request was broken off", c.attributes(r, result)...)
	case p.Cause != nil:
		s.Log.LogAttrs(ctx, slog.LevelError, "an SFTP request failed", with(slog.Any("error", p.Cause))...)
	case p.Denied != nil:
		attrs := with(slog.String("cause", clipped(p.Denied.Reason)))
		if c.partner == "" && p.Denied.Name != "" {
			attrs = append(attrs, slog.String("who", p.Denied.Name))
		}
		s.RefusalLog.LogAttrs(ctx, slog.LevelInfo, "a sign-in was refused", attrs...)
	case p.Code == problem.InvalidXML: // its detail may quote the payload
		s.RefusalLog.LogAttrs(ctx, slog.LevelInfo, "an SFTP request was refused", c.attributes(r, result)...)
	case p.Status >= http.StatusInternalServerError:
		s.RefusalLog.LogAttrs(ctx, slog.LevelWarn, "an SFTP request was refused", with(slog.String("detail", clipped(p.Detail)))...)
	default:
		s.RefusalLog.LogAttrs(ctx, slog.LevelInfo, "an SFTP request was refused", with(slog.String("detail", clipped(p.Detail)))...)
	}

	level := slog.LevelDebug
	if s.LogRequests {
		level = slog.LevelInfo
	}
	if s.LogRequests || s.RequestLog.Enabled(ctx, level) {
		line := slog.NewRecord(time.Now(), level, "request", 0)
		line.AddAttrs(with(slog.Float64("seconds", took.Round(time.Microsecond).Seconds()))...)
		_ = s.RequestLog.Handler().Handle(ctx, line) // whatever log.level is; a log that fails has no second channel
	}
	return p
}

func (c *connection) attributes(r *request, result Result) []slog.Attr {
	attrs := []slog.Attr{slog.String("door", "sftp"), slog.String("operation", string(r.op)), slog.String("code", string(result))}
	for _, text := range [][2]string{{"who", c.partner}, {"from", c.from}, {"path", r.path}, {"messageId", string(r.messageID)}} {
		if text[1] != "" {
			attrs = append(attrs, slog.String(text[0], clipped(text[1])))
		}
	}
	if r.bytes > 0 {
		attrs = append(attrs, slog.Int64("bytes", r.bytes))
	}
	return attrs
}

// logEnd says why the hub has ended a connection. SignedOut is what its watch has found, if anything.
func (c *connection) logEnd(signedOut error) {
	cause := context.Cause(c.ctx)
	if errors.Is(cause, errLeft) {
		return
	}
	why := cause.Error()
	if denied, ok := errors.AsType[*account.DeniedError](signedOut); ok {
		why = denied.Reason
	}
	c.server.RefusalLog.Info("an SFTP connection was ended", "who", c.partner, "from", c.from, "cause", why)
}

// clipped makes a client's text fit for the log. A key may have been given in place of a name.
func clipped(text string) string {
	text = account.WithoutKeys(text)
	return text[:min(len(text), maxLogged)]
}
