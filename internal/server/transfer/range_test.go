package transfer

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const entire = "the whole"

func answerTo(part byteRange, ranged bool) string {
	if !ranged {
		return entire
	}
	return part.contentRange(10)
}

var rangesOfTen = map[string]string{
	"bytes=0-0": "bytes 0-0/10", "bytes=0-": "bytes 0-9/10", "bytes=3-5": "bytes 3-5/10", "bytes=9-": "bytes 9-9/10", "bytes=3-10": "bytes 3-9/10",
	"bytes=-1": "bytes 9-9/10", "bytes=-11": "bytes 0-9/10", "BYTES= 03-5 ,": "bytes 3-5/10",
	"bytes=3-99999999999999999999": "bytes 3-9/10", "bytes=-99999999999999999999": "bytes 0-9/10",

	"bytes=10-": "bytes */10", "bytes=11-20": "bytes */10", "bytes=-0": "bytes */10", "bytes=99999999999999999999-": "bytes */10",

	"": entire, "bytes=": entire, "bytes=-": entire, "bytes=5-3": entire, "bytes=+1-2": entire, "bytes=1": entire, "bytes=0-1,4-5": entire, "items=0-1": entire,
}

func TestParseRange(t *testing.T) {
	for header, want := range rangesOfTen {
		if got := answerTo(parseRange(header, 10)); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
		if _, ranged := parseRange(header, 0); ranged {
			t.Errorf("%q takes a part of nothing", header)
		}
	}
}

// FuzzParseRange holds each range to the payload's bounds, and to the one that net/http would serve.
func FuzzParseRange(f *testing.F) {
	for header := range rangesOfTen {
		f.Add(header, uint8(10))
	}
	f.Fuzz(func(t *testing.T, header string, length uint8) {
		size := int64(length)
		part, ranged := parseRange(header, size)
		if part.first < 0 || part.end < part.first || part.end > size {
			t.Fatalf("%q of %d bytes gives %+v", header, size, part)
		}
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Range", header)
		http.ServeContent(answer, request, "", time.Time{}, bytes.NewReader(make([]byte, size)))
		want := answer.Header().Get("Content-Range")
		if ranged && part.length() > 0 && want != "" && part.contentRange(size) != want {
			t.Errorf("%q gives %s, want %s", header, part.contentRange(size), want)
		}
	})
}

func TestARangeIsServedOnlyOfTheContentThatItsConditionNames(t *testing.T) {
	const tag = `"abc"`
	for _, c := range []struct {
		method, condition, etag string
		needsIfRange, ranged    bool
	}{
		{"GET", ``, tag, false, true},
		{"HEAD", ``, tag, false, false},
		{"GET", `Range: bytes=4-`, tag, false, false},
		{"GET", `If-Range: "abc"`, tag, false, true},
		{"GET", `If-Range: "abd"`, tag, false, false},
		{"GET", `If-Range: W/"abc"`, tag, false, false},
		{"GET", `If-Range: Mon, 04 Jan 2027 10:00:00 GMT`, tag, false, false},
		{"GET", `If-Match: "x", "abc"`, tag, false, true},
		{"GET", `If-Match: *`, tag, false, true},
		{"GET", `If-Match: "abd"`, tag, false, false},
		{"GET", `If-None-Match: "abc"`, tag, false, true},
		{"GET", ``, "", false, true},
		{"GET", `If-Range: `, "", false, false},
		{"GET", `If-Match: `, "", false, false},
		{"GET", ``, tag, true, false},
		{"GET", `If-Range: "abc"`, tag, true, true},
	} {
		r := &http.Request{Method: c.method, Header: http.Header{"Range": {"bytes=3-"}}}
		if name, value, found := strings.Cut(c.condition, ": "); found {
			r.Header.Add(name, value)
		}
		if _, ranged := requestedRange(r, 10, c.etag, c.needsIfRange); ranged != c.ranged {
			t.Errorf("%+v: ranged is %t", c, ranged)
		}
	}
}
