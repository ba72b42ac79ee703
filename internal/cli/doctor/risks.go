package doctor

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/config"
)

// risks names the settings that are allowed, but seldom meant for production.
func risks(cfg config.Config) (findings []Finding) {
	warnIf := func(risky bool, part, detail, advice string) {
		if risky {
			findings = append(findings, warning(part, detail, advice)...)
		}
	}
	for _, problem := range cfg.Warnings {
		warnIf(true, "config", problem.String(), "")
	}
	host, _, _ := net.SplitHostPort(cfg.Listen) // the config has checked it
	warnIf(!cfg.TLS.Enabled() && !loopback(host), "listen", "tokens and payloads cross the network in plain HTTP",
		"set tls, unless a proxy in front ends TLS")
	adminHost, _, _ := net.SplitHostPort(cfg.AdminListen)
	warnIf(cfg.AdminListen != "" && !cfg.TLS.Enabled() && !loopback(adminHost), "admin_listen", "operators' tokens and sessions cross the network in plain HTTP",
		"set tls, unless a proxy in front ends TLS")
	warnIf(cfg.SFTP != nil && cfg.SFTP.LegacyAlgorithms, "sftp.legacy_algorithms", "SFTP clients may use signatures and a key exchange with SHA-1",
		"switch it off once every partner's client can do without; an ECDSA or Ed25519 key often suffices")
	warnIf(!cfg.Scan.Enabled, "scan", "partners' messages are served without a malware scan", "set scan.clamd or scan.sqs, and leave scan.enabled on")
	warnIf(cfg.Database.URL != "" && cfg.Storage.S3 == nil, "storage", "rows are in PostgreSQL, but payloads are on this node's disk",
		"set storage.s3 before a second node starts, unless the hub only relays")
	warnIf(!cfg.Exchange.Housekeeping, "exchange.housekeeping", "this node deletes no expired message", "switch it on, unless another node does the job")
	for _, name := range slices.Sorted(maps.Keys(cfg.Relay.Targets)) {
		findings = append(findings, targetRisks(name, cfg.Relay.Targets[name])...)
	}
	return findings
}

func loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

const expiresSoon = 30 * 24 * time.Hour

// certificate looks at one that the hub shows, as a server or as a client.
func certificate(shown config.Certificate, now time.Time) []Finding {
	const renew = "renew it, and restart the hub"
	from, until, err := shown.Validity()
	switch day := until.Format(time.DateOnly); {
	case err != nil:
		return failure(shown.Key, err, "cert_file and key_file must be a matching pair in PEM")
	case now.Before(from):
		return failure(shown.Key, fmt.Errorf("the certificate is not valid before %s", from.Format(time.RFC3339)), "check this machine's clock")
	case now.After(until):
		return failure(shown.Key, fmt.Errorf("the certificate expired on %s", day), renew)
	case until.Sub(now) < expiresSoon:
		return warning(shown.Key, "the certificate expires on "+day, renew)
	default:
		return fine(shown.Key, "the certificate is valid until %s", day)
	}
}
