package sftp

import (
	"net/url"
	"strings"

	"github.com/waybill/waybill/internal/mailbox"
)

// The folders below the root.
const (
	sendFolder     = "send"
	receiveFolder  = "receive"
	receiptsFolder = "receipts"
)

// kind says what a path would be, if it existed.
type kind int

const (
	nothing kind = iota
	root
	allTypes    // /send
	oneType     // /send/TYPE
	sentFile    // /send/TYPE/NAME
	allMessages // /receive
	oneMessage  // /receive/NAME
	allReceipts // /receipts
	oneReceipt  // /receipts/NAME.ID.json
)

// place is a path in the tree, with the type and the name that it has.
type place struct {
	kind kind
	mailbox.Path
}

var kindsByDepth = map[string][]kind{
	"":             {root},
	sendFolder:     {allTypes, oneType, sentFile},
	receiveFolder:  {allMessages, oneMessage},
	receiptsFolder: {allReceipts, oneReceipt},
}

// placeOf takes a path as the library gives it: absolute, and without "." and "..".
func placeOf(path string) place {
	parts := strings.SplitN(strings.TrimPrefix(path, "/"), "/", 4)
	kinds := kindsByDepth[parts[0]]
	if len(parts) > len(kinds) {
		return place{}
	}
	p := place{kind: kinds[len(parts)-1]}
	switch p.kind {
	case oneType:
		p.Type = typeOf(parts[1])
	case sentFile:
		p.Type, p.Name = typeOf(parts[1]), parts[2]
	case oneMessage, oneReceipt:
		p.Name = parts[1]
	}
	return p
}

var folderEscapes = strings.NewReplacer("%", "%25", "/", "%2F", `\`, "%5C")

// folderOf returns the name of a message type's folder. What cannot stand in one is escaped as in a URL.
func folderOf(messageType string) string {
	if messageType == "." || messageType == ".." {
		return strings.ReplaceAll(messageType, ".", "%2E")
	}
	return folderEscapes.Replace(messageType)
}

// typeOf is the inverse of folderOf. A name such as "100%" stands for itself.
func typeOf(folder string) string {
	if messageType, err := url.PathUnescape(folder); err == nil {
		return messageType
	}
	return folder
}
