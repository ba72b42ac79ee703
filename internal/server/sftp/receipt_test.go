package sftp

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
)

func FuzzAReceiptHasTheSizeThatWasListed(f *testing.F) {
	f.Add("Order", "a.csv", "")
	f.Add("Order", "", strings.Repeat("é<", 5000))
	f.Add(strings.Repeat("<", exchange.MaxText), strings.Repeat("&", filename.MaxBytes), "it waits")
	f.Fuzz(func(t *testing.T, messageType, name, detail string) {
		const id = "3f6d8a52-7b1c-4e09-b2d4-91c5e7a0f368"
		name, now := filename.Clean(name), time.Now()
		listed := receiptInfo(messageType, name, id)
		text, err := renderReceipt(wire.Receipt{
			MessageID: id, MessageType: messageType, RoutedAs: messageType, FileName: name, Size: 1 << 62, SHA256: strings.Repeat("0", 64),
			ScanStatus: "NO_THREATS_FOUND", Waiting: true, ReceivedAt: now, RepeatedAt: now, ErasedAt: now, CollectedAt: now,
			Route: &wire.RouteProgress{State: "RECEIVED", Code: "E903", ReplyMessageID: id, Detail: detail},
		}, int(listed.size))
		if err != nil || int64(len(text)) != listed.size || !json.Valid(text) {
			t.Errorf("%d bytes were listed, and %d given (%v)", listed.size, len(text), err)
		}
		if len(listed.name) > filename.MaxBytes || !utf8.ValidString(listed.name) {
			t.Errorf("its name is %q", listed.name)
		}
	})
}
