package s3

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/waybill/waybill/internal/exchange/blob"
)

const maxTagValue = 256 // UTF-16 code units

var tagCharacters = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// ValidTagValue reports whether AWS allows value in a tag. A write with any
// other value fails as a whole. MinIO is stricter: it allows ASCII only.
func ValidTagValue(value string) bool {
	return tagCharacters.MatchString(value) && len(utf16.Encode([]rune(value))) <= maxTagValue
}

// Tags implements blob.Store.
func (s *Store) Tags(ctx context.Context, key blob.Key) (blob.Tags, error) {
	at, err := s.locate(key)
	if err != nil {
		return nil, err
	}
	out, err := s.client.GetObjectTagging(ctx, &awss3.GetObjectTaggingInput{Bucket: &at.bucket, Key: &at.key})
	if err != nil {
		return nil, objectFailure(ctx, "read tags from", at.bucket, err)
	}
	tags := make(blob.Tags, len(out.TagSet))
	for _, tag := range out.TagSet {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

// SetTag implements blob.Store. S3 can only write all tags at once, so a tag
// that somebody else changes at the same moment may be set back.
func (s *Store) SetTag(ctx context.Context, key blob.Key, name, value string) error {
	tags, err := s.Tags(ctx, key)
	if err != nil {
		return err
	}
	tags[name] = value
	var tagging types.Tagging
	for name, value := range tags {
		tagging.TagSet = append(tagging.TagSet, types.Tag{Key: &name, Value: &value})
	}
	bucket := s.buckets[key.Bucket]
	_, err = s.client.PutObjectTagging(ctx, &awss3.PutObjectTaggingInput{Bucket: &bucket, Key: &key.Name, Tagging: &tagging})
	if err != nil {
		return objectFailure(ctx, "write tags to", bucket, err)
	}
	return nil
}

// taggingHeader encodes tags and the lifecycle tag for x-amz-tagging.
func (s *Store) taggingHeader(tags blob.Tags) string {
	query := make(url.Values, len(tags)+1)
	for name, value := range tags {
		query.Set(name, value)
	}
	query.Set(lifecycleTag, strconv.Itoa(s.expiryDays))
	// Not every server reads "+" as a space, but all read "%20".
	return strings.ReplaceAll(query.Encode(), "+", "%20")
}
