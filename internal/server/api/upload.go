package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

// version is one of MES's two partner APIs.
type version string

const (
	v3 version = "v3"
	v4 version = "v4"
)

func (v version) parseUpload(in *input) mailbox.Upload {
	upload := in.upload()
	if v == v4 {
		in.readLabels(&upload.Message)
	} else {
		m := &upload.Message
		m.ContentType, m.TypeParameters = mimepart.SplitType(in.header("Content-Type"))
		if m.ContentType != typeXML && m.ContentType != "text/xml" {
			in.failFirst(problem.UnsupportedType, "this API takes only application/xml; /api/partner/v4 takes other types")
		}
		upload.XML = true
	}
	in.checkFraming()
	return upload
}

// upload stores a partner's message.
func (s *Server) upload(c *call, upload mailbox.Upload) error {
	defer s.watchBody(c, &upload, upload.Message.Partner).Stop()
	return c.sendStored(s.Mailboxes.Partner(c.principal, upload.Message.Partner).Send(c.context(), upload))
}

func parsePublish(in *input) mailbox.Upload {
	upload := in.upload()
	m := &upload.Message
	m.Topic, m.Group = in.param("topicName"), in.param("groupId")
	in.readLabels(m)
	if m.Topic == "" {
		in.fail("the topicName parameter is missing or blank")
	}
	// MES looks into the metadata only after the role and the media type.
	m.Metadata, upload.LabelFlaw = parseMetadata(in.header("mes-metadata"))
	in.checkFraming()
	return upload
}

// publish stores an application's message for a partner.
func (s *Server) publish(c *call, upload mailbox.Upload) error {
	defer s.watchBody(c, &upload, "").Stop()
	return c.sendStored(s.Mailboxes.App(c.principal).Publish(c.context(), upload))
}

// upload reads what all uploads have in common.
func (in *input) upload() mailbox.Upload {
	size := in.request.ContentLength
	return mailbox.Upload{
		Message: exchange.Message{
			ID: in.messageID(), Partner: in.partner(), Type: in.requiredHeader("message-type"), Door: exchange.DoorHTTP,
			// Not read by in.header, since a name is never a reason to refuse.
			FileName: mimepart.FileName(in.request.Header.Get("Content-Disposition")),
		},
		Body: &in.body, Size: size, BodyFlaw: in.checkRange(size), Wrapping: wrapping{in.call}, TraceParent: in.span.TraceParent(),
	}
}

// checkFraming refuses an upload that would be stored without its body: for
// HTTP/1.0, net/http drops a Transfer-Encoding and reports an empty one.
func (in *input) checkFraming() {
	if r := in.request; !r.ProtoAtLeast(1, 1) && r.Header["Content-Length"] == nil {
		in.failFirst(problem.InvalidRequest, "an upload over HTTP/1.0 needs a Content-Length")
	}
}

// readLabels reads the labels that the v3 upload lacks.
func (in *input) readLabels(m *exchange.Message) {
	m.ContentType, m.TypeParameters = mimepart.SplitType(in.requiredHeader("Content-Type"))
	if m.ContentType == "" {
		in.fail("the Content-Type header must name one media type, such as application/xml")
	}
	m.PartnerTopic, m.PartnerReference = in.header("partner-topic"), in.header("partner-external-reference")
}

func (c *call) sendStored(stored mailbox.Stored, err error) error {
	if err != nil {
		return formProblem(err)
	}
	if stored.Earlier != nil {
		c.markRepeat(stored.Earlier, &stored.Message)
	}
	return c.send(http.StatusCreated, "", nil)
}

func (c *call) markRepeat(earlier, repeat *exchange.Message) {
	c.Header().Set(wire.HeaderReplayed, "true")
	c.Header().Set(wire.HeaderStoredAt, earlier.StoredAt.UTC().Format(time.RFC3339))
	if earlier.Type == "" {
		return // an old MES kept no labels
	}
	// A row of an earlier release has lost its parameters.
	sameParameters := earlier.TypeParameters == "" || strings.EqualFold(earlier.TypeParameters, repeat.TypeParameters)
	// The name is not compared: commands fail on any label that differs, and a copy of a file is no mistake.
	var differ []string
	for name, same := range map[string]bool{
		"message-type":               earlier.Type == repeat.Type,
		"Content-Type":               earlier.ContentType == repeat.ContentType && sameParameters,
		"partner-topic":              earlier.PartnerTopic == repeat.PartnerTopic,
		"partner-external-reference": earlier.PartnerReference == repeat.PartnerReference,
		"topicName":                  earlier.Topic == repeat.Topic,
		"groupId":                    earlier.Group == repeat.Group,
		"mes-metadata":               maps.Equal(earlier.Metadata, repeat.Metadata),
	} {
		if !same {
			differ = append(differ, name)
		}
	}
	if len(differ) > 0 {
		slices.Sort(differ)
		c.Header().Set(wire.HeaderLabelsDiffer, strings.Join(differ, ", "))
	}
}

func (s *Server) receipt(c *call, r messageRequest) error {
	receipt, err := s.Mailboxes.Partner(c.principal, r.partner).Receipt(c.context(), r.id)
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, receipt)
}
