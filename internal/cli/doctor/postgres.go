package doctor

import "github.com/waybill/waybill/internal/store/postgres"

// postgresCommits says whether the primary takes commits, and can lose them.
func postgresCommits(found postgres.Inspection) (findings []Finding) {
	const part = "database.url"
	for _, err := range []error{found.Writes, found.Durability} {
		if err != nil {
			findings = append(findings, failure(part, err, "")...)
		}
	}
	for _, risk := range found.Risks {
		findings = append(findings, warning(part, risk.Detail, risk.Advice)...)
	}
	return findings
}
