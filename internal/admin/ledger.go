package admin

import (
	"cmp"
	"context"
	"strings"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// Sweep asks for one step of resolve or reprocess, or for a purge.
type Sweep struct {
	Target string `json:"target,omitempty"`
	// GUID, if set, limits resolve or reprocess to that transaction.
	GUID string `json:"guid,omitempty"`
	// MinAge, such as "10m", lengthens the wait before resolve looks a transaction up.
	MinAge string `json:"minAge,omitempty"`
	// After is the Next of the previous step.
	After  int64 `json:"after,omitempty,string"`
	DryRun bool  `json:"dryRun,omitempty"`
	Why
}

// Changes answers a command over transactions.
type Changes struct {
	Changes []relay.Change `json:"changes"`
	// Next is set while more steps are to be taken.
	Next   int64 `json:"next,omitempty,string"`
	DryRun bool  `json:"dryRun"`
}

func (s Sweep) pass(actor string) (relay.Pass, error) {
	intent, err := s.intent(actor)
	return relay.Pass{Target: relay.TargetName(strings.TrimSpace(s.Target)), PastSeq: s.After, DryRun: s.DryRun, Intent: intent},
		cmp.Or(err, checkText("target", s.Target))
}

func (s Sweep) run(actor string, one func(relay.GUID, relay.Pass) (relay.Change, error), page func(relay.Pass) (relay.Report, error)) (Changes, error) {
	pass, err := s.pass(actor)
	if err != nil {
		return Changes{}, err
	}
	if s.GUID == "" {
		report, err := page(pass)
		return Changes{report.Changes, report.Next, s.DryRun}, err
	}
	guid, err := relay.ParseGUID(s.GUID)
	if err != nil {
		return Changes{}, err
	}
	change, err := one(guid, pass)
	return Changes{Changes: []relay.Change{change}, DryRun: s.DryRun}, err
}

// Resolve looks UNKNOWN transactions up.
func (s *Service) Resolve(ctx context.Context, actor string, sweep Sweep) (Changes, error) {
	minAge, err := config.ParseDuration(cmp.Or(sweep.MinAge, "0s"))
	if err != nil {
		return Changes{}, invalid("minAge: %v", err)
	}
	return sweep.run(actor,
		func(guid relay.GUID, pass relay.Pass) (relay.Change, error) {
			return s.Ledger.ResolveOne(ctx, guid, pass, minAge.Std())
		},
		func(pass relay.Pass) (relay.Report, error) { return s.Ledger.Resolve(ctx, pass, minAge.Std()) })
}

// Reprocess sends FAILED transactions again.
func (s *Service) Reprocess(ctx context.Context, actor string, sweep Sweep) (Changes, error) {
	if sweep.MinAge != "" {
		return Changes{}, invalid("minAge is for resolve only: reprocess would send the younger transactions too")
	}
	return sweep.run(actor,
		func(guid relay.GUID, pass relay.Pass) (relay.Change, error) {
			return s.Ledger.ReprocessOne(ctx, guid, pass)
		},
		func(pass relay.Pass) (relay.Report, error) { return s.Ledger.Reprocess(ctx, pass) })
}

// Purged answers a purge.
type Purged struct {
	Purged int  `json:"purged"`
	DryRun bool `json:"dryRun"`
}

// Purge deletes the DONE transactions that are older than the retention.
func (s *Service) Purge(ctx context.Context, actor string, sweep Sweep) (Purged, error) {
	pass, err := sweep.pass(actor)
	if err != nil {
		return Purged{}, err
	}
	if sweep.GUID != "" || sweep.MinAge != "" {
		return Purged{}, invalid("a purge goes by relay.retention alone, and takes no guid or minAge")
	}
	purged, err := s.Ledger.Purge(ctx, pass)
	return Purged{purged, sweep.DryRun}, err
}

// Cancel ends a FAILED or RECEIVED transaction for good.
func (s *Service) Cancel(ctx context.Context, actor string, guid relay.GUID, why Why) (relay.Change, error) {
	intent, err := why.decision(actor)
	if err != nil {
		return relay.Change{}, err
	}
	return s.Ledger.Cancel(ctx, guid, intent)
}
