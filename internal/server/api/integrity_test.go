package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
)

func callWith(header http.Header) *call { return &call{request: &http.Request{Header: header}} }

// Every request to the relay passes this check.
func TestABodyWithoutStatementsCostsNoAllocation(t *testing.T) {
	c, body := callWith(http.Header{"Content-Type": {typeJSON}}), []byte("{}")
	if allocations := testing.AllocsPerRun(100, func() { _ = c.checkBytes(body) }); allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func FuzzStatements(f *testing.F) {
	f.Add([]byte("abc"), "md5=:kAFQmDzST7DWlj99KOF/cg==:;a=1, x", "bytes 0-2/3")
	f.Add([]byte(""), "sha=,=", "bytes 0-9223372036854775807/9223372036854775808")
	f.Fuzz(func(t *testing.T, body []byte, others, contentRange string) {
		sum := sha256.Sum256(body)
		c := callWith(http.Header{"Content-Digest": {others + ",sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"}})
		if c.checkBytes(append(bytes.Clone(body), 0)) == nil {
			t.Errorf("%q hides a wrong digest", others)
		}
		c = callWith(http.Header{"Content-Range": {contentRange}})
		if contentRange != "" && c.checkBytes(body) == nil && (c.checkBytes(append(body, 0)) == nil || !strings.Contains(contentRange, "0-")) {
			t.Errorf("%q passes for a whole body of %d bytes", contentRange, len(body))
		}
	})
}
