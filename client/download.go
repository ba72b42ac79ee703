package client

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// ErrDigestMismatch reports a download whose content does not have the digest that
// was asked for, or the one that the hub has named.
var ErrDigestMismatch = errors.New("the message does not have the expected SHA-256")

// Download names a message to fetch.
type Download struct {
	ID wire.MessageID
	// Partner is set by a partner, for a message that was published for it. An
	// application leaves it blank, for a message that a partner has sent. A partner
	// that signs in to its account may leave it blank too.
	Partner string
	// SHA256, if set, is the digest that the content must have, in hexadecimal.
	// With or without it, the content is checked against the digest that the hub has stored.
	SHA256 string
	// Resume lets [Client.DownloadFile] go on from where an earlier call or process was
	// cut off. What has come stays until then in a hidden file beside the path.
	Resume bool

	Progress ProgressFunc
}

// Message describes what was downloaded.
type Message struct {
	ID          wire.MessageID
	ContentType string
	Size        int64
	// SHA256 is the content's digest in hexadecimal.
	SHA256 string
	// FileName is what the sender called the file, or blank. It has no folders and no
	// control characters, but may be taken, hidden, or one that the system forbids.
	FileName string
	// PartnerTopic, Reference and Metadata are set only for a partner.
	PartnerTopic string
	Reference    string
	Metadata     map[string]string
}

// Download writes a message to w. What is written cannot be taken back, so the
// message goes to a temporary file first, and to w only once it is whole and checked.
// A try that breaks off is continued by the next.
func (c *Client) Download(ctx context.Context, download Download, w io.Writer) (Message, error) {
	return writeWhole(w, func(part *partial) (Message, error) { return c.download(ctx, download, part) })
}

// NextQuery selects the outbound message that follows another. A blank filter selects all.
type NextQuery struct {
	Partner string
	// After is the last message that the partner has handled. [Client.List] gives the first.
	After wire.MessageID

	Topic        string
	PartnerTopic string
	Reference    string

	// Wait is how long the hub waits for a message: two minutes at most.
	Wait time.Duration
}

// Next is [Client.Download] for the message after a partner's last one, confirmed
// or not. If there is none yet, found is false and nothing is written.
func (c *Client) Next(ctx context.Context, query NextQuery, w io.Writer) (message Message, found bool, err error) {
	r, err := partnerRequest(query.Partner, query.After, "/next")
	if err != nil {
		return Message{}, false, err
	}
	r.wait = query.Wait
	r.query = url.Values{"topicName": {query.Topic}, "partnerTopic": {query.PartnerTopic}, "partnerExternalReference": {query.Reference}}
	message, err = writeWhole(w, func(part *partial) (Message, error) { return c.fetch(ctx, r, Download{}, part) })
	if response, ok := errors.AsType[*ResponseError](err); ok && response.Code == wire.ProblemNothingNew {
		return Message{}, false, nil
	}
	return message, err == nil, err
}

// writeWhole lets fill make a temporary file, and copies that to w if it succeeds.
func writeWhole(w io.Writer, fill func(*partial) (Message, error)) (Message, error) {
	file, err := temporaryFile()
	if err != nil {
		return Message{}, err
	}
	defer discard(file)
	message, err := fill(&partial{file: file})
	if err != nil {
		return Message{}, err
	}
	_, err = io.Copy(w, io.NewSectionReader(file, 0, message.Size))
	return message, err
}

func (c *Client) download(ctx context.Context, download Download, into *partial) (Message, error) {
	id, err := parseID(download.ID)
	if err != nil {
		return Message{}, err
	}
	download.ID = id
	r := request{method: http.MethodGet, path: internalMessages + "/" + string(id), header: http.Header{}}
	if download.Partner != "" {
		r.path, r.header = partnerMessages+"/"+string(id), http.Header{headerPartner: {download.Partner}}
	}
	message, err := c.fetch(ctx, r, download, into)
	if refusal, ok := errors.AsType[*ResponseError](err); ok && refusal.partner != "" && download.Partner == "" {
		download.Partner = refusal.partner
		return c.download(ctx, download, into)
	}
	return message, err
}

// fetch makes the answer to r the file's content. After an error the file may hold a part.
func (c *Client) fetch(ctx context.Context, r request, download Download, into *partial) (Message, error) {
	var message Message
	r.continues = into
	r.read = func(response *http.Response, body io.Reader) (err error) {
		if message, err = describe(response.Header, download.ID); err != nil {
			return err
		}
		return into.receive(response, body, download.Progress)
	}
	err := c.do(ctx, r)
	if err == nil {
		message.Size = into.size
		message.SHA256, err = into.check(download.SHA256)
	}
	if into.isToBlame(err) {
		*into = partial{file: into.file, neverResume: true}
		return c.fetch(ctx, r, download, into)
	}
	return message, err
}

// describe reads a download's headers. Where id is blank, they must name the message.
func describe(header http.Header, id wire.MessageID) (Message, error) {
	id, err := wire.ParseMessageID(cmp.Or(string(id), header.Get(headerMessageID)))
	if err != nil {
		return Message{}, fmt.Errorf("the hub names the message %.60q, which is %w", header.Get(headerMessageID), err)
	}
	message := Message{
		ID: id, ContentType: header.Get("Content-Type"), FileName: fileNameIn(header),
		PartnerTopic: header.Get(headerPartnerTopic), Reference: header.Get(headerReference),
	}
	if encoded := header.Get(headerMetadata); encoded != "" {
		if err := json.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))).Decode(&message.Metadata); err != nil {
			return Message{}, fmt.Errorf("the message's metadata cannot be read: %w", err)
		}
	}
	return message, nil
}
