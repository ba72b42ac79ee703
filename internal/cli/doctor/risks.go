package doctor

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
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
	warnIf(!cfg.Scan.Enabled, "scan", "partners' messages are served without a malware scan", "set scan.clamd or scan.sqs, and leave scan.enabled on")
	warnIf(cfg.Database.URL != "" && cfg.Storage.S3 == nil, "storage", "rows are in PostgreSQL, but payloads are on this node's disk",
		"set storage.s3 before a second node starts, unless the hub only relays")
	warnIf(!cfg.Exchange.Housekeeping, "exchange.housekeeping", "this node deletes no expired message", "switch it on, unless another node does the job")
	for _, name := range slices.Sorted(maps.Keys(cfg.Relay.Targets)) {
		target, part := cfg.Relay.Targets[name], "relay.targets."+name
		warnIf(target.Lookup == nil, part+".lookup", "there is none, so each UNKNOWN transaction waits for an operator",
			"set lookup.url and lookup.absent, if the backend can be asked about a GUID")
		warnIf(target.Lookup != nil && slices.ContainsFunc(target.Lookup.Absent, byStatusAlone), part+".lookup.absent",
			`a status alone counts as "not executed", so a wrong URL or a proxy's answer could lead to a second execution`,
			"add body_contains or codes to each rule")
		warnIf(target.ReprocessEvery > 0, part+".reprocess_every", "FAILED requests are sent again although their callers were told that they had not run",
			"remove it, unless callers never fall back on another way")
		warnIf(slices.ContainsFunc(target.URLs, inTheClear), part+".url", "requests and the target's headers cross the network in plain HTTP", "use https")
	}
	return findings
}

func byStatusAlone(rule config.Rule) bool { return len(rule.Codes) == 0 && rule.BodyContains == "" }

func inTheClear(rawURL string) bool {
	address, err := url.Parse(rawURL)
	return err == nil && address.Scheme == "http" && !loopback(address.Hostname())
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
