package app

import (
	"errors"
	"maps"
	"net/textproto"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/backend/http1"
	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
)

// policyOf turns a target's settings into what the ledger needs to know. Its Backend is left to the caller.
func policyOf(t config.Target, limits config.Relay) (relay.Policy, error) {
	var errs []error
	path := func(dotted string) field.Path {
		parsed, err := field.Parse(dotted)
		errs = append(errs, err)
		return parsed
	}
	policy := relay.Policy{
		Name: relay.TargetName(t.Name), Window: relay.Window{Timeout: t.Timeout.Std(), Processing: t.MaxProcessing.Std()},
		MaxAttempts: t.MaxAttempts, MaxConcurrent: t.MaxConcurrent, ReprocessEvery: t.ReprocessEvery.Std(), ExpireFailed: t.ExpireFailed.Std(),
		KeepRequest: t.KeepRequest, ReadThrough: t.ReadThrough, MaxBody: limits.MaxBody.Bytes(),
		Mount: t.Mount, Errors: relay.ErrorStyle(t.Errors), WaitInProgress: t.InProgress == "wait",
		Callers:      mapped(t.Callers, func(name string) relay.Caller { return relay.Caller(name) }),
		PassHeaders:  mapped(t.PassHeaders, textproto.CanonicalMIMEHeaderKey),
		IgnoreFields: mapped(t.IgnoreFields, path), NeverStore: mapped(t.NeverStore, path),
		IndexFields: mapped(slices.Sorted(maps.Keys(t.IndexFields)), func(name string) relay.IndexField {
			return relay.IndexField{Name: name, Path: path(t.IndexFields[name])}
		}),
	}
	if t.GUIDField != "" {
		policy.GUIDField = path(t.GUIDField)
	}
	if t.GUIDFrom != "" {
		parsed, err := template.Parse(t.GUIDFrom, template.InGUID)
		policy.GUIDFrom, errs = &parsed, append(errs, err)
	}
	matches := slices.Concat(t.Approved, t.NotExecuted, t.Unknown, t.Pending)
	if t.Lookup != nil {
		matches = slices.Concat(matches, t.Lookup.Found, t.Lookup.Absent, t.Lookup.Pending)
		policy.LookupEvery, policy.LookupRate = t.Lookup.Every.Std(), t.Lookup.MaxPerSecond
	}
	if t.Reversal != nil {
		policy.Reversal = &relay.ReversalPolicy{Automatic: t.Reversal.Automatic, After: t.Reversal.After.Std()}
	}
	policy.Codes = mapped(matches.Codes(), func(code string) relay.Code { return relay.Code(code) })
	rules, err := backend.NewRules(http1.Protocol{}, t, limits.MaxAnswer.Bytes())
	policy.Rules = rules
	return policy, errors.Join(append(errs, err)...)
}

func mapped[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
