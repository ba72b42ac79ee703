package guardduty

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/waybill/waybill/internal/lib/awsenv"
)

const (
	// batchSize and longPoll are the most that SQS allows.
	batchSize = 10
	longPoll  = 20 * time.Second
	// visibilityTimeout replaces the queue's own. It is how long a crash delays a verdict.
	visibilityTimeout = 30 * time.Second
	callTimeout       = 10 * time.Second

	receiveCount = types.MessageSystemAttributeNameApproximateReceiveCount
)

var (
	awsHost = regexp.MustCompile(`(?i)\.(amazonaws\.com(\.cn)?|api\.aws)$`)
	// awsRegion finds the region in sqs.REGION.amazonaws.com and REGION.queue.amazonaws.com.
	awsRegion = regexp.MustCompile(`(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.`)
)

// queue is the part of SQS that a Listener uses.
type queue struct {
	client    *sqs.Client
	transport *http.Transport
	url       string
}

func newQueue(ctx context.Context, options Options) (*queue, error) {
	region, endpoint, err := locate(options.QueueURL)
	if err != nil {
		return nil, err
	}
	cfg, transport, err := awsenv.Load(ctx, options.AccessKey, options.SecretKey, config.WithRegion(cmp.Or(options.Region, region)))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration for scan.sqs: %w", err)
	}
	if cfg.Region == "" {
		return nil, errors.New("the queue's region is unknown: set scan.sqs.region or AWS_REGION")
	}
	transport.MaxIdleConnsPerHost = pollers * batchSize
	client := sqs.NewFromConfig(cfg, func(o *sqs.Options) {
		if endpoint := cmp.Or(options.Endpoint, endpoint); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	return &queue{client: client, transport: transport, url: options.QueueURL}, nil
}

// locate returns what a queue's URL says of its place. The SDK ignores the
// URL's host, and would look for any queue at AWS in the default region.
func locate(queueURL string) (region, endpoint string, err error) {
	u, err := url.Parse(queueURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", "", errors.New("scan.sqs.queue_url must be a URL such as https://sqs.REGION.amazonaws.com/ACCOUNT/QUEUE")
	}
	if !awsHost.MatchString(u.Hostname()) {
		return "", u.Scheme + "://" + u.Host, nil
	}
	if match := awsRegion.FindStringSubmatch(u.Hostname()); match != nil {
		region = match[1]
	}
	return region, "", nil
}

func (q *queue) closeIdle() { q.transport.CloseIdleConnections() }

func (q *queue) receive(ctx context.Context) ([]types.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, longPoll+callTimeout)
	defer cancel()
	answer, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    &q.url,
		MaxNumberOfMessages:         batchSize,
		WaitTimeSeconds:             seconds(longPoll),
		VisibilityTimeout:           seconds(visibilityTimeout),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{receiveCount},
	}, tryOnce)
	if err != nil {
		return nil, q.fault(err)
	}
	return answer.Messages, nil
}

func (q *queue) delete(ctx context.Context, message types.Message) error {
	_, err := q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: message.ReceiptHandle})
	return q.fault(err)
}

// hide makes a message come again after delay.
func (q *queue) hide(ctx context.Context, message types.Message, delay time.Duration) error {
	_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.url, ReceiptHandle: message.ReceiptHandle, VisibilityTimeout: seconds(delay),
	})
	return q.fault(err)
}

// maxReceiveCount returns after how many receives the queue moves a message to
// its dead-letter queue, or zero if it has none.
func (q *queue) maxReceiveCount(ctx context.Context) (int, error) {
	const name = types.QueueAttributeNameRedrivePolicy
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &q.url, AttributeNames: []types.QueueAttributeName{name},
	}, tryOnce)
	if err != nil || answer.Attributes[string(name)] == "" {
		return 0, q.fault(err)
	}
	var policy struct {
		// It comes as a number or as a string.
		MaxReceiveCount json.Number `json:"maxReceiveCount"`
	}
	if err := json.Unmarshal([]byte(answer.Attributes[string(name)]), &policy); err != nil {
		return 0, q.fault(fmt.Errorf("its redrive policy: %w", err))
	}
	count, err := strconv.Atoi(policy.MaxReceiveCount.String())
	return count, q.fault(err)
}

// tryOnce is for calls whose caller has its own back-off, or wants the fault at once.
func tryOnce(o *sqs.Options) { o.Retryer = aws.NopRetryer{} }

func (q *queue) fault(err error) error {
	if err == nil {
		return nil
	}
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing {
		return fmt.Errorf("the queue %s does not exist: check scan.sqs.queue_url and the region", q.url)
	}
	return fmt.Errorf("queue %s: %w", q.url, err)
}

func seconds(d time.Duration) int32 { return int32(math.Ceil(d.Seconds())) }
