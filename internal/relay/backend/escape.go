package backend

import (
	"fmt"
	"strings"
)

// PercentEncode escapes every byte but the unreserved ones of URLs and those in keep.
func PercentEncode(s, keep string) string {
	encoded := make([]byte, 0, len(s))
	for _, b := range []byte(s) {
		if isAlphanumeric(rune(b)) || strings.IndexByte("-._~", b) >= 0 || strings.IndexByte(keep, b) >= 0 {
			encoded = append(encoded, b)
		} else {
			encoded = fmt.Appendf(encoded, "%%%02X", b)
		}
	}
	return string(encoded)
}

// IsPlain reports the usual GUID, of letters, digits and dashes, which needs no escape anywhere.
func IsPlain(guid string) bool {
	return guid != "" && !strings.ContainsFunc(guid, func(r rune) bool { return r != '-' && !isAlphanumeric(r) })
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
