package doctor

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/config"
)

const expiresSoon = 30 * 24 * time.Hour

// certificates looks at those that the hub shows, as a server and as a client.
func certificates(cfg config.Config, now time.Time) (findings []Finding) {
	for _, shown := range cfg.Certificates() {
		findings = append(findings, certificate(shown, now)...)
	}
	return findings
}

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
