package client

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// slowestCheck is the least number of bytes a second at which a hub is expected to read its own store.
const slowestCheck = 4 << 20

// partial is a file that holds the start of a download. What it has is never trusted:
// the whole file is held to the digest at the end.
type partial struct {
	file *os.File
	// size is how many of its bytes are worth going on from, or all once the download has ended.
	size int64
	// digest is the one that the hub has last named, in hexadecimal. An older hub names none.
	digest string
	// spliced says that the bytes came in more than one answer.
	spliced bool
	// neverResume is set once going on has given a wrong result.
	neverResume bool
	// furthest is the greatest size that hasGrown has seen.
	furthest int64
}

// rest is where the next try goes on. It repeats one byte, so that a file which
// is whole already still needs the hub's consent, and counts as collected.
func (p *partial) rest() int64 { return p.size - 1 }

// checkTime is how long the hub may take before it answers askForRest: it first hashes all that
// it leaves out. Without that time, a large part would make every further try fail.
func (p *partial) checkTime() time.Duration { return time.Duration(p.size/slowestCheck) * time.Second }

func (p *partial) askForRest(header http.Header) {
	if p.size == 0 {
		return
	}
	header.Set("Range", fmt.Sprintf("bytes=%d-", p.rest()))
	if p.digest != "" {
		header.Set("If-Range", `"`+p.digest+`"`)
	}
}

// receive writes an answer to askForRest, which is the rest or the whole.
func (p *partial) receive(response *http.Response, body io.Reader, progress ProgressFunc) error {
	var from int64
	p.digest, p.spliced = digestIn(response.Header), response.StatusCode == http.StatusPartialContent
	if p.spliced {
		from = p.rest()
	}
	p.size = from
	if err := p.file.Truncate(from); err != nil {
		return err
	}
	total := response.ContentLength
	if total >= 0 {
		total += from
	}
	body = &meter{reader: body, moved: func(done int64) { progress.report(from+done, total) }}
	n, err := io.Copy(io.NewOffsetWriter(p.file, from), body)
	if p.size += n; err != nil && (p.digest == "" || p.neverResume) {
		p.size = 0
	}
	return err
}

// digestIn returns the SHA-256 that an ETag holds, or nothing for any other ETag.
func digestIn(header http.Header) string {
	digest, err := hex.DecodeString(strings.Trim(header.Get("ETag"), `"`))
	if err != nil || len(digest) != sha256.Size {
		return ""
	}
	return hex.EncodeToString(digest)
}

// hasGrown reports whether the download has got further than at any earlier call.
func (p *partial) hasGrown() bool {
	grown := p.size > p.furthest
	p.furthest = max(p.furthest, p.size)
	return grown
}

// check returns the file's digest, if that is the hub's and the one that the caller may expect.
func (p *partial) check(expected string) (string, error) {
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(p.file, 0, p.size+1)); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(sum.Sum(nil))
	if digest != p.digest && (p.digest != "" || p.spliced) {
		return "", ErrDigestMismatch
	}
	p.spliced = false // it is the hub's content, however it came
	if expected != "" && !strings.EqualFold(expected, digest) {
		return "", ErrDigestMismatch
	}
	return digest, nil
}

// isToBlame reports a failure that a download from the start may not have.
func (p *partial) isToBlame(err error) bool {
	if refusal, ok := errors.AsType[*ResponseError](err); ok {
		return refusal.Status == http.StatusRequestedRangeNotSatisfiable && p.size > 0
	}
	return errors.Is(err, ErrDigestMismatch) && p.spliced
}
