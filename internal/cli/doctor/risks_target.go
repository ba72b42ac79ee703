package doctor

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/waybill/waybill/internal/config"
)

// targetRisks is risks for one target.
func targetRisks(name string, target config.Target) (findings []Finding) {
	warnIf := func(risky bool, key, detail, advice string) {
		if risky {
			findings = append(findings, warning(targetPart(name, key), detail, advice)...)
		}
	}
	const headersInTheClear = " and the target's headers cross the network in plain HTTP"
	lookup := target.Lookup
	warnIf(lookup == nil, "lookup", "there is none, so each UNKNOWN transaction waits for "+whoEndsUnknown(target),
		"set lookup.url and lookup.absent, if the backend can be asked about a GUID")
	warnIf(lookup != nil && slices.ContainsFunc(lookup.Absent, byStatusAlone), "lookup.absent",
		`a status alone counts as "not executed", so a wrong URL or a proxy's answer could lead to a second execution`,
		"add body_contains or codes to each rule")
	warnIf(target.ReprocessEvery > 0, "reprocess_every", "FAILED requests are sent again although their callers were told that they had not run",
		"remove it, unless callers never fall back on another way")
	plain := slices.ContainsFunc(target.URLs, inTheClear)
	warnIf(plain, "url", "requests"+headersInTheClear, "use https")
	// A target in plain HTTP has had its warning.
	if lookup != nil && !plain {
		warnIf(inTheClear(lookup.URL), "lookup.url", "lookups"+headersInTheClear, "use https")
		warnIf(inTheClear(lookup.PendingURL), "lookup.pending_url", "lookups"+headersInTheClear, "use https")
	}
	if reversal := target.Reversal; reversal != nil {
		warnIf(!plain && inTheClear(reversal.URL), "reversal.url", "reversals"+headersInTheClear, "use https")
		warnIf(slices.ContainsFunc(reversal.Confirmed, confirmsByRefusal), "reversal.confirmed",
			"a status of 300 or above alone confirms, so after a wrong URL or a proxy's answer callers could be told that a booked request was reversed",
			"add body_contains or codes to that rule")
	}
	if oauth2 := target.OAuth2; oauth2 != nil {
		warnIf(inTheClear(oauth2.TokenURL), "oauth2.token_url", "the client's secret and its tokens cross the network in plain HTTP", "use https")
		warnIf(!target.NotExecuted.NamesStatus(http.StatusUnauthorized), "not_executed", "it does not name 401, so a call whose token is refused becomes UNKNOWN",
			"add {status: 401}, if the backend executes nothing when it refuses a token")
	}
	return findings
}

func targetPart(name, key string) string { return "relay.targets." + name + "." + key }

func whoEndsUnknown(target config.Target) string {
	if target.Reversal != nil && target.Reversal.Automatic {
		return "its reversal"
	}
	return "an operator"
}

func byStatusAlone(rule config.Rule) bool { return len(rule.Codes) == 0 && rule.BodyContains == "" }

func confirmsByRefusal(rule config.Rule) bool {
	return byStatusAlone(rule) && slices.ContainsFunc(rule.Status, func(status int) bool { return status >= http.StatusMultipleChoices })
}

// inTheClear also takes a template, which has no placeholder in its host.
func inTheClear(rawURL string) bool {
	address, err := url.Parse(rawURL)
	return err == nil && address.Scheme == "http" && !loopback(address.Hostname())
}
