package s3

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/exchange/blob"
)

const maxKeyBytes = 1024

// object is a key in S3's terms.
type object struct{ bucket, key string }

func (s *Store) locate(key blob.Key) (object, error) {
	bucket, ok := s.buckets[key.Bucket]
	if !ok {
		return object{}, fmt.Errorf("there is no bucket %q", key.Bucket)
	}
	return object{bucket: bucket, key: key.Name}, CheckName(key.Name)
}

// CheckName returns the error with which the store refuses a key's name, or nil.
// It refuses what a server or a proxy might tidy into another key.
func CheckName(name string) error {
	if len(name) > maxKeyBytes || !utf8.ValidString(name) {
		return fmt.Errorf("an S3 key must be UTF-8 of at most %d bytes", maxKeyBytes)
	}
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		if dots := strings.TrimSpace(part); part == "" || dots == "." || dots == ".." {
			return fmt.Errorf(`%q cannot be an S3 key: use a partner id in which no part between slashes is empty, "." or ".."`, name)
		}
	}
	return nil
}
