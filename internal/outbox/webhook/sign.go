package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
)

type signingKeys [][]byte

// sign sets the three headers of Standard Webhooks, with a signature for each key.
// The standard's own library is left to the tests, where it is an independent check.
func (keys signingKeys) sign(header http.Header, id string, now time.Time, body []byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	signatures := make([]string, len(keys))
	for i, key := range keys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", strings.Join(signatures, " "))
}

// webhookID is the same for every repeat of an announcement, whatever its cursor.
// It is a digest because a dot in it would make the signed text ambiguous.
func webhookID(e wire.Event) string {
	sum := sha256.Sum256([]byte(string(e.Type) + " " + e.IdempotenceID))
	return "msg_" + hex.EncodeToString(sum[:16])
}
