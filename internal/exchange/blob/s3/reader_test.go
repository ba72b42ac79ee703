package s3

import (
	"io"
	"net/http"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
)

func TestAMoveTakesOnlyTheRangeThatItAskedFor(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	front := startFront(t, &options)
	s, key := mustOpen(t, options), blobtest.NewKey()
	blobtest.Create(t, s, key, blobtest.Bytes(1, 2*readPast))
	body, _, err := s.Open(t.Context(), key)
	must(t, err)
	defer body.Close()

	front.set(func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = io.WriteString(w, "the object from its start")
		return true
	})
	must(t, blob.MoveTo(body, readPast))
	_, err = io.ReadFull(body, make([]byte, 1))
	must(t, err) // so short a move sends no request
	must(t, blob.MoveTo(body, 5))
	_, err = body.Read(make([]byte, 1))
	wantError(t, err, "ignores Range")
}
