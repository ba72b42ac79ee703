package http1

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/field"
)

var errCoding = errors.New("the body's Content-Encoding cannot be decoded")

// Protocol says what HTTP's statuses and headers mean. It is a [backend.Protocol].
type Protocol struct{}

// Signal takes for final only the statuses that seldom come from a gateway, and
// that would not freeze a passing refusal into the ledger.
func (Protocol) Signal(status int) backend.Signal {
	s := backend.Signal{Success: status/100 == 2, Refusal: status/100 == 4, Fault: status/100 >= 5, NotFound: status == http.StatusNotFound}
	s.Denied = status == http.StatusUnauthorized || status == http.StatusForbidden
	passing := status == http.StatusUnauthorized || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	s.Final = s.Success || s.Refusal && !passing || status == http.StatusInternalServerError
	return s
}

// SuccessStatus implements [backend.Protocol].
func (Protocol) SuccessStatus() int { return http.StatusOK }

// PendingStatus implements [backend.Protocol].
func (Protocol) PendingStatus() int { return http.StatusAccepted }

// HeaderFor implements [backend.Protocol].
func (Protocol) HeaderFor(mediaType string) relay.Header {
	return relay.Header{"Content-Type": {mediaType}}
}

// MediaType implements [relay.Wrapping].
func (Protocol) MediaType(header relay.Header) string { return header.Get("Content-Type") }

// Unpack undoes a Content-Encoding.
func (Protocol) Unpack(header relay.Header, body []byte, limit int64) ([]byte, error) {
	if len(body) == 0 {
		return body, nil
	}
	var packed io.Reader
	var err error
	switch strings.ToLower(strings.Join(header["Content-Encoding"], ",")) {
	case "", "identity", "utf-8": // some Java code puts its charset here
		return body, nil
	case "gzip", "x-gzip":
		packed, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		packed, err = zlib.NewReader(bytes.NewReader(body))
	default:
		return nil, errCoding
	}
	if err != nil {
		return nil, errCoding
	}
	unpacked, err := io.ReadAll(io.LimitReader(packed, limit+1))
	switch {
	case err != nil:
		return nil, errCoding
	case int64(len(unpacked)) > limit:
		return nil, field.ErrTooLarge
	}
	return unpacked, nil
}
