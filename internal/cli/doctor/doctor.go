// Package doctor tries every part that a config names, and says what to change.
// It takes no lock, so a hub may be running. It changes no data, but two things
// show only in a write: whether a bucket honours If-None-Match, and whether a
// standby confirms a commit.
package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/config"
)

// Status is how a part fared.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning" // it works, at a risk
	Failed  Status = "failed"
)

// Finding is one result.
type Finding struct {
	// Part is the key in the config.
	Part   string `json:"part"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Advice says what to change, where Detail does not.
	Advice string `json:"advice,omitempty"`
}

// Report holds the findings, always in the same order.
type Report struct {
	Findings []Finding `json:"findings"`
	Warnings int       `json:"warnings"`
	Failures int       `json:"failures"`
}

// check tries one part. Checks run side by side.
type check func(context.Context, config.Config) []Finding

var silent = slog.New(slog.DiscardHandler)

// Examine loads the config and gives each of its parts the timeout to answer.
func Examine(ctx context.Context, sources config.Sources, timeout time.Duration) Report {
	cfg, err := config.Load(sources)
	if err != nil {
		return reportOf([]Finding{{"config", Failed, err.Error(), ""}})
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	checks := checksOf(cfg)
	results := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { results[i] = check(ctx, cfg) })
	}
	running.Wait()
	for _, shown := range cfg.Certificates() {
		results = append(results, certificate(shown, time.Now()))
	}
	return reportOf(slices.Concat(fine("config", "it is valid"), slices.Concat(results...), risks(cfg)))
}

func reportOf(findings []Finding) Report {
	report := Report{Findings: findings}
	for _, finding := range findings {
		switch finding.Status {
		case Warning:
			report.Warnings++
		case Failed:
			report.Failures++
		}
	}
	return report
}

func fine(part, format string, args ...any) []Finding {
	return []Finding{{part, OK, fmt.Sprintf(format, args...), ""}}
}

func warning(part, detail, advice string) []Finding {
	return []Finding{{part, Warning, detail, advice}}
}

func failure(part string, err error, advice string) []Finding {
	return []Finding{{part, Failed, err.Error(), advice}}
}

// answers is the check of a part that either answers or does not.
func answers(part, success, advice string, try func(context.Context) error) check {
	return func(ctx context.Context, _ config.Config) []Finding {
		if err := try(ctx); err != nil {
			return failure(part, err, advice)
		}
		return fine(part, "%s", success)
	}
}
