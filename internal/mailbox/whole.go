package mailbox

import (
	"encoding/hex"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-faster/jx"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
)

const (
	checksumEnding = ".sha256"
	// maxChecksum has room for a list of several thousand files.
	maxChecksum = spool.MemoryLimit
	jsonBuffer  = 64 << 10
)

// endsByItself reports whether content is one XML or JSON document, of which no first part
// is one too. A JSON number has no end of its own, and the first line of JSON Lines is a document.
func endsByItself(name string, content *spool.Body) bool {
	if xmlcheck.Check(content.Reader()) == nil {
		return true
	}
	if slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(path.Ext(name))) {
		return false
	}
	return isJSONDocument(content.Reader())
}

// isJSONDocument holds no value in memory, as encoding/json would a long string.
func isJSONDocument(content io.Reader) bool {
	decoder := jx.Decode(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), jsonBuffer)
	first := decoder.Next()
	return (first == jx.Object || first == jx.Array) && decoder.Validate() == nil
}

// checksumOf returns the name of the file that a checksum of this name is for.
func checksumOf(name string) (checked string, isChecksum bool) {
	name = strings.TrimSpace(name)
	ending := path.Ext(name)
	return strings.TrimSuffix(name, ending), strings.EqualFold(ending, checksumEnding)
}

// checksumLine is a line of sha256sum, with or without --tag, or of Get-FileHash, or a digest by itself.
var checksumLine = regexp.MustCompile(`(?i)^\\?(?:(?:SHA256\s+)?([0-9a-f]{64})(?:[\s,;]+\*?(.*))?|SHA2?-?256 ?\((.*)\) ?= ?([0-9a-f]{64}))$`)

// parseChecksum returns the digest that a checksum file states for a file. A lone digest
// counts whichever name it has, since files are often renamed after they were summed.
func parseChecksum(content []byte, name string) (exchange.Digest, error) {
	all, named := map[exchange.Digest]bool{}, map[exchange.Digest]bool{}
	for line := range strings.FieldsFuncSeq(string(plaintext.Decode(content)), func(r rune) bool { return r == '\n' || r == '\r' }) {
		found := checksumLine.FindStringSubmatch(strings.TrimSpace(line))
		if found == nil {
			continue // a title, such as certutil's
		}
		var digest exchange.Digest
		_, _ = hex.Decode(digest[:], []byte(found[1]+found[4])) // the pattern has checked it
		all[digest] = true
		if strings.EqualFold(filename.Clean(found[2]+found[3]), name) {
			named[digest] = true
		}
	}
	if len(all) == 1 {
		named = all
	}
	for digest := range named {
		if len(named) == 1 {
			return digest, nil
		}
	}
	if len(all) == 0 {
		return exchange.Digest{}, refuse(wire.ProblemInvalidRequest, "the checksum file has no line as sha256sum writes it: 64 hexadecimal digits, and then the file's name")
	}
	return exchange.Digest{}, refuse(wire.ProblemInvalidRequest, "the checksum file has several digests, and %d of them for %q, which needs exactly one", len(named), name)
}
