package field

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"strings"

	"github.com/waybill/waybill/internal/lib/mimepart"
)

// ErrTooLarge means that a body unpacks to more than the limit.
var ErrTooLarge = errors.New("the body unpacks to more than its limit")

// Document returns the part of an unpacked body in which fields are looked for:
// all of it, or the root of a multipart/related, as MTOM has one. It is decoded
// as by [Decode].
func Document(body []byte, contentType string) []byte {
	return Decode(rootPart(body, contentType))
}

// rootPart returns a body that has no root part as it is.
func rootPart(body []byte, contentType string) (root []byte, rootType string) {
	mediaType, written := mimepart.SplitType(contentType)
	if mediaType != "multipart/related" {
		return body, contentType
	}
	parameters := mimepart.Parameters(written)
	start := strings.Trim(parameters["start"], "<>")
	for parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return body, contentType
		}
		if start != "" && start != strings.Trim(part.Header.Get("Content-Id"), "<>") {
			continue
		}
		if root, err = io.ReadAll(part); err != nil {
			return body, contentType
		}
		return root, part.Header.Get("Content-Type")
	}
}
