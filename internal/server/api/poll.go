package api

import (
	"cmp"
	"encoding/xml"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/transfer"
)

const (
	defaultListSize = 1000
	defaultFeedSize = 100
)

type messageList struct {
	XMLName  xml.Name             `json:"-" xml:"messages"`
	Messages []wire.ListedMessage `json:"messages" xml:"message"`
}

var listTypes = map[version]string{v3: typeXML, v4: typeJSON}

var emptyLists = map[version][]byte{v3: []byte("<messages/>"), v4: []byte(`{"messages":[]}`)}

// pollRequest asks what follows a partner's cursor.
type pollRequest struct {
	exchange.Poll
	version version
	wait    time.Duration
}

func (in *input) poll(v version) pollRequest {
	poll := exchange.Poll{Partner: in.partner(), Topic: in.param("topicName"), PartnerTopic: in.param("partnerTopic")}
	if v == v4 {
		poll.PartnerReference = in.param("partnerExternalReference")
	}
	return pollRequest{poll, v, in.duration("wait")}
}

func (v version) parseList(in *input) pollRequest {
	if !in.accepts(listTypes[v]) {
		in.failFirst(problem.NotAcceptable, "this list is %s, which the Accept header excludes", listTypes[v])
	}
	r := in.poll(v)
	r.Group, r.Unacked, r.Limit = in.param("groupId"), in.flag("acked", "false"), int(in.number("size", 32, defaultListSize))
	if cursor := cmp.Or(in.param("lastMessageId"), in.param("lastMessageID")); cursor != "" {
		r.After = in.uuid("lastMessageId", cursor)
	}
	return r
}

// list tells a partner which messages follow its cursor.
func (s *Server) list(c *call, r pollRequest) error {
	wait, watch := s.waiting(c, r.Partner, r.wait)
	defer watch.Stop()
	return s.Mailboxes.Partner(c.principal, r.Partner).List(c.context(), r.Poll, wait, func(messages []exchange.Message) error {
		return c.sendList(r.version, messages)
	})
}

func (c *call) sendList(v version, messages []exchange.Message) error {
	if len(messages) == 0 {
		return c.send(http.StatusOK, listTypes[v], emptyLists[v])
	}
	list := messageList{Messages: make([]wire.ListedMessage, len(messages))}
	for i, m := range messages {
		list.Messages[i] = wire.ListedMessage{
			MessageID: m.ID, MessageType: m.Type, Group: m.Group, PartnerTopic: m.PartnerTopic,
			ContentType: m.ContentType, Reference: m.PartnerReference, Metadata: m.Metadata, FileName: m.FileName,
		}
	}
	if v == v4 {
		return sendJSON(c, http.StatusOK, list)
	}
	body, err := xml.Marshal(list)
	if err != nil {
		return err
	}
	return c.send(http.StatusOK, typeXML, body)
}

func (v version) parseNext(in *input) pollRequest {
	if v == v3 && !in.accepts(typeXML) {
		in.failFirst(problem.NotAcceptable, "this API serves %s, which the Accept header excludes", typeXML)
	}
	cursor, r := in.messageID(), in.poll(v)
	r.After = cursor
	return r
}

// next serves the message that follows a partner's cursor.
func (s *Server) next(c *call, r pollRequest) error {
	v := r.version // the function below would move all of r to the heap
	wait, watch := s.waiting(c, r.Partner, r.wait)
	defer watch.Stop()
	return s.Mailboxes.Partner(c.principal, r.Partner).Next(c.context(), r.Poll, wait, func(download mailbox.Download) error {
		c.setLabels(&download.Message, v)
		return s.deliver(c, transfer.Download{Source: download, NeedsIfRange: true})
	})
}

type feedRequest struct {
	mailbox.FeedQuery
	wait time.Duration
}

func parseFeed(in *input) feedRequest {
	size, wait := in.number("size", 32, defaultFeedSize), in.duration("wait")
	after, err := wire.ParseCursor(in.param("after"))
	if err != nil {
		in.fail("after: %v", err)
	}
	// A repeated parameter adds its types: to read only the first would skip events.
	types, err := wire.ParseEventTypes(strings.Join(in.query["types"], ","))
	if err != nil {
		in.fail("types: %v", err)
	}
	return feedRequest{mailbox.FeedQuery{After: after, Size: int(size), Types: types}, wait}
}

// feed tells an application which events follow its cursor.
func (s *Server) feed(c *call, r feedRequest) error {
	wait, watch := s.waiting(c, "", r.wait)
	defer watch.Stop()
	return s.Mailboxes.App(c.principal).Feed(c.context(), r.FeedQuery, wait, marshal, func(page []byte) error {
		return c.send(http.StatusOK, typeJSON, page)
	})
}
