package api

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/server/problem"
)

// gzipped reports whether the body is packed with gzip. Any other coding is
// refused, and so is gzip twice, whose inner layer no limit would bound.
func (c *call) gzipped() (bool, error) {
	for _, coding := range c.request.Header["Content-Transfer-Encoding"] {
		if !mimepart.Unencoded(coding) {
			return false, problem.New(problem.UnsupportedType, "Content-Transfer-Encoding is %.40q, which HTTP does not have: send the bytes themselves", coding)
		}
	}
	stated, packed := strings.Join(c.request.Header["Content-Encoding"], ","), false
	for coding := range strings.SplitSeq(strings.ToLower(stated), ",") {
		switch coding = strings.TrimSpace(coding); {
		case coding == "", coding == "identity":
		case coding == "utf-8": // no coding, but Java clients often put their charset here
		case (coding == "gzip" || coding == "x-gzip") && !packed:
			packed = true
		default:
			c.Header().Set("Accept-Encoding", "gzip")
			return false, problem.New(problem.UnsupportedType, "Content-Encoding is %.60q: send the body as it is, or packed once with gzip", stated)
		}
	}
	return packed, nil
}

// gunzip unpacks all the members of a gzip stream, up to limit bytes. What is
// wrong with the stream comes from the reader as a problem.
func gunzip(packed io.Reader, limit int64) (io.Reader, error) {
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, notGzip(err)
	}
	return &gunzipper{unpacked: unpacked, limit: limit}, nil
}

type gunzipper struct {
	unpacked     io.Reader
	given, limit int64
}

func (g *gunzipper) Read(p []byte) (int, error) {
	n, err := g.unpacked.Read(p)
	g.given += int64(n)
	if g.given > g.limit {
		return 0, problem.New(problem.TooLarge, "the body unpacks to more than the limit of %d bytes", g.limit)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = notGzip(err)
	}
	return n, err
}

func notGzip(cause error) error {
	return problem.New(problem.InvalidRequest, "Content-Encoding is gzip, but the body is not, is cut short, or has other bytes after its end (%v)", cause)
}

// readPlain reads a body that the hub itself will parse: whole, true to its
// digests, and unpacked. Limit holds before and after the unpacking.
func (c *call) readPlain(limit int64) ([]byte, error) {
	packed, err := c.gzipped()
	if err != nil {
		return nil, err
	}
	sent, err := c.body.ReadAll(limit)
	if err != nil {
		return nil, err
	}
	if err := c.checkBytes(sent); err != nil || !packed {
		return sent, err
	}
	plain, err := gunzip(bytes.NewReader(sent), limit)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
