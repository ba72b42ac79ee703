package api

import (
	"cmp"
	"encoding/xml"
	"errors"
	"net/http"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/server/problem"
)

const defaultListSize = 1000

// listed has its members in MES's order. The v3 list shows the first four.
type listed struct {
	ID               exchange.MessageID `json:"messageId" xml:"messageId"`
	Type             string             `json:"messageType" xml:"messageType"`
	Group            string             `json:"groupId,omitempty" xml:"groupId,omitempty"`
	PartnerTopic     string             `json:"partnerTopic,omitempty" xml:"partnerTopic,omitempty"`
	ContentType      string             `json:"contentType,omitempty" xml:"-"`
	PartnerReference string             `json:"partnerExternalReference,omitempty" xml:"-"`
	Metadata         map[string]string  `json:"metadata,omitempty" xml:"-"`
}

type messageList struct {
	XMLName  xml.Name `json:"-" xml:"messages"`
	Messages []listed `json:"messages" xml:"message"`
}

var emptyLists = map[version][]byte{v3: []byte("<messages/>"), v4: []byte(`{"messages":[]}`)}

func (in *input) poll(v version) exchange.Poll {
	poll := exchange.Poll{Partner: in.partner(), Topic: in.param("topicName"), PartnerTopic: in.param("partnerTopic")}
	if v == v4 {
		poll.PartnerReference = in.param("partnerExternalReference")
	}
	return poll
}

// list tells a partner which messages follow its cursor.
func (s *Server) list(c *call, v version) error {
	contentType := typeJSON
	if v == v3 {
		contentType = typeXML
	}
	if !c.accepts(contentType) {
		return problem.New(problem.NotAcceptable, "this list is %s, which the Accept header excludes", contentType)
	}
	in := input{call: c}
	poll, wait := in.poll(v), in.wait()
	poll.Group, poll.Unacked, poll.Limit = in.param("groupId"), in.flag("acked", "false"), int(in.number("size", 32, defaultListSize))
	if cursor := cmp.Or(in.param("lastMessageId"), in.param("lastMessageID")); cursor != "" {
		poll.After = in.uuid("lastMessageId", cursor)
	}
	if err := in.asPartner(auth.OutboundRead, poll.Partner); err != nil {
		return err
	}
	var messages []exchange.Message
	memory := s.lists.For(quota.User(poll.Partner))
	defer memory.Release()
	poll.Fresh = wait > 0 // what the replica lacks would bring no wake-up
	err := s.await(c, quota.User(poll.Partner), wait, s.sentTo(poll.Partner), func() (found bool, err error) {
		messages, err = s.Hub.Exchange.List(c.context(), poll, memory.Add)
		return len(messages) > 0 || poll.Limit == 0, err
	})
	if err != nil {
		return err
	}
	if len(messages) == 0 {
		return c.send(http.StatusOK, contentType, emptyLists[v])
	}
	list := messageList{Messages: make([]listed, len(messages))}
	for i, m := range messages {
		list.Messages[i] = listed{m.ID, m.Type, m.Group, m.PartnerTopic, m.ContentType, m.PartnerReference, m.Metadata}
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

// next serves the message that follows a partner's cursor.
func (s *Server) next(c *call, v version) error {
	if v == v3 && !c.accepts(typeXML) {
		return problem.New(problem.NotAcceptable, "this API serves %s, which the Accept header excludes", typeXML)
	}
	in := input{call: c}
	cursor := in.messageID()
	poll, wait := in.poll(v), in.wait()
	if err := in.asPartner(auth.OutboundRead, poll.Partner); err != nil {
		return err
	}
	poll.After, poll.Fresh = cursor, wait > 0
	err := s.await(c, quota.User(poll.Partner), wait, s.sentTo(poll.Partner), func() (bool, error) {
		err := s.serve(c, quota.User(poll.Partner), func() (*exchange.Payload, error) {
			payload, err := s.Hub.Exchange.Next(c.context(), poll)
			if err == nil {
				c.describe(&payload.Message, v)
			}
			return payload, err
		})
		if errors.Is(err, exchange.ErrNothingNew) {
			return false, nil
		}
		if errors.Is(err, exchange.ErrStillSearching) {
			err = problem.New(problem.Overloaded, "%v", err)
		}
		return true, err
	})
	if err == nil && c.status == 0 {
		return exchange.ErrNothingNew
	}
	return err
}
