package api

import (
	"cmp"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
	"github.com/waybill/waybill/internal/server/problem"
)

// version is one of MES's two partner APIs.
type version string

const (
	v3 version = "v3"
	v4 version = "v4"
)

func (v version) serve(serve func(*call, version) error) func(*call) error {
	return func(c *call) error { return serve(c, v) }
}

// upload stores a partner's message.
func (s *Server) upload(c *call, v version) error {
	if err := s.checkLength(c); err != nil {
		return err
	}
	in := input{call: c}
	m := exchange.Message{Direction: exchange.Inbound, ID: in.messageID(), Partner: in.partner(), Type: in.requiredHeader("message-type")}
	if v == v4 {
		in.describe(&m)
	} else {
		if m.ContentType, m.TypeParameters = mimepart.SplitType(in.header("Content-Type")); m.ContentType != typeXML && m.ContentType != "text/xml" {
			return problem.New(problem.UnsupportedType, "this API takes only application/xml; /api/partner/v4 takes other types")
		}
		m.ContentType = typeXML
	}
	if v == v4 && in.err == nil && c.principal.HasRole(auth.InboundWrite) {
		in.err = s.checkSentType(m.ContentType)
	}
	if err := in.asPartner(auth.InboundWrite, m.Partner); err != nil {
		return err
	}
	return s.store(c, quota.User(m.Partner), m, v == v3)
}

// publish stores an application's message for a partner.
func (s *Server) publish(c *call) error {
	if err := s.checkLength(c); err != nil {
		return err
	}
	in := input{call: c}
	m := exchange.Message{
		Direction: exchange.Outbound, ID: in.messageID(), Partner: in.partner(), Type: in.requiredHeader("message-type"),
		Topic: in.param("topicName"), Group: in.param("groupId"),
	}
	if in.describe(&m); m.Topic == "" {
		in.fail("the topicName parameter is missing or blank")
	}
	metadata := in.header("mes-metadata")
	err := cmp.Or(in.asApp(auth.OutboundWrite), s.checkSentType(m.ContentType))
	if err == nil {
		m.Metadata, err = parseMetadata(metadata)
	}
	if err != nil {
		return err
	}
	return s.store(c, appUser(c), m, false)
}

func (s *Server) checkLength(c *call) error {
	if limit := s.Config.Exchange.MaxBody.Bytes(); c.request.ContentLength > limit {
		return tooLarge(limit)
	}
	// For HTTP/1.0, net/http drops a Transfer-Encoding and reports an empty body.
	if r := c.request; !r.ProtoAtLeast(1, 1) && r.Header["Content-Length"] == nil {
		return problem.New(problem.InvalidRequest, "an upload over HTTP/1.0 needs a Content-Length")
	}
	return nil
}

// checkSentType lets a form pass, whose file has a type of its own.
func (s *Server) checkSentType(mediaType string) error {
	if mediaType == typeForm {
		return nil
	}
	return s.checkType(mediaType)
}

func (s *Server) checkType(mediaType string) error {
	if accepted := s.Config.Exchange.MediaTypes; len(accepted) > 0 && !slices.Contains(accepted, mediaType) {
		return problem.New(problem.NotAcceptable, "the media type %.100s is not accepted; these are: %s", mediaType, strings.Join(accepted, ", "))
	}
	return nil
}

func (in *input) describe(m *exchange.Message) {
	if m.ContentType, m.TypeParameters = mimepart.SplitType(in.requiredHeader("Content-Type")); m.ContentType == "" {
		in.fail("the Content-Type header must name one media type, such as application/xml")
	}
	m.PartnerTopic, m.PartnerReference = in.header("partner-topic"), in.header("partner-external-reference")
}

// store reads the body whole, and only then writes anything.
func (s *Server) store(c *call, holder quota.User, m exchange.Message, mustBeXML bool) error {
	if err := cmp.Or(s.Hub.Exchange.Check(&m), c.checkRange(c.request.ContentLength)); err != nil {
		return err
	}
	place := s.uploads.For(holder)
	if err := place.Add(1); err != nil {
		return err
	}
	defer place.Release()
	room := spoolShare{Reservation: s.spooled.For(holder), share: s.spooled.Share(), spool: s.Spool, limit: s.Config.Exchange.MaxBody.Bytes()}
	defer room.release()
	earlier, err := s.receive(c, &room, &m, mustBeXML)
	if err != nil {
		if problem.From(err).Code == problem.Unavailable && c.context().Err() == nil {
			s.Hub.Exchange.CleanUpSoon()
		}
		return err
	}
	if earlier != nil {
		c.markRepeat(earlier, &m)
	}
	return c.send(http.StatusCreated, "", nil)
}

// receive stores the message that the body holds, and gives m the type of that.
// For a repeat it returns the message as it was stored before.
func (s *Server) receive(c *call, room *spoolShare, m *exchange.Message, mustBeXML bool) (earlier *exchange.Message, err error) {
	sent, err := room.read(&c.body, c.request.ContentLength)
	if err != nil {
		return nil, err
	}
	if err := c.checkSpooled(sent); err != nil {
		return nil, err
	}
	asSent := exchange.Upload{Message: *m, Content: sent, TraceParent: c.span.TraceParent(), RepeatOnly: true}
	content, err := s.unwrap(c, room, m, sent)
	if err == nil && mustBeXML {
		err = checkXML(m, content)
	}
	if err == nil {
		earlier, err = s.Hub.Exchange.Receive(c.context(), exchange.Upload{Message: *m, Content: content, TraceParent: asSent.TraceParent})
	}
	if err == nil || content == sent || !isFinal(err) {
		return earlier, err
	}
	// MES and earlier releases stored a body as it came. A refusal of its retry
	// would tell the sender that nothing was stored, and to use a new id.
	earlier, repeatErr := s.Hub.Exchange.Receive(c.context(), asSent)
	if repeatErr != nil && isFinal(repeatErr) {
		return nil, err
	}
	*m = asSent.Message
	return earlier, repeatErr
}

func isFinal(err error) bool { return !problem.From(err).Retryable }

// checkXML drops a charset that is not true of the document, since a receiver
// would believe it before the document's own declaration.
func checkXML(m *exchange.Message, content *spool.Body) error {
	parameters := mimepart.Parameters(m.TypeParameters)
	if parameters["charset"] == "" {
		return xmlcheck.Check(content.Reader())
	}
	fits, err := xmlcheck.CheckAs(content.Reader(), parameters["charset"])
	if !fits {
		delete(parameters, "charset")
		_, m.TypeParameters = mimepart.SplitType(mime.FormatMediaType(m.ContentType, parameters))
	}
	return err
}

// The headers of a repeat's 201.
const (
	// ReplayedHeader is "true".
	ReplayedHeader = "Idempotent-Replayed"
	// StoredAtHeader is the time at which the message was stored before, in RFC 3339.
	StoredAtHeader = "Waybill-Stored-At"
	// LabelsDifferHeader lists the request's headers and parameters that were
	// ignored, because the message keeps other values.
	LabelsDifferHeader = "Waybill-Labels-Differ"
)

func (c *call) markRepeat(earlier, repeat *exchange.Message) {
	c.Header().Set(ReplayedHeader, "true")
	c.Header().Set(StoredAtHeader, earlier.StoredAt.UTC().Format(time.RFC3339))
	if earlier.Type == "" {
		return // an old MES kept no labels
	}
	// A row of an earlier release has lost its parameters.
	sameParameters := earlier.TypeParameters == "" || strings.EqualFold(earlier.TypeParameters, repeat.TypeParameters)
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
	if slices.Sort(differ); len(differ) > 0 {
		c.Header().Set(LabelsDifferHeader, strings.Join(differ, ", "))
	}
}
