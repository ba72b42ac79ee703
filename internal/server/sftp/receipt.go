package sftp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/mailbox"
)

const (
	receiptEnding = ".json"
	idLength      = len("00000000-0000-0000-0000-000000000000")

	usualReceiptSize = 4096
	// receiptRoom is for all of a receipt but its sender's texts, and maxEscape is how much JSON can lengthen those.
	receiptRoom = 2048
	maxEscape   = len(`\u003c`)
)

// receiptName returns NAME.ID.json, with NAME cut so that the whole is a name that file systems take.
func receiptName(fileName string, id exchange.MessageID) string {
	tail := string(id) + receiptEnding
	if fileName == "" {
		return tail
	}
	return filename.Cut(fileName, filename.MaxBytes-len(".")-len(tail)) + "." + tail
}

// receiptInfo describes a receipt without reading it. A receipt changes, and clients hold a download
// to the size that was listed. So each is padded to a size that follows from what never changes.
// Its time is always the present, so that a client which synchronises fetches it again.
func receiptInfo(messageType, fileName string, id exchange.MessageID) info {
	const typesNamed = 2 // messageType and routedAs
	size := max(usualReceiptSize, receiptRoom+maxEscape*(typesNamed*len(messageType)+len(fileName)))
	return info{name: receiptName(fileName, id), size: int64(size), mode: readOnly, at: time.Now()}
}

// receiptNamed takes ID.json for NAME.ID.json too.
func receiptNamed(ctx context.Context, box mailbox.Partner, name string) (wire.Receipt, info, error) {
	stem := strings.TrimSuffix(name, receiptEnding)
	id, err := wire.ParseMessageID(stem[max(0, len(stem)-idLength):])
	if err != nil {
		return wire.Receipt{}, info{}, errNoSuch
	}
	receipt, err := box.Receipt(ctx, id)
	if err != nil {
		return wire.Receipt{}, info{}, err
	}
	described := receiptInfo(receipt.MessageType, receipt.FileName, id)
	if name != described.name && name != receiptName("", id) {
		return wire.Receipt{}, info{}, errNoSuch
	}
	return receipt, described, nil
}

// renderReceipt returns exactly size bytes: the JSON, and then blanks.
func renderReceipt(receipt wire.Receipt, size int) ([]byte, error) {
	text, err := json.Marshal(receipt)
	if excess := len(text) + len("\n") - size; err == nil && excess > 0 && receipt.Route != nil {
		route := *receipt.Route
		route.Detail = strings.ToValidUTF8(route.Detail[:max(0, len(route.Detail)-excess)], "")
		receipt.Route = &route
		text, err = json.Marshal(receipt)
	}
	if err != nil {
		return nil, err
	}
	if len(text) >= size {
		return nil, fmt.Errorf("a receipt of %d bytes does not fit into %d", len(text), size)
	}
	padded := bytes.Repeat([]byte(" "), size)
	copy(padded, text)
	padded[size-1] = '\n'
	return padded, nil
}

// openedReceipt is a receipt as it was when it was opened.
type openedReceipt struct {
	*bytes.Reader
	session *session
}

func (s *session) openReceipt(r *request, name string) (io.ReaderAt, error) {
	var text []byte
	err := s.openTransfer(func(box mailbox.Partner) error {
		receipt, described, err := receiptNamed(s.ctx, box, name)
		if err != nil {
			return err
		}
		r.messageID = receipt.MessageID
		text, err = renderReceipt(receipt, int(described.size))
		return err
	})
	if err := s.conclude(r, err); err != nil {
		return nil, err
	}
	return openedReceipt{bytes.NewReader(text), s}, nil
}

func (o openedReceipt) Close() error {
	o.session.closeTransfer()
	return nil
}
