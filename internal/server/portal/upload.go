package portal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

const (
	// The script sends a file as it is, and its labels percent-encoded in these headers. Proxies log a query.
	nameHeader = "Portal-File-Name"
	kindHeader = "Portal-File-Kind"

	// maxFormFiles bounds a form that is sent without the script, and maxFormFields its other parts.
	maxFormFiles  = 1000
	maxFormFields = 8
	maxField      = 8 << 10
)

var (
	errNoKind       = refusal(problem.InvalidRequest, "Choose what kind of file it is.")
	errNoFile       = refusal(problem.InvalidRequest, "Choose a file to send.")
	errFormBrokeOff = refusal(problem.InvalidRequest, "The form did not arrive in one piece. Any file that is not listed here was not sent.")
	errTooManyFiles = refusal(problem.TooLarge, fmt.Sprintf("Only %d files can be sent at once. Any file that is not listed here was not sent.", maxFormFiles))
)

// result is how the sending of one file has ended. What became of it afterwards is its outcome.
type result struct {
	Name  string `json:"-"`
	Tone  tone   `json:"tone"`
	Label string `json:"label"`
	Text  string `json:"text"`
	// New means that the file is now at the top of the list.
	New bool `json:"new"`
	// Retry means that sending the same file again can help.
	Retry bool `json:"retry"`

	status int
}

// offer is a file as the browser sends it.
type offer struct {
	name, kind string
	body       io.Reader
	// size is -1 if it is not known.
	size int64
}

// uploadFile takes one file from the script.
func (c *call) uploadFile() error {
	header := c.request.Header
	if err := c.checkFormToken(header.Get(formTokenHeader)); err != nil {
		return err
	}
	name, badName := url.PathUnescape(header.Get(nameHeader))
	kind, badKind := url.PathUnescape(header.Get(kindHeader))
	// Only the declared length tells a whole body of HTTP/1.0 from none.
	if badName != nil || badKind != nil || !c.request.ProtoAtLeast(1, 1) && header["Content-Length"] == nil {
		return errBadForm
	}
	limits, err := c.sendLimits()
	if err != nil {
		return err
	}
	watch := c.watchUpload()
	sent, err := c.sendFile(offer{name, kind, c.Body(watch), c.request.ContentLength}, limits)
	if c.endUpload(watch); err != nil {
		return err
	}
	answer, _ := json.Marshal(sent) // it holds only texts and truths
	c.send(sent.status, "application/json", answer)
	return nil
}

// uploadForm takes the files of a form that was sent without the script. Each stands or falls alone.
func (c *call) uploadForm() error {
	limits, err := c.sendLimits()
	if err != nil {
		return err
	}
	watch := c.watchUpload()
	c.results, err = c.sendFilesOfForm(c.Body(watch), limits)
	if c.endUpload(watch); watch.Err() != nil {
		return watch.Err()
	}
	switch {
	case errors.Is(err, errFormBrokeOff) || errors.Is(err, errTooManyFiles) || errors.Is(err, errNoFile):
		c.results = append(c.results, c.refusedFile("", err, limits))
	case err != nil:
		return err
	}
	status := http.StatusOK
	for _, r := range c.results {
		status = max(status, r.status)
	}
	return c.renderSendPage(status)
}

// sendFilesOfForm relies on a browser's sending the fields in the page's order, with the files last.
func (c *call) sendFilesOfForm(body io.Reader, limits sendLimits) (results []result, _ error) {
	_, parameters, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type")) // without a boundary, the reader fails
	// A file that is refused must still be read past, so the limit on each does not bound the form.
	form := multipart.NewReader(io.LimitReader(body, maxFormFiles*(limits.MaxSize+maxField)), parameters["boundary"])
	fields := url.Values{}
	for parts := 0; ; parts++ {
		part, err := form.NextRawPart()
		switch {
		case err == io.EOF && len(results) == 0: //nolint:errorlint // a form that is cut off gives a wrapped io.EOF
			return nil, errNoFile
		case err == io.EOF: //nolint:errorlint // as above
			return results, nil
		case err != nil || parts-len(results) > maxFormFields:
			return results, errFormBrokeOff
		case part.FileName() == "":
			value, _ := io.ReadAll(io.LimitReader(part, maxField)) // the next part shows a failure
			fields.Set(part.FormName(), string(value))
			continue
		case len(results) == maxFormFiles:
			return results, errTooManyFiles
		}
		if err := c.checkFormToken(fields.Get(formTokenField)); err != nil {
			return results, err
		}
		// Browsers escape a quote in a name so, and the script's upload of the same file must be the same message.
		name := strings.ReplaceAll(part.FileName(), "%22", `"`)
		sent, err := c.sendFile(offer{name, cmp.Or(fields.Get("kind"), fields.Get("other_kind")), part, -1}, limits)
		if err != nil {
			return results, err
		}
		results = append(results, sent)
	}
}

// sendFile words every refusal but the end of the session, which is its error.
func (c *call) sendFile(file offer, limits sendLimits) (result, error) {
	name, kind := filename.Clean(file.name), strings.TrimSpace(file.kind)
	if kind == "" {
		return c.refusedFile(name, errNoKind, limits), nil
	}
	stored, err := c.mailbox.SendFile(c.context(), mailbox.Upload{
		Message: exchange.Message{Type: kind, FileName: name, Door: exchange.DoorPortal},
		Body:    file.body, Size: file.size, TraceParent: c.TraceParent(),
		SignIn: func(ctx context.Context) error { return c.portal.SignIn.Recheck(ctx, &c.session) },
	})
	if err != nil && endsSession(problem.From(err)) {
		return result{}, err
	} else if err != nil {
		return c.refusedFile(name, err, limits), nil
	}
	c.NoteMessage(stored.Message.ID)
	if stored.Earlier != nil {
		return c.repeatedFile(name, stored.Earlier), nil
	}
	return result{Name: name, Tone: busy, Label: "Arrived", Text: "“Files you have sent” shows what becomes of it.", New: true, status: http.StatusOK}, nil
}

func (c *call) refusedFile(name string, err error, limits sendLimits) result {
	p := c.problemOf(err)
	refused := wordUploadRefusal(err, p, limits)
	refused.Name, refused.status = name, p.Status
	return refused
}

// repeatedFile also tells what became of the earlier one, which may be far down the list.
func (c *call) repeatedFile(name string, earlier *exchange.Message) result {
	repeat := result{Name: name, Tone: warn, Label: "Sent before", status: http.StatusOK,
		Text: "The very same file arrived on " + earlier.StoredAt.UTC().Format("2 January 2006") + ", so it was not sent again."}
	if receipt, err := c.mailbox.Receipt(c.context(), earlier.ID); err == nil {
		repeat.Text += " Its status is “" + outcomeOf(&receipt).Label + "”."
	}
	return repeat
}

// watchUpload breaks the reading of the body off when the session ends. The caller calls endUpload.
func (c *call) watchUpload() *signin.Watch {
	return c.portal.SignIn.Watch(&c.session, c.partner, func() {
		_ = http.NewResponseController(c).SetReadDeadline(time.Now()) // a test's recorder has no deadlines
	})
}

func (c *call) endUpload(watch *signin.Watch) {
	if watch.Stop(); watch.Err() != nil {
		c.Header().Set("Connection", "close") // its deadline was used to interrupt it
	}
	// A read that has failed ends the request's context, though the browser may still wait for the answer.
	c.request = c.request.WithContext(context.WithoutCancel(c.context()))
}
