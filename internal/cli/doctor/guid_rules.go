package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
)

// guidRules tells ahead of a restart whether a guid_from would stop it. A database that
// is absent, or does not answer, is left to its own check.
func guidRules(ctx context.Context, cfg config.Config) (findings []Finding) {
	changes, err := app.PeekGUIDRules(ctx, cfg)
	if _, refused := errors.AsType[*guidrule.RefusedError](err); refused {
		return failure("relay.targets", err, "")
	}
	for _, change := range changes {
		if change.Audit != nil {
			findings = append(findings, warning(fmt.Sprintf("relay.targets.%s.guid_from", change.Target),
				fmt.Sprintf("the next start or reload changes it from %s to %s, and a resend of an earlier request is then executed again", change.Was, change.Rule),
				"change it on every node, once no caller will resend one")...)
		}
	}
	return findings
}
