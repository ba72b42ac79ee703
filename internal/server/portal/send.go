package portal

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

// maxChoices is how many kinds are shown side by side. More go into a menu.
const maxChoices = 6

type sendView struct {
	Kinds  kinds
	Limits sendLimits
	// Results are those of a form that was sent without the script.
	Results []result
	Sent    []sentFile
	// KeptFor is the least time for which a file is listed, and known when it comes again.
	KeptFor string
	// Before is where this page of the list begins and Older where the next does. Either can be zero.
	Before, Older int64
}

// kinds are the message types that the partner may send.
type kinds struct {
	Listed []string
	// Others means that any other type is taken too.
	Others bool
}

// Only returns the kind if there is nothing to choose.
func (k kinds) Only() string {
	if len(k.Listed) == 1 && !k.Others {
		return k.Listed[0]
	}
	return ""
}

// NeedMenu reports more kinds than fit side by side.
func (k kinds) NeedMenu() bool { return len(k.Listed) > maxChoices }

type sentFile struct {
	wire.Receipt
	Name    string
	Outcome outcome
}

func (c *call) sendPage() error {
	if !c.maySend() {
		return c.redirect("/files")
	}
	return c.renderSendPage(http.StatusOK)
}

func (c *call) renderSendPage(status int) (err error) {
	view := sendView{Results: c.results, KeptFor: roundedUp(c.portal.Retention), Before: c.position("before")}
	if view.Before == 0 && !c.fromScript() { // older pages have no form, and the script takes over only the lists
		if view.Kinds.Listed, view.Kinds.Others, err = c.mailbox.SendTypes(c.context()); err != nil {
			return err
		}
		if view.Limits, err = c.sendLimits(); err != nil {
			return err
		}
	}
	if view.Sent, view.Older, err = c.sentFiles(view.Before); err != nil {
		return err
	}
	p := page{Template: "send", Title: "Send files", Status: status, Self: "/"}
	if view.Before > 0 {
		p.Title, p.Self = "Older files you have sent", fmt.Sprint("/?before=", view.Before)
	}
	if p.Waiting, err = c.countWaiting(); err != nil {
		return err
	}
	return render(c, p, view)
}

// sentFiles returns a page of the partner's uploads, by whichever door they came.
func (c *call) sentFiles(before int64) (sent []sentFile, older int64, _ error) {
	messages, err := c.mailbox.Uploads(c.context(), before, pageSize+1)
	if err != nil {
		return nil, 0, err
	}
	messages, more := firstPage(messages)
	if more {
		older = messages[pageSize-1].Seq
	}
	for _, m := range messages {
		receipt, err := c.mailbox.Receipt(c.context(), m.ID)
		if errors.Is(err, exchange.ErrNotFound) {
			continue // it has expired just now
		} else if err != nil {
			return nil, 0, err
		}
		sent = append(sent, sentFile{receipt, nameOfSent(&receipt), outcomeOf(&receipt)})
	}
	return sent, older, nil
}

func nameOfSent(receipt *wire.Receipt) string {
	return cmp.Or(receipt.FileName, "A file without a name")
}
