package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

const (
	registryTimeout   = 10 * time.Second
	maxRegistryAnswer = 1 << 20
)

// registry is a Confluent schema registry.
type registry struct {
	client    *sr.Client
	transport *http.Transport
}

func newRegistry(cfg config.Kafka) (*registry, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second}
	if cfg.TLS != nil {
		var err error
		if transport.TLSClientConfig, err = registryTLS(*cfg.TLS); err != nil {
			return nil, fmt.Errorf("tls: %w", err)
		}
	}
	options := []sr.ClientOpt{
		sr.URLs(cfg.SchemaRegistryURL),
		sr.UserAgent("waybill"),
		sr.HTTPClient(&http.Client{
			Transport: boundedTransport{transport},
			Timeout:   registryTimeout,
			// A redirect would turn a POST into a GET, whose answer means something else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
	}
	if cfg.SchemaRegistryUsername != "" {
		options = append(options, sr.BasicAuth(cfg.SchemaRegistryUsername, cfg.SchemaRegistryPassword.Reveal()))
	}
	client, err := sr.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("schema_registry_url: %w", err)
	}
	return &registry{client: client, transport: transport}, nil
}

// registryTLS trusts the system's roots as well as the brokers' authority: a
// registry often has a public certificate where the brokers have private ones.
func registryTLS(cfg config.ClientTLS) (*tls.Config, error) {
	conf, err := cfg.Build()
	if err != nil || cfg.CAFile == "" {
		return conf, err
	}
	pem, err := plaintext.ReadFile(cfg.CAFile)
	if err != nil {
		return nil, fmt.Errorf("read ca_file: %w", err)
	}
	if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM(pem) {
		conf.RootCAs = roots
	}
	return conf, nil
}

func (r *registry) close() { r.transport.CloseIdleConnections() }

// ensure returns the schema's id. It looks first, so that a site which
// registers its schemas itself need not let the hub write.
func (r *registry) ensure(ctx context.Context, subject, schema string) (int, error) {
	id, found, err := r.lookup(ctx, subject, schema)
	if err != nil || found {
		return id, err
	}
	results := r.client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatNone}, subject)
	if err := results[0].Err; err != nil {
		return 0, registryFault("set the compatibility of", subject, err)
	}
	id, err = r.client.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1)
	if err == nil && id <= 0 {
		err = errNoID
	}
	if err != nil {
		return 0, registryFault("register", subject, err)
	}
	return id, nil
}

var errNoID = errors.New("the answer has no schema id: check schema_registry_url")

func (r *registry) lookup(ctx context.Context, subject, schema string) (id int, found bool, err error) {
	known, err := r.client.LookupSchema(ctx, subject, sr.Schema{Schema: schema})
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok &&
		(answer.ErrorCode == sr.ErrSubjectNotFound.Code || answer.ErrorCode == sr.ErrSchemaNotFound.Code) {
		return 0, false, nil
	}
	if err == nil && known.ID <= 0 {
		err = errNoID
	}
	if err != nil {
		return 0, false, registryFault("look up", subject, err)
	}
	return known.ID, true, nil
}

// registryFault leaves out the answer's body, which may be any proxy's page.
func registryFault(action, subject string, err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		advice := "check the registry and schema_registry_url"
		switch known := answer.SchemaError(); {
		case answer.StatusCode == http.StatusUnauthorized:
			advice = "check schema_registry_username and schema_registry_password"
		case answer.StatusCode == http.StatusForbidden:
			advice = "check schema_registry_password, and this user's access to the subject"
		case answer.StatusCode == http.StatusTooManyRequests:
			advice = "the registry is throttling requests"
		case known != nil && known != sr.ErrUnknown:
			advice = known.Description
		}
		err = fmt.Errorf("HTTP %d: %s", answer.StatusCode, advice)
	}
	return fmt.Errorf("schema registry: %s subject %s: %w", action, subject, err)
}

// boundedTransport limits answers, which the registry's client reads whole.
type boundedTransport struct{ next http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := t.next.RoundTrip(request)
	if err == nil {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxRegistryAnswer)
	}
	return answer, err
}
