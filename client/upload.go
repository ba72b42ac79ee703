package client

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// askFirstSize is the size above which a body waits for the hub's 100 Continue, so that a refusal is cheap.
const askFirstSize = 1 << 20

// Upload is a message to store.
type Upload struct {
	// Partner is the sender for [Client.Send], and the recipient for [Client.Publish]. A
	// sender that signs in to its account may leave it blank.
	Partner string
	// Type is the message's type, such as "Order".
	Type        string
	ContentType string
	// FileName, if set, is the name that the recipient is told. It loses its folders. It
	// is no part of a derived id, and a message that the hub has already keeps its first.
	FileName string
	// Body is read to its end, 8 GiB at most, before anything is sent. A
	// *bytes.Reader, *strings.Reader or *io.SectionReader is read in place and not
	// advanced, and its bytes must not change during the call. Any other reader is
	// copied to a temporary file, so that every try sends the same bytes.
	Body io.Reader

	// ID is the message's id. If it is blank, the id is derived from Partner, Type,
	// Topic and the content, so that the same content again is the same message.
	ID wire.MessageID
	// Key, if set, stands for the content in a derived id. It is the sender's own
	// name for the message, such as an invoice's number.
	Key string

	// PartnerTopic and Reference are the partner's own labels.
	PartnerTopic string
	Reference    string
	// Topic, Group and Metadata are for Publish, which needs a Topic.
	Topic    string
	Group    string
	Metadata map[string]string

	Progress ProgressFunc
}

// Stored is a message that the hub has committed.
type Stored struct {
	ID   wire.MessageID
	Size int64
	// SHA256 is the content's digest in hexadecimal, as in a receipt.
	SHA256 string
	// Repeat is set if the hub had the message already, perhaps from an earlier try
	// of the same call. An older hub does not say so.
	Repeat *Repeat
}

// Repeat is what the hub says of a message that it had already.
type Repeat struct {
	StoredAt time.Time `json:"storedAt,omitzero"`
	// LabelsDiffer names the headers and parameters for which the message keeps other values.
	LabelsDiffer []string `json:"labelsDiffer,omitempty"`
}

// Send stores a partner's message. The content's digest goes with it, so the hub
// refuses what was damaged on the way. After an error the message may be stored
// all the same, and sending the same upload again is safe.
func (c *Client) Send(ctx context.Context, upload Upload) (Stored, error) {
	return c.put(ctx, upload, request{path: partnerMessages, header: http.Header{}})
}

// Publish stores an application's message for a partner, as [Client.Send] does a partner's.
func (c *Client) Publish(ctx context.Context, upload Upload) (Stored, error) {
	r := request{path: internalMessages, header: http.Header{}, query: url.Values{"topicName": {upload.Topic}, "groupId": {upload.Group}}}
	if len(upload.Metadata) > 0 {
		metadata, _ := json.Marshal(upload.Metadata) // a map of strings always encodes
		r.header[headerMetadata] = []string{base64.StdEncoding.EncodeToString(metadata)}
	}
	return c.put(ctx, upload, r)
}

// put adds to r what both kinds of upload have, and makes the request.
func (c *Client) put(ctx context.Context, upload Upload, r request) (Stored, error) {
	switch {
	case upload.Body == nil:
		return Stored{}, inputError("the upload has no body")
	case upload.ID != "" && upload.Key != "":
		return Stored{}, inputError("ID and Key each decide the message's id, so give one of them")
	}
	content, err := snapshotOf(ctx, upload.Body)
	if err != nil {
		return Stored{}, err
	}
	defer content.close()
	stored := Stored{Size: content.Size(), SHA256: hex.EncodeToString(content.digest)}

	r.method, r.want = http.MethodPut, http.StatusCreated
	r.body, r.sent = content.SectionReader, upload.Progress
	for name, value := range map[string]string{
		headerPartner: upload.Partner, headerType: upload.Type, headerPartnerTopic: upload.PartnerTopic, headerReference: upload.Reference,
		"Content-Type": upload.ContentType, "Content-Digest": "sha-256=:" + base64.StdEncoding.EncodeToString(content.digest) + ":",
		headerDisposition: dispositionOf(upload.FileName),
	} {
		r.header[name] = []string{value}
	}
	if stored.ID, err = c.idFor(ctx, upload, content.digest, r); err != nil {
		return Stored{}, err
	}
	r.path += "/" + string(stored.ID)
	if stored.Size > askFirstSize {
		r.header.Set("Expect", "100-continue")
	}
	r.read = func(response *http.Response, _ io.Reader) error {
		stored.Repeat = repeatOf(response.Header)
		return nil
	}
	if err := c.do(ctx, r); err != nil {
		return Stored{}, err
	}
	return stored, nil
}

// idFor returns the id of the upload that r is to carry. A derived one must be the
// partner's own, and the same however it signs in, so the hub may have to name the sender.
func (c *Client) idFor(ctx context.Context, upload Upload, digest []byte, r request) (_ wire.MessageID, err error) {
	if upload.ID != "" {
		return parseID(upload.ID)
	}
	if upload.Partner == "" && r.path == partnerMessages {
		if _, err := c.prepare(ctx, r); err != nil { // bad input sends nothing
			return "", err
		}
		if upload.Partner, err = c.ownPartner(ctx); err != nil {
			return "", err
		}
	}
	return upload.derivedID(digest), nil
}

func repeatOf(header http.Header) *Repeat {
	if header.Get(wire.HeaderReplayed) != "true" {
		return nil
	}
	storedAt, _ := time.Parse(time.RFC3339, header.Get(wire.HeaderStoredAt)) // without it, the message is still stored
	return &Repeat{storedAt, strings.Fields(strings.ReplaceAll(header.Get(wire.HeaderLabelsDiffer), ",", " "))}
}
