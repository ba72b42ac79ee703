package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/waybill/waybill/internal/lib/backoff"
)

const (
	connectTimeout = 5 * time.Second
	// stallTimeout ends a request on which no byte moves. Nothing limits the
	// length of one that keeps moving.
	stallTimeout    = 10 * time.Second
	maxAttempts     = 3
	idleConnections = 256
)

func retryDelay(failures int) time.Duration {
	return backoff.Delay(failures, 100*time.Millisecond, time.Second)
}

func newClient(ctx context.Context, options Options, stall time.Duration) (*awss3.Client, *http.Transport, error) {
	endpoint, err := endpointURL(options.Endpoint)
	if err != nil {
		return nil, nil, err
	}
	settings := []func(*config.LoadOptions) error{
		config.WithRegion(options.Region),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
	}
	if options.AccessKey != "" {
		keys := credentials.NewStaticCredentialsProvider(options.AccessKey, options.SecretKey, "")
		settings = append(settings, config.WithCredentialsProvider(keys))
	}
	environment, err := config.LoadDefaultConfig(ctx, settings...)
	if err != nil {
		return nil, nil, fmt.Errorf("read the AWS settings for S3: %s", err.Error())
	}
	transport := newTransport(environment, stall)
	client := awss3.NewFromConfig(environment, func(o *awss3.Options) {
		o.BaseEndpoint = cmp.Or(endpoint, o.BaseEndpoint)
		o.UsePathStyle = o.BaseEndpoint != nil
		o.HTTPClient = &http.Client{
			Transport: transport,
			// A redirect could lead to another key.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		o.Retryer, o.RetryMaxAttempts = newRetryer(), 0
		// Several S3 servers refuse the checksums that the SDK would add.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return client, transport, nil
}

func endpointURL(endpoint string) (*string, error) {
	if endpoint == "" {
		return nil, nil
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.User != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, errors.New("the S3 endpoint must look like https://HOST or http://HOST:PORT, without credentials")
	}
	return aws.String(parsed.String()), nil
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return retryDelay(attempt), nil
		})
		// An outage would use up the SDK's retry quota, and leave none for the
		// stale connections that follow it.
		o.RateLimiter = ratelimit.None
	})
}

// newTransport starts from the SDK's transport, which knows AWS_CA_BUNDLE and
// the proxy settings.
func newTransport(environment aws.Config, stall time.Duration) *http.Transport {
	base, ok := environment.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	transport := base.GetTransport()
	dialer := &net.Dialer{Timeout: connectTimeout}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn, stall: stall}, nil
	}
	// On a shared HTTP/2 connection, one request's bytes would hide another's stall.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSClientConfig.NextProtos = nil
	transport.ResponseHeaderTimeout = 3 * stall // for headers that trickle
	transport.IdleConnTimeout = stall * 9 / 10  // before it would count as stalled
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 2*idleConnections, idleConnections
	transport.DisableCompression = true
	return transport
}
