package route

import (
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/relay"
)

const (
	replyWidth = 8
	maxCoding  = 40
)

// replySpace is the namespace of reply ids. It may never change: a pending
// reply would be published twice.
var replySpace = uuid.MustParse("6f1c2f5e-0b7a-4c55-9d0e-77a1b3c4d5e6")

// ReplyID returns the id of the reply to a message.
func ReplyID(guid relay.GUID) exchange.MessageID {
	return exchange.MessageID(uuid.NewSHA1(replySpace, []byte(guid)).String())
}

// Replier publishes the answers of routed entries to their partners.
type Replier struct {
	Store    relay.Store
	Exchange *exchange.Exchange
	Trigger  chore.Trigger
}

// Chore publishes the pending replies, also those of routes that have left the config.
func (r Replier) Chore() chore.Chore {
	return chore.Chore{Name: "publish replies", Every: time.Second, Trigger: r.Trigger, Do: r.replyAll}
}

func (r Replier) replyAll(ctx context.Context) error {
	return relay.EachPage(ctx, r.Store, relay.Filter{ReplyPending: true, Due: true, Limit: relay.PageSize}, func(page []relay.Entry) error {
		return chore.Each(page, replyWidth, func(_ int, listed relay.Entry) error {
			return relay.PassOver(ctx, r.Store, &listed, r.reply(ctx, listed.GUID))
		})
	})
}

func (r Replier) reply(ctx context.Context, guid relay.GUID) error {
	entry, err := r.Store.EntryGet(ctx, guid)
	if err != nil || entry.Routing == nil || entry.Routing.Reply != relay.ReplyPending {
		return err
	}
	upload, err := replyTo(&entry)
	if err == nil {
		err = r.Exchange.Put(ctx, upload)
	}
	if err == nil {
		return r.Store.EntryReplied(ctx, guid, entry.Seq, "replied with message "+string(upload.Message.ID))
	}
	wait := backoff.Delay(entry.Postponed+1, time.Second, time.Minute)
	return relay.Postpone(ctx, r.Store, &entry, wait, "the reply could not be published: "+err.Error())
}

// replyTo must give the same bytes each time, so that a repeat is the same message.
func replyTo(entry *relay.Entry) (exchange.Upload, error) {
	fullType, body, err := replyBody(entry)
	contentType, parameters := keptType(fullType)
	metadata := codingOf(entry.Answer)
	metadata["inReplyTo"], metadata["code"] = string(entry.GUID), string(entry.Code)
	return exchange.Upload{
		Message: exchange.Message{
			Direction: exchange.Outbound, ID: ReplyID(entry.GUID), Partner: exchange.PartnerID(entry.Routing.Partner),
			Type: entry.Routing.ReplyType, Topic: entry.Routing.ReplyTopic, ContentType: contentType, TypeParameters: parameters,
			Metadata: metadata, Door: exchange.DoorRoute, SentBy: string(entry.Caller),
		},
		Content:     spool.FromBytes(body),
		TraceParent: entry.Request.Header.Get("Traceparent"),
	}, err
}

// keptType splits an answer's Content-Type, and leaves out what no message may
// have: a reply that was refused for it would never be published.
func keptType(fullType string) (bare, parameters string) {
	bare, parameters = mimepart.SplitType(strings.ReplaceAll(fullType, "\t", " "))
	switch {
	case bare == "" || len(bare) > exchange.MaxText:
		return "application/octet-stream", ""
	case len(bare+"; "+parameters) > exchange.MaxText || !utf8.ValidString(parameters) || strings.ContainsFunc(parameters, unicode.IsControl):
		return bare, ""
	}
	return bare, parameters
}

// codingOf says how an answer's bytes are to be read, unless they are plain
// UTF-8. It goes into the metadata, since a list has only the bare media type.
func codingOf(answer *relay.Answer) map[string]string {
	coding := map[string]string{}
	if answer == nil || answer.TooLarge {
		return coding
	}
	_, parameters, _ := mime.ParseMediaType(answer.Header.Get("Content-Type")) // nil if it cannot be read
	for name, value := range map[string]string{"charset": parameters["charset"], "contentEncoding": answer.Header.Get("Content-Encoding")} {
		value = strings.ToLower(value)
		if value != "" && value != "utf-8" && len(value) <= maxCoding && ascii.Printable(value) {
			coding[name] = value
		}
	}
	return coding
}

func replyBody(entry *relay.Entry) (contentType string, body []byte, err error) {
	answer := entry.Answer
	if answer != nil && !answer.TooLarge {
		return answer.Header.Get("Content-Type"), answer.Body, nil
	}
	problem := struct {
		Title  string     `json:"title"`
		Status int        `json:"status"`
		Detail string     `json:"detail"`
		Code   relay.Code `json:"code"`
	}{"The message was not executed", http.StatusGone, cancelReason(entry), entry.Code}
	if entry.Class == relay.ClassReversed {
		problem.Title, problem.Detail = "The message was reversed", "its outcome was not known, and the backend has undone whatever it did"
	} else if answer != nil {
		problem.Title, problem.Status = "The message was executed", answer.Status
		problem.Detail = fmt.Sprintf("the backend answered %d, but its answer was too large to keep", answer.Status)
	}
	body, err = json.Marshal(problem)
	return "application/problem+json", body, err
}

// cancelReason does not use the entry's Reason, which a postponement replaces.
func cancelReason(entry *relay.Entry) string {
	switch entry.SettledBy {
	case relay.ByGate:
		return "the hub cancelled it: it held malware, had expired, or did not carry its own id where the backend reads it"
	case relay.ByCheck:
		return "the hub cancelled it: it was too large for the backend, or lacked a value that the backend needs. Its receipt says which"
	default:
		return "an operator cancelled it"
	}
}
