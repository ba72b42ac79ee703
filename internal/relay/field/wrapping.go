package field

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"mime/multipart"
	"strings"

	"github.com/waybill/waybill/internal/lib/mimepart"
)

var (
	// ErrCoding means that a body's content coding is unknown or broken.
	ErrCoding = errors.New("the body's Content-Encoding cannot be decoded")
	// ErrTooLarge means that a body unpacks to more than the limit.
	ErrTooLarge = errors.New("the body unpacks to more than its limit")
)

// Unpack undoes a Content-Encoding, given as that header's values.
func Unpack(body []byte, codings []string, limit int64) ([]byte, error) {
	if len(body) == 0 {
		return body, nil
	}
	var packed io.Reader
	var err error
	switch strings.ToLower(strings.Join(codings, ",")) {
	case "", "identity", "utf-8": // some Java code puts its charset here
		return body, nil
	case "gzip", "x-gzip":
		packed, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		packed, err = zlib.NewReader(bytes.NewReader(body))
	default:
		return nil, ErrCoding
	}
	if err != nil {
		return nil, ErrCoding
	}
	unpacked, err := io.ReadAll(io.LimitReader(packed, limit+1))
	switch {
	case err != nil:
		return nil, ErrCoding
	case int64(len(unpacked)) > limit:
		return nil, ErrTooLarge
	}
	return unpacked, nil
}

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
