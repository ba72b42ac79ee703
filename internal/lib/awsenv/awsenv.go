// Package awsenv reads the AWS environment for the client of a service.
package awsenv

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Load returns the settings, and the transport that a client made from them will
// use. The keys, if set, replace the default credential chain.
//
// The transport is the SDK's, which knows AWS_CA_BUNDLE and the proxy settings. The
// HTTP client is not: the SDK's cannot close its idle connections, and follows
// redirects, which could lead to another object or queue.
func Load(ctx context.Context, accessKey, secretKey string, settings ...func(*config.LoadOptions) error) (aws.Config, *http.Transport, error) {
	if accessKey != "" {
		keys := credentials.NewStaticCredentialsProvider(accessKey, secretKey, "")
		settings = append(settings, config.WithCredentialsProvider(keys))
	}
	cfg, err := config.LoadDefaultConfig(ctx, settings...)
	if err != nil {
		return aws.Config{}, nil, err
	}
	base, ok := cfg.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	transport := base.GetTransport()
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cfg.HTTPClient = &http.Client{Transport: transport, CheckRedirect: noRedirect}
	return cfg, transport, nil
}
