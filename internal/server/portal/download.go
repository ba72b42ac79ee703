package portal

import (
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/transfer"
)

// downloadPolicy keeps a file from running as the portal's own page, should a browser show it after all.
const downloadPolicy = "sandbox; default-src 'none'"

// idTail is how much of an id's end tells files without a name apart. An id's beginning may be a time.
const idTail = 8

func (c *call) download() error {
	// A download marks its file as collected, so it is held to the rule for a form.
	asForm := *c.request
	if asForm.Method = http.MethodPost; c.portal.origins.Check(&asForm) != nil {
		return errOtherSite
	}
	id, err := c.messageID()
	if err != nil {
		return err
	}
	source, err := c.mailbox.Open(c.context(), id)
	if err != nil {
		return err
	}
	defer source.Close()
	download := transfer.Download{Source: *source, Name: nameOfWaiting(&source.Message), Log: c.portal.Log.With("requestId", c.Header().Get(wire.HeaderRequestID))}
	// The policy lets a page load scripts from the portal, and a file must not pass for one.
	source.Message.ContentType, source.Message.TypeParameters = filename.Binary, ""
	c.Header().Set("Content-Security-Policy", downloadPolicy)

	download.Watch = c.portal.SignIn.Watch(&c.session, c.partner, func() {
		_ = http.NewResponseController(c).SetWriteDeadline(time.Now()) // a test's recorder has no deadlines
	})
	defer func() { // Send panics when the session has ended
		if ended := download.Watch.Err(); ended != nil {
			c.NoteRefusal(problem.From(ended))
		}
	}()
	err = download.Send(c, c.request)
	if err != nil {
		c.Header().Set("Content-Security-Policy", policy) // a page follows
	}
	return err
}

// nameOfWaiting makes up a name that a person can read for a message without one, such as "Invoice-3f9a61c2.xml".
func nameOfWaiting(m *exchange.Message) string {
	if m.FileName != "" {
		return m.FileName
	}
	kind := strings.NewReplacer("/", "-", `\`, "-").Replace(m.Type)
	id := string(m.ID)
	return filename.Clean(kind + "-" + id[max(len(id)-idTail, 0):] + filename.Extension(m.ContentType))
}
