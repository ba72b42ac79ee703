package api

import (
	"bytes"
	"cmp"
	"crypto"
	_ "crypto/md5" // the hashes of digestAlgorithms
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/server/problem"
)

// checkBytes holds a body in memory, as it was sent, to the range and the digests
// that came with it. It allocates nothing for a request that states neither.
func (c *call) checkBytes(sent []byte) error {
	return cmp.Or(c.checkRange(int64(len(sent))), c.checkDigests(func(hash crypto.Hash) ([]byte, error) {
		return sumOf(hash, bytes.NewReader(sent))
	}))
}

// Verify is checkBytes for a body in the spool.
func (w wrapping) Verify(sent *spool.Body) error {
	return cmp.Or(w.checkRange(sent.Size()), w.checkDigests(func(hash crypto.Hash) ([]byte, error) {
		if hash == crypto.SHA256 {
			sum := sent.SHA256()
			return sum[:], nil
		}
		return sumOf(hash, sent.Reader())
	}))
}

func sumOf(hash crypto.Hash, content io.Reader) ([]byte, error) {
	sum := hash.New()
	_, err := io.Copy(sum, content)
	return sum.Sum(nil), err
}

var rangeFromStart = regexp.MustCompile(`^(?i:bytes)[ =]0-(\d+)/(\d+)$`)

// checkRange refuses a body that is only a part of something. Size is the body's
// length, or -1 while that is not known.
func (c *call) checkRange(size int64) error {
	for _, stated := range c.request.Header["Content-Range"] {
		if stated != "" && !coversAll(stated, size) {
			return problem.New(problem.InvalidRequest, "Content-Range is %.60q, but a body is taken only whole, and is never resumed: send all of it", stated)
		}
	}
	return nil
}

func coversAll(contentRange string, size int64) bool {
	found := rangeFromStart.FindStringSubmatch(contentRange)
	if found == nil {
		return false
	}
	last, lastErr := strconv.ParseInt(found[1], 10, 64)
	total, totalErr := strconv.ParseInt(found[2], 10, 64)
	return lastErr == nil && totalErr == nil && last == total-1 && (size < 0 || size == total)
}

// digestAlgorithms are named in lower case, without hyphens. The weak ones still
// show damage on the way, which is all that a digest without a signature can do.
var digestAlgorithms = map[string]crypto.Hash{
	"sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512, "sha": crypto.SHA1, "sha1": crypto.SHA1, "md5": crypto.MD5,
}

// statedDigest is one digest that a sender gave.
type statedDigest struct {
	field string
	hash  crypto.Hash
	sum   []byte
}

// checkDigests compares every stated digest with the body's. Trailers count, so
// the body must have been read to its end.
func (c *call) checkDigests(sum func(crypto.Hash) ([]byte, error)) error {
	stated, err := statedDigests(c.request.Header, c.request.Trailer)
	if err != nil {
		return err
	}
	// In this order, the body is hashed once for each algorithm however often that is named.
	slices.SortStableFunc(stated, func(a, b statedDigest) int { return cmp.Compare(a.hash, b.hash) })
	var actual []byte
	for i, digest := range stated {
		if i == 0 || digest.hash != stated[i-1].hash {
			if actual, err = sum(digest.hash); err != nil {
				return err
			}
		}
		switch {
		case bytes.Equal(actual, digest.sum):
		case c.policy != nil && len(c.policy.NeverStore) > 0: // this is logged, and a short field could be guessed from the sum
			return problem.New(problem.InvalidRequest, "the body does not match its %s", digest.field)
		default:
			return problem.New(problem.InvalidRequest, "the body does not match its %s: the %s of what arrived, before any unpacking, is %s",
				digest.field, digest.hash, base64.StdEncoding.EncodeToString(actual))
		}
	}
	return nil
}

// statedDigests passes over an algorithm that it does not know, unless the sender
// named no other: it would then believe in a check that nobody made.
func statedDigests(header, trailer http.Header) (stated []statedDigest, err error) {
	var unknown string
	for _, field := range headerkind.Digests {
		for _, line := range slices.Concat(header[field], trailer[field]) {
			for member := range strings.SplitSeq(line, ",") {
				if member = strings.TrimSpace(member); member == "" {
					continue
				}
				algorithm, value := "md5", member
				if field != headerkind.ContentMD5 {
					algorithm, value, _ = strings.Cut(member, "=")
				}
				hash, known := digestAlgorithms[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(algorithm)), "-", "")]
				if !known {
					unknown = member
					continue
				}
				sum := decodeDigest(value, hash.Size())
				if sum == nil {
					return nil, problem.New(problem.InvalidRequest, "%s holds %.100q, which is no %s digest in Base64", field, member, hash)
				}
				stated = append(stated, statedDigest{field, hash, sum})
			}
		}
	}
	if unknown != "" && len(stated) == 0 {
		return nil, problem.New(problem.InvalidRequest, "the digest %.100q cannot be checked: send Content-Digest with sha-256 or sha-512", unknown)
	}
	return stated, nil
}

// decodeDigest reads size bytes from Base64, with or without the colons and
// parameters of a structured field, or from hex as sha256sum prints it. It
// returns nil for anything else.
func decodeDigest(value string, size int) []byte {
	value, _, _ = strings.Cut(value, ";")
	value = strings.TrimRight(strings.Trim(value, ": \t"), "=")
	decode := base64.RawStdEncoding.DecodeString
	if len(value) == hex.EncodedLen(size) {
		decode = hex.DecodeString
	}
	if sum, err := decode(value); err == nil && len(sum) == size {
		return sum
	}
	return nil
}
