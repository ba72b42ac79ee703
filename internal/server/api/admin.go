package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

func (s *Server) addAdmin(addRoute func(string, func(*call) error)) {
	hub := s.Hub
	add := func(method, path string, serve func(*call) error, parameters ...string) {
		addRoute(method+" /api/admin/v1"+path, func(c *call) error {
			if !c.principal.CanAdmin() {
				return lacksRole("@admin")
			}
			if err := checkParameters(c, parameters); err != nil {
				return err
			}
			return serve(c)
		})
	}
	add("GET", "/overview", showing(hub.Overview))
	add("GET", "/transactions", listing(hub.Transactions, func(in *input) admin.TransactionQuery {
		return admin.TransactionQuery{State: in.param("state"), Target: in.param("target"), Caller: in.param("caller"), Trouble: in.param("trouble"), Page: in.page()}
	}), paged("state", "target", "caller", "trouble")...)
	add("GET", "/transactions/{guid}", s.showTransaction, "body")
	add("POST", "/transactions/{guid}/cancel", orderAbout(relay.ParseGUID, hub.Cancel))
	add("POST", "/ledger/resolve", order(hub.Resolve))
	add("POST", "/ledger/reprocess", order(hub.Reprocess))
	add("POST", "/ledger/purge", order(hub.Purge))
	add("POST", "/ledger/settle", order(hub.Settle))
	add("POST", "/targets/{target}/pause", orderAbout(targetName, hub.Pause))
	add("POST", "/targets/{target}/resume", orderAbout(targetName, hub.Resume))
	add("GET", "/messages", listing(hub.Messages, func(in *input) admin.MessageQuery {
		return admin.MessageQuery{
			Direction: in.param("direction"), Partner: in.param("bpId"), Reference: in.param("partnerExternalReference"),
			Status: in.param("status"), Unseen: in.flag("seen", "false"), Page: in.page(),
		}
	}), paged("direction", "bpId", "partnerExternalReference", "status", "seen")...)
	add("GET", "/messages/{messageId}", listing(hub.Story, func(in *input) string { return string(in.messageID()) }))
	add("GET", "/messages/{messageId}/body", s.showBody, "direction")
	add("POST", "/messages/{messageId}/rescan", orderAbout(messageID, hub.Rescan))
	add("POST", "/messages/{messageId}/release", orderAbout(messageID, hub.Release))
	add("POST", "/messages/{messageId}/seen", orderAbout(messageID, hub.MarkSeen))
	add("GET", "/outbox", showing(hub.OutboxStatus))
	add("POST", "/outbox/retry", order(hub.RetrySink))
	add("POST", "/outbox/drop", order(hub.DropSink))
	add("POST", "/outbox/park", order(hub.ParkEvent))
	add("GET", "/outbox/parked", listing(hub.ParkedEvents, func(in *input) admin.ParkedQuery {
		return admin.ParkedQuery{Sink: in.param("sink"), After: in.param("after"), Size: int(in.number("size", 32, 0))}
	}), "sink", "after", "size")
	add("POST", "/outbox/parked/retry", order(hub.RetryParked))
	add("POST", "/outbox/parked/drop", order(hub.DropParked))
	add("POST", "/jobs", order(func(ctx context.Context, actor string, order admin.JobOrder) (admin.Job, error) {
		return hub.RunJob(ctx, actor, order, problem.Explain)
	}))
	add("GET", "/jobs/{id}", listing(hub.Job, func(in *input) job.ID { return job.ID(in.parameter) }))
	add("GET", "/search", listing(hub.Search, func(in *input) string { return in.param("q") }), "q")
	add("POST", "/tokens/revoke", order(hub.Revoke))
	add("GET", "/audit", listing(hub.Audit, func(in *input) admin.AuditQuery {
		return admin.AuditQuery{Subject: in.param("subject"), Page: in.page()}
	}), paged("subject")...)
}

func (s *Server) showTransaction(c *call) error {
	in := input{call: c}
	withBodies := in.flag("body", "true")
	guid, err := relay.ParseGUID(c.parameter)
	if err = cmp.Or(err, in.err); err != nil {
		return err
	}
	detail, err := s.Hub.Transaction(c.context(), c.principal.Subject, guid, withBodies)
	return answer(c, detail, err)
}

func (s *Server) showBody(c *call) error {
	in := input{call: c}
	id := in.messageID()
	direction, err := admin.ParseDirection(in.param("direction"))
	if err = cmp.Or(in.err, err); err != nil {
		return err
	}
	preview, err := s.Hub.Preview(c.context(), c.principal.Subject, exchange.Key{Direction: direction, ID: id})
	return answer(c, preview, err)
}

func targetName(text string) (string, error) { return strings.TrimSpace(text), nil }

func messageID(text string) (exchange.MessageID, error) {
	var in input
	id := in.uuid("the message id", text)
	return id, in.err
}

func answer[Result any](c *call, result Result, err error) error {
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, result)
}

// showing serves a read that has no query.
func showing[Result any](show func(context.Context) (Result, error)) func(*call) error {
	return func(c *call) error {
		result, err := show(c.context())
		return answer(c, result, err)
	}
}

// listing serves a read whose query is in the URL.
func listing[Query, Result any](list func(context.Context, Query) (Result, error), parse func(*input) Query) func(*call) error {
	return func(c *call) error {
		in := input{call: c}
		query := parse(&in)
		if in.err != nil {
			return in.err
		}
		result, err := list(c.context(), query)
		return answer(c, result, err)
	}
}

// order serves a deed whose details are in a JSON body, which may be empty.
func order[Order, Result any](do func(ctx context.Context, actor string, order Order) (Result, error)) func(*call) error {
	return func(c *call) error {
		order, err := readOrder[Order](c)
		if err != nil {
			return err
		}
		result, err := do(c.context(), c.principal.Subject, order)
		return answer(c, result, err)
	}
}

// orderAbout is order for a deed whose subject is in the path.
func orderAbout[Subject, Result any](parse func(string) (Subject, error), do func(context.Context, string, Subject, admin.Why) (Result, error)) func(*call) error {
	return func(c *call) error {
		subject, err := parse(c.parameter)
		if err != nil {
			return err
		}
		return order(func(ctx context.Context, actor string, why admin.Why) (Result, error) {
			return do(ctx, actor, subject, why)
		})(c)
	}
}
