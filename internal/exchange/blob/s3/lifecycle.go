package s3

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/waybill/waybill/internal/lib/backoff"
)

const (
	lifecycleTag      = "MessageExchangeLifecyclePolicy"
	lifecycleAttempts = 5
)

func expiryRule(days int) rule {
	id := fmt.Sprintf("%s-%d", lifecycleTag, days)
	return rule{ID: id, XML: fmt.Sprintf(
		"<ID>%[1]s</ID><Filter><Tag><Key>%[2]s</Key><Value>%[3]d</Value></Tag></Filter><Status>Enabled</Status>"+
			"<Expiration><Days>%[3]d</Days></Expiration>"+
			"<NoncurrentVersionExpiration><NoncurrentDays>1</NoncurrentDays></NoncurrentVersionExpiration>",
		id, lifecycleTag, days)}
}

// ensureLifecycleRule appends the expiry rule unless a rule has its id.
//
// S3 can only replace all rules, without a condition. Nodes that start together
// write the same list, and each reads it back in case another writer came between.
func (s *Store) ensureLifecycleRule(ctx context.Context, bucket string) error {
	want := expiryRule(s.expiryDays)
	var err error
	// A write is followed by another round, whose read finds the rule and returns.
	for attempt := 1; attempt <= lifecycleAttempts; attempt++ {
		var current lifecycle
		if current, err = s.readLifecycle(ctx, bucket); err != nil {
			return failure(ctx, "read the lifecycle rules of", bucket, err)
		}
		if i := slices.IndexFunc(current.rules, func(r rule) bool { return r.ID == want.ID }); i >= 0 {
			if current.rules[i].Status != "Enabled" {
				s.log.WarnContext(ctx, "the S3 lifecycle rule is disabled, so payloads never expire", "bucket", bucket, "rule", want.ID)
			}
			return nil
		}
		for i := range current.rules {
			current.rules[i].XML = withFilter(current.rules[i].XML)
		}
		current.rules = append(current.rules, want)
		err = s.writeLifecycle(ctx, bucket, current)
		if err != nil && httpStatus(err) != http.StatusConflict {
			break
		}
		backoff.Sleep(ctx, retryDelay(attempt)) // If ctx has ended, the next read says so.
	}
	if err != nil {
		return failure(ctx, "add the lifecycle rule to", bucket, err)
	}
	// AWS may take minutes to show a rule that it has accepted.
	s.log.WarnContext(ctx, "S3 accepted the lifecycle rule but does not show it yet; check the bucket later", "bucket", bucket, "rule", want.ID)
	return nil
}
