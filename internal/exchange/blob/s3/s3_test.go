package s3

import (
	"maps"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/test/testenv"
)

func TestConformance(t *testing.T) {
	s := mustOpen(t, newBuckets(t))
	blobtest.Run(t, func(*testing.T) blob.Store { return s })
}

func TestObjectsHaveTheKeysTypeAndTagsOfMES(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	s := mustOpen(t, options)
	for _, size := range []int{10, blobtest.Large} {
		key := blob.Key{Bucket: blob.Internal, Name: "a b+c%41/" + blobtest.NewKey().Name}
		attributes := blob.Attributes{
			ContentType: "application/xml; charset=UTF-8",
			Tags:        blob.Tags{"bpId": "a b+c", "partnerTopic": "x=y/z@:_-.", "scanStatus": "SCAN_PENDING"},
		}
		_, err := s.Create(t.Context(), key, spool.FromBytes(make([]byte, size)), attributes)
		must(t, err)
		head, err := testenv.SharedMinIO(t).Client().HeadObject(t.Context(), &awss3.HeadObjectInput{Bucket: &options.InternalBucket, Key: &key.Name})
		must(t, err)
		if got := aws.ToString(head.ContentType); got != attributes.ContentType {
			t.Errorf("Content-Type = %q", got)
		}
		if inParts := strings.Contains(*head.ETag, "-"); inParts != (size == blobtest.Large) {
			t.Errorf("%d bytes have the ETag %s", size, *head.ETag)
		}

		must(t, s.SetTag(t.Context(), key, "scanStatus", "THREATS_FOUND"))
		want := maps.Clone(attributes.Tags)
		want["scanStatus"], want["MessageExchangeLifecyclePolicy"] = "THREATS_FOUND", "15"
		if got, err := s.Tags(t.Context(), key); err != nil || !maps.Equal(got, want) {
			t.Errorf("Tags = %v, %v; want %v", got, err, want)
		}
	}
}

type wrongDigest struct{ blob.Content }

func (wrongDigest) SHA256() [32]byte { return [32]byte{1} }

func TestTheServerChecksTheBytesAgainstTheirDigest(t *testing.T) {
	t.Parallel()
	s, key := mustOpen(t, newBuckets(t)), blobtest.NewKey()
	_, err := s.Create(t.Context(), key, wrongDigest{spool.FromBytes([]byte("altered"))}, blob.Attributes{})
	wantError(t, err, "XAmzContentSHA256Mismatch")
	blobtest.WantAbsent(t, s, key)
}

func TestAMissingBucketIsAFaultNotAnAbsentObject(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	s := mustOpen(t, options)
	_, err := testenv.SharedMinIO(t).Client().DeleteBucket(t.Context(), &awss3.DeleteBucketInput{Bucket: &options.PartnerBucket})
	must(t, err)
	blobtest.WantFault(t, s, blobtest.NewKey())
	wantError(t, s.Check(t.Context()), options.PartnerBucket, "does not exist")
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	good := newBuckets(t)
	for want, spoil := range map[string]func(*Options){
		"does not exist":   func(o *Options) { o.InternalBucket = "no-such-bucket" },
		"is denied":        func(o *Options) { o.SecretKey = "mistyped" },
		"both buckets":     func(o *Options) { o.PartnerBucket = "" },
		"secret key":       func(o *Options) { o.SecretKey = "" },
		"at least one day": func(o *Options) { o.ExpiryDays = 0 },
		"must look like":   func(o *Options) { o.Endpoint = strings.Replace(o.Endpoint, "http", "s3", 1) },
		"HTTPS client":     func(o *Options) { o.Endpoint = strings.Replace(o.Endpoint, "http", "https", 1) },
	} {
		options := good
		spoil(&options)
		_, err := Open(t.Context(), options)
		wantError(t, err, want)
	}
}

func TestCredentialsComeFromTheEnvironmentWithoutKeys(t *testing.T) {
	options := newBuckets(t)
	t.Setenv("AWS_ACCESS_KEY_ID", options.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", options.SecretKey)
	options.AccessKey, options.SecretKey = "", ""
	blobtest.Create(t, mustOpen(t, options), blobtest.NewKey(), nil)
}

func TestNamesThatCouldBeTidiedIntoOthersAreRefused(t *testing.T) {
	for _, name := range []string{"", "/a", "a//b", "a/./b", "a/../b", `a\..\b`, "a/ .. /b", "\xff", strings.Repeat("x", 1025)} {
		if CheckName(name) == nil {
			t.Errorf("%q passed", name)
		}
	}
}

func TestValidTagValue(t *testing.T) {
	for value, want := range map[string]bool{
		"": true, "Zürich 1+1=2 a/b:c@d_e-f.g": true, strings.Repeat("é", 256): true,
		strings.Repeat("x", 257): false, strings.Repeat("𠀀", 129): false, "a&b": false, "a,b": false, "a\n": false,
	} {
		if ValidTagValue(value) != want {
			t.Errorf("ValidTagValue(%q) = %t", value, !want)
		}
	}
}
