package transfer

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// byteRange is the part of a payload from first up to end, which is not in it.
// It is empty if it cannot be satisfied.
type byteRange struct{ first, end int64 }

func (b byteRange) length() int64 { return b.end - b.first }

// contentRange returns the header's value, for a 206 or a 416.
func (b byteRange) contentRange(size int64) string {
	if b.length() == 0 {
		return fmt.Sprintf("bytes */%d", size)
	}
	return fmt.Sprintf("bytes %d-%d/%d", b.first, b.end-1, size)
}

var oneRange = regexp.MustCompile(`^(?i:bytes)=[ \t,]*(\d*)-(\d*)[ \t,]*$`)

// parseRange reads a Range header (RFC 9110, section 14). It reports false for what a server
// may answer with the whole: another unit, bad syntax, several ranges, and an empty payload.
func parseRange(header string, size int64) (byteRange, bool) {
	found := oneRange.FindStringSubmatch(header)
	if found == nil || size == 0 {
		return byteRange{}, false
	}
	first, last := position(found[1]), position(found[2])
	switch {
	case found[1] == "" && found[2] == "", found[1] != "" && last < first:
		return byteRange{}, false
	case found[1] == "": // the last so many
		return byteRange{size - min(last, size), size}, true
	}
	return byteRange{min(first, size), min(last, size-1) + 1}, true
}

// position reads digits. None at all, like too many, lie beyond every payload's end.
func position(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return math.MaxInt64
	}
	return n
}

// requestedRange returns the range to answer r with, or false for the whole. Etag is
// empty if the payload has none, and then meets no condition. The hub gives no
// Last-Modified, so neither does a date.
func requestedRange(r *http.Request, size int64, etag string, needsIfRange bool) (byteRange, bool) {
	ranges, ifRange, ifMatch := r.Header["Range"], r.Header["If-Range"], r.Header["If-Match"]
	if r.Method != http.MethodGet || len(ranges) != 1 {
		return byteRange{}, false
	}
	if (needsIfRange || ifRange != nil) && (etag == "" || !slices.Equal(ifRange, []string{etag})) {
		return byteRange{}, false
	}
	// Browsers resume with If-Match. It gets no 412, as clients may have sent it before there was an ETag.
	if ifMatch != nil && !listsTag(ifMatch, etag) {
		return byteRange{}, false
	}
	return parseRange(ranges[0], size)
}

func listsTag(lines []string, etag string) bool {
	return slices.ContainsFunc(strings.Split(strings.Join(lines, ","), ","), func(tag string) bool {
		tag = strings.TrimSpace(tag)
		return tag == "*" || tag == etag && etag != ""
	})
}
