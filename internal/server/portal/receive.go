package portal

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/mailbox"
)

type receiveView struct {
	Notice notice
	Files  []waitingFile
	// After is where this page of the list begins and Newer where the next does. Either can be zero.
	After, Newer int64
}

type waitingFile struct {
	mailbox.File
	// Answers is the name of the partner's file to which this is the reply.
	Answers string
}

func (c *call) receivePage() error { return c.renderReceivePage(http.StatusOK, notice{}) }

func (c *call) renderReceivePage(status int, news notice) error {
	view := receiveView{Notice: news, After: c.position("after")}
	files, err := c.mailbox.Files(c.context(), view.After, pageSize+1)
	if err != nil {
		return err
	}
	p := page{Template: "receive", Title: "Files for you", Status: status, Self: "/files", Waiting: howMany(files)}
	if view.After > 0 {
		p.Self = fmt.Sprint("/files?after=", view.After)
		if p.Waiting, err = c.countWaiting(); err != nil {
			return err
		}
	}
	files, more := firstPage(files)
	if more {
		view.Newer = files[pageSize-1].Message.Seq
	}
	for _, file := range files {
		answers, err := c.answeredBy(&file.Message)
		if err != nil {
			return err
		}
		file.Name = nameOfWaiting(&file.Message)
		view.Files = append(view.Files, waitingFile{file, answers})
	}
	return render(c, p, view)
}

// answeredBy returns the name of the upload that a message replies to, or "".
func (c *call) answeredBy(m *exchange.Message) (string, error) {
	id, notOne := wire.ParseMessageID(m.Metadata["inReplyTo"])
	if isReply := notOne == nil; !isReply || !c.maySend() {
		return "", nil
	}
	receipt, err := c.mailbox.Receipt(c.context(), id)
	if errors.Is(err, exchange.ErrNotFound) {
		return "", nil
	}
	return nameOfSent(&receipt), err
}

func (c *call) countWaiting() (string, error) {
	if !c.mayReceive() {
		return "", nil
	}
	files, err := c.mailbox.Files(c.context(), 0, pageSize+1)
	return howMany(files), err
}

// howMany counts no further than a page, so that a full mailbox costs no more than that.
func howMany(files []mailbox.File) string {
	switch {
	case len(files) == 0:
		return ""
	case len(files) > pageSize:
		return strconv.Itoa(pageSize) + "+"
	default:
		return strconv.Itoa(len(files))
	}
}

// confirm answers with the list, and sending its form twice does no harm.
func (c *call) confirm() error {
	form, err := c.readForm()
	if err != nil {
		return err
	}
	if err := c.checkFormToken(form.Get(formTokenField)); err != nil {
		return err
	}
	id, err := c.messageID()
	if err != nil {
		return err
	}
	if err = c.mailbox.ConfirmCollected(c.context(), id); err == nil {
		name := cmp.Or(filename.Clean(form.Get("name")), "the file")
		return c.renderReceivePage(http.StatusOK, notice{good, "You have confirmed that you have " + name + "."})
	}
	switch p := c.problemOf(err); {
	case endsSession(p):
		return err
	case errors.Is(err, exchange.ErrNotCollected):
		return c.renderReceivePage(p.Status, notice{warn, "Download the whole file first. Then you can confirm it."})
	default:
		return c.renderReceivePage(p.Status, notice{bad, wordRefusal(err, p)})
	}
}
