package api

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/server/problem"
)

// maxLogged bounds each text of a client's in the log.
const maxLogged = 300

// log writes the lines of a call that has ended.
func (s *Server) log(c *call, e *endpoint) {
	ctx := context.Background()
	switch p := c.refusal; {
	case p == nil || p.Code == problem.NothingNew || c.context().Err() != nil && p.Cause != nil:
		// An empty mailbox is no trouble, nor is work that ended because its client left.
	case p.Cause != nil:
		s.Log.LogAttrs(ctx, slog.LevelError, "a request failed", append(c.attributes(e), slog.Any("error", p.Cause))...)
	case p.Denied != nil:
		s.RefusalLog.LogAttrs(ctx, slog.LevelInfo, "a sign-in was refused", append(c.attributes(e), slog.String("cause", p.Denied.Reason))...)
	case p.Code == problem.InvalidXML: // its detail may quote the payload
		s.RefusalLog.LogAttrs(ctx, slog.LevelInfo, "a request was refused", c.attributes(e)...)
	default:
		level := slog.LevelInfo
		if p.Status >= http.StatusInternalServerError {
			level = slog.LevelWarn
		}
		s.RefusalLog.LogAttrs(ctx, level, "a request was refused", append(c.attributes(e), slog.String("detail", clipped(p.Detail)))...)
	}

	level := slog.LevelDebug
	if s.Config.Log.Requests {
		level = slog.LevelInfo
	} else if !s.RequestLog.Enabled(ctx, level) {
		return
	}
	line := slog.NewRecord(time.Now(), level, "request", 0)
	line.AddAttrs(append(c.attributes(e), slog.Float64("seconds", time.Since(c.began).Round(time.Microsecond).Seconds()))...)
	_ = s.RequestLog.Handler().Handle(ctx, line) // whatever log.level is; a log that fails has no second channel
}

// attributes say who asked about what, and how it ended. A relayed path and the
// query are left out, since they may hold account numbers.
func (c *call) attributes(e *endpoint) []slog.Attr {
	attrs := []slog.Attr{
		slog.String("requestId", c.id), slog.String("method", clipped(c.request.Method)), slog.String("route", e.pattern), slog.Int("status", c.status),
	}
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, clipped(value)))
		}
	}
	add("who", c.who)
	add("bpId", c.ownHeader("Bp-Id"))
	add("from", c.request.RemoteAddr)
	if e.parameter != "" {
		add(e.parameter, c.parameter)
	}
	if e.pattern == relayPattern {
		add("target", string(c.target))
		add("guid", string(c.guid))
	}
	add("state", string(c.state))
	if c.refusal != nil {
		add("code", string(c.refusal.Code))
	} else {
		add("code", string(c.code))
	}
	return attrs
}

// clipped makes a client's text fit for the log. A key may have been given in place of an id.
func clipped(text string) string {
	text = account.WithoutKeys(text)
	return text[:min(len(text), maxLogged)]
}
