package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/waybill/waybill/test/testenv"
)

// bucket is one of a site's buckets, as MES, GuardDuty and a lifecycle rule use it.
type bucket struct {
	client *s3.Client
	name   string
}

// mesTags are the tags of an order that MES took from acme.
func mesTags(status string) string {
	return "bpId=acme&messageType=Order&partnerTopic=orders&saveTimeInMillis=1700000000000&scanStatus=" + status
}

// put writes an object as MES does, without a condition. Tags are in the form of a query.
func (b bucket) put(t *testing.T, key, body, tags string) {
	t.Helper()
	_, err := b.client.PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: strings.NewReader(body), ContentType: aws.String("application/xml"),
		Tagging: aws.String(strings.TrimSuffix("MessageExchangeLifecyclePolicy=15&"+tags, "&")),
	})
	must(t, err)
}

func (b bucket) expire(t *testing.T, key string) {
	t.Helper()
	_, err := b.client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	must(t, err)
}

// etag is without quotes, as GuardDuty reports it, and empty if there is no object.
func (b bucket) etag(t *testing.T, key string) string {
	t.Helper()
	head, err := b.client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if _, absent := errors.AsType[*s3types.NotFound](err); absent {
		return ""
	}
	must(t, err)
	return strings.Trim(*head.ETag, `"`)
}

func (b bucket) tags(t *testing.T, key string) map[string]string {
	t.Helper()
	out, err := b.client.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &b.name, Key: &key})
	must(t, err)
	tags := map[string]string{}
	for _, tag := range out.TagSet {
		tags[*tag.Key] = *tag.Value
	}
	return tags
}

func (b bucket) setTag(t *testing.T, key, name, value string) {
	t.Helper()
	tags, tagging := b.tags(t, key), &s3types.Tagging{}
	tags[name] = value
	for name, value := range tags {
		tagging.TagSet = append(tagging.TagSet, s3types.Tag{Key: &name, Value: &value})
	}
	_, err := b.client.PutObjectTagging(t.Context(), &s3.PutObjectTaggingInput{Bucket: &b.name, Key: &key, Tagging: tagging})
	must(t, err)
}

// guardDuty sends verdicts on a bucket's objects to a queue of its own.
type guardDuty struct {
	client   *sqs.Client
	queueURL string
	bucket   bucket
}

// newGuardDuty makes a queue, which the site's next nodes read.
func (s *site) newGuardDuty() guardDuty {
	moto := testenv.SharedMoto(s.t)
	g := guardDuty{moto.Client(), moto.NewQueue(s.t), s.inbound}
	s.Env = append(s.Env, "WAYBILL_SCAN_SQS_QUEUE_URL="+g.queueURL, "WAYBILL_SCAN_SQS_ENDPOINT="+moto.Endpoint)
	return g
}

// bodyForm words a verdict for the queue.
type bodyForm func(bucket, key, etag, result string) string

func flat(bucket, key, etag, result string) string {
	return fmt.Sprintf(`{"bucketName":%q,"objectKey":%q,"eTag":%q,"scanResult":%q,"objectVersionId":null,"resourceType":"S3_OBJECT"}`,
		bucket, key, etag, result)
}

func native(bucket, key, etag, result string) string {
	scan := map[string]string{clean: "COMPLETED", infected: "COMPLETED", "UNSUPPORTED": "SKIPPED", "ACCESS_DENIED": "SKIPPED", "FAILED": "FAILED"}
	return fmt.Sprintf(`{"version":"0","detail-type":"GuardDuty Malware Protection Object Scan Result","source":"aws.guardduty",
		"detail":{"schemaVersion":"1.0","scanStatus":%q,"resourceType":"S3_OBJECT",
		"s3ObjectDetails":{"bucketName":%q,"objectKey":%q,"eTag":%q,"versionId":null,"s3Throttled":false},
		"scanResultDetails":{"scanResultStatus":%q,"threats":null}}}`, scan[result], bucket, key, etag, result)
}

func (g guardDuty) send(t *testing.T, body string) {
	t.Helper()
	_, err := g.client.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: &g.queueURL, MessageBody: &body})
	must(t, err)
}

// report sends a verdict on the object as it is now.
func (g guardDuty) report(t *testing.T, id, result string) {
	t.Helper()
	g.send(t, native(g.bucket.name, id, g.bucket.etag(t, id), result))
}

// judge is report, and waits until the hub has dealt with the verdict.
func (g guardDuty) judge(t *testing.T, id, result string) {
	t.Helper()
	g.report(t, id, result)
	g.drain(t)
}

func (g guardDuty) empty(t *testing.T) bool {
	t.Helper()
	out, err := g.client.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: &g.queueURL, AttributeNames: []sqstypes.QueueAttributeName{"All"},
	})
	must(t, err)
	return out.Attributes["ApproximateNumberOfMessages"] == "0" && out.Attributes["ApproximateNumberOfMessagesNotVisible"] == "0"
}

func (g guardDuty) drain(t *testing.T) {
	t.Helper()
	// The two counts are not read in one step, so a message that is being received may slip between them once.
	testenv.Eventually(t, "the queue is empty", func() bool { return !slices.Contains([]bool{g.empty(t), g.empty(t)}, false) })
}
