package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/outbox/kafka"
	"github.com/waybill/waybill/internal/outbox/webhook"
)

const connected = "it takes a connection; no request was sent"

// checksOf lists the checks of the parts that a config names, in the report's order.
func checksOf(cfg config.Config) []check {
	checks := []check{dataFolder, embeddedDatabase}
	if cfg.Database.URL != "" {
		checks = []check{dataFolder, postgresDatabase}
	}
	if cfg.Storage.S3 != nil {
		checks = append(checks, answers("storage.s3", "both buckets answer", "check the endpoint, the region, the buckets' names and the credentials",
			func(ctx context.Context) error { return s3.Reach(ctx, app.S3Options(cfg, silent)) }))
	}
	checks = append(checks, ownStores, encryptionKeys, accounts, guidRules)
	if cfg.Storage.S3 != nil {
		checks = append(checks, bucketWrites(blob.Partner, "storage.s3.partner_bucket"), bucketWrites(blob.Internal, "storage.s3.internal_bucket"))
	}
	if cfg.Scan.Clamd != nil {
		checks = append(checks, clamdDaemon)
	}
	if cfg.Scan.SQS != nil {
		checks = append(checks, verdictQueue)
	}
	if settings := cfg.Events.Kafka; settings != nil {
		checks = append(checks, answers("events.kafka", "the brokers, the topics and the schema registry answer; nothing was written",
			"check the addresses, the topics' names, tls and sasl", checkAndClose(kafka.New(*settings))))
	}
	for i, settings := range cfg.Events.Webhooks {
		checks = append(checks, answers(fmt.Sprintf("events.webhooks[%d]", i), connected, "check its url, and that the receiver runs",
			checkAndClose(webhook.New(settings))))
	}
	if cfg.Auth.Local.Enabled {
		checks = append(checks, tokenKey)
	}
	if cfg.SFTP != nil {
		checks = append(checks, sftpDoor)
	}
	for i, issuer := range cfg.Auth.Issuers {
		checks = append(checks, answers(fmt.Sprintf("auth.issuers[%d]", i), "it publishes a usable key", "check its jwks_url or discovery, and its algorithms",
			func(ctx context.Context) error { return issuerKeys(ctx, cfg, issuer) }))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Relay.Targets)) {
		checks = append(checks, answers("relay.targets."+name, connected, reachAdvice,
			checkAndClose(app.OpenBackend(cfg.Relay.Targets[name], cfg.Relay))))
	}
	if cfg.Tracing.Endpoint != "" {
		checks = append(checks, answers("tracing.endpoint", connected, "check the URL; spans are dropped until the collector answers",
			func(ctx context.Context) error { return dial(ctx, cfg.Tracing.Endpoint) }))
	}
	return checks
}

type client interface {
	Check(context.Context) error
	Close()
}

// checkAndClose takes the results of a constructor, which connects to nothing.
func checkAndClose(opened client, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err != nil {
			return err
		}
		defer opened.Close()
		return opened.Check(ctx)
	}
}

func issuerKeys(ctx context.Context, cfg config.Config, issuer config.Issuer) error {
	cfg.Auth.Issuers, cfg.Auth.Local.Enabled = []config.Issuer{issuer}, false // or the local key would be made
	if client := cfg.Console.OIDC; client != nil && client.Issuer != issuer.Issuer {
		cfg.Console.OIDC = nil // it is tried with its own issuer
	}
	verifier, err := auth.NewVerifier(cfg, silent)
	if err != nil {
		return err
	}
	return verifier.Check(ctx)
}

func tokenKey(_ context.Context, cfg config.Config) []Finding {
	const part = "auth.local"
	path, name := cfg.TokenKeyFile(), cfg.TokenKeyName()
	if absent(path) {
		if cfg.Database.URL != "" {
			return warning(part, name+" does not exist, so this node would make a key of its own",
				"if there are other nodes, give all the same auth.local.key_file")
		}
		return fine(part, "the key %s will be made at its first use", name)
	}
	if _, err := auth.LoadOrCreateKey(path); err != nil {
		return failure(part, err, "")
	}
	if openToAll(path) {
		return warning(part, "every user of this machine may open "+name+", which signs operators' tokens", "run chmod 600 on it")
	}
	return fine(part, "the key %s is usable", name)
}

func dial(ctx context.Context, endpoint string) error {
	address, err := url.Parse(endpoint)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), address.Scheme)))
	if err != nil {
		return err
	}
	return conn.Close()
}
