package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// adminHandler serves a principal whom admin has let in. Its result is sent as JSON.
type adminHandler func(*input, *admin.Reader) (any, error)

// adminEndpoint makes a row of the operators' API, which takes only the named parameters.
// Auditors may call it if it only reads.
func (s *Server) adminEndpoint(method, path string, serve adminHandler, parameters ...string) endpoint {
	who := callers{kind: operators}
	if method == http.MethodGet {
		who.kind = operatorsAndAuditors
	}
	return newEndpoint(method+" /api/admin/v1"+path, who, func(c *call) error {
		reader, err := s.Hub.Reader(c.principal)
		if err != nil {
			return err
		}
		if err := c.in.checkParameters(parameters); err != nil {
			return err
		}
		result, err := serve(&c.in, reader)
		if err != nil {
			return err
		}
		if _, waits := result.(admin.Asked); waits {
			return sendJSON(c, http.StatusAccepted, result)
		}
		return sendJSON(c, http.StatusOK, result)
	})
}

func (s *Server) adminEndpoints() (rows []endpoint) {
	add := func(method, path string, serve adminHandler, parameters ...string) {
		rows = append(rows, s.adminEndpoint(method, path, serve, parameters...))
	}
	for _, action := range admin.Actions {
		add("POST", action.Path, s.acting(action))
	}
	add("GET", "/overview", func(in *input, reader *admin.Reader) (any, error) { return reader.Overview(in.context()) })
	add("GET", "/transactions", querying((*admin.Reader).Transactions, func(in *input) admin.TransactionQuery {
		return admin.TransactionQuery{
			State: in.param("state"), Target: in.param("target"), Caller: in.param("caller"), Trouble: in.param("trouble"),
			Fields: in.query[fieldParameter], Page: in.page(),
		}
	}), paged("state", "target", "caller", "trouble", fieldParameter)...)
	add("GET", "/transactions/{guid}", showTransaction, "body")
	add("GET", "/messages", querying((*admin.Reader).Messages, func(in *input) admin.MessageQuery {
		return admin.MessageQuery{
			Direction: in.param("direction"), Partner: in.param("bpId"), Reference: in.param("partnerExternalReference"),
			Name: in.param("fileName"), Door: in.param("door"), Records: in.flag("records", "true"),
			Status: in.param("status"), Unseen: in.flag("seen", "false"), Page: in.page(),
		}
	}), paged("direction", "bpId", "partnerExternalReference", "fileName", "door", "records", "status", "seen")...)
	add("GET", "/messages/{messageId}", querying((*admin.Reader).Item, func(in *input) string { return string(in.messageID()) }))
	add("GET", "/messages/{messageId}/body", querying((*admin.Reader).Preview, func(in *input) exchange.Key {
		return exchange.Key{ID: in.messageID(), Direction: in.direction()}
	}), "direction")
	rows[len(rows)-1].callers.kind = operators
	add("GET", "/outbox", func(in *input, reader *admin.Reader) (any, error) { return reader.OutboxStatus(in.context()) })
	add("GET", "/outbox/parked", querying((*admin.Reader).ParkedEvents, func(in *input) admin.ParkedQuery {
		return admin.ParkedQuery{Sink: in.param("sink"), After: in.param("after"), Size: int(in.number("size", 32, 0))}
	}), "sink", "after", "size")
	add("GET", "/jobs/{id}", querying((*admin.Reader).Job, func(in *input) job.ID { return job.ID(in.parameter) }))
	add("GET", "/search", querying((*admin.Reader).Search, func(in *input) string { return in.param("q") }), "q")
	add("GET", "/audit", querying((*admin.Reader).Audit, func(in *input) admin.AuditQuery {
		return admin.AuditQuery{Subject: in.param("subject"), Page: in.page()}
	}), paged("subject")...)
	return append(rows, s.approvalEndpoints()...)
}

// acting serves an action, whose subject is in the path and whose request is the body.
func (s *Server) acting(action *admin.Action) adminHandler {
	return func(in *input, _ *admin.Reader) (any, error) {
		requested := admin.RequestedAction{Action: action.Name, Subject: in.parameter, Request: action.NewRequest()}
		if err := readRequest(in.call, requested.Request); err != nil {
			return nil, err
		}
		return s.Hub.Do(in.context(), in.principal, requested, problem.Explain)
	}
}

func showTransaction(in *input, reader *admin.Reader) (any, error) {
	withBodies := in.flag("body", "true")
	guid, err := relay.ParseGUID(in.parameter)
	if err = cmp.Or(err, in.err); err != nil {
		return nil, err
	}
	return reader.Transaction(in.context(), guid, withBodies)
}

// querying serves a read whose query is in the URL.
func querying[Query, Result any](read func(*admin.Reader, context.Context, Query) (Result, error), parse func(*input) Query) adminHandler {
	return func(in *input, reader *admin.Reader) (any, error) {
		query := parse(in)
		if in.err != nil {
			return nil, in.err
		}
		return read(reader, in.context(), query)
	}
}
