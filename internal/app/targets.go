package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/backend/http1"
	"github.com/waybill/waybill/internal/relay/template"
)

// Backend is a target's backend, with what its owner needs beside the ledger.
type Backend interface {
	relay.Backend
	// Connect tries each address, and sends no request. Check does so with one error for all.
	Connect(context.Context) []backend.Connection
	Check(context.Context) error
	// SignIn gets the credentials that must be fetched, if there are any.
	SignIn(context.Context) error
	// Inquire makes the lookup at each of its addresses, for a request that was never
	// sent. A value that is neither given nor the subject's is made up.
	Inquire(ctx context.Context, subject relay.Subject, given map[template.Name]string) []backend.Inquiry
	Close()
}

// OpenBackend returns the backend of a target, which connects to nothing yet. This
// file is the one place that picks a target's protocol.
func OpenBackend(t config.Target, limits config.Relay) (Backend, error) {
	opened, err := http1.NewHTTP(t, limits)
	if err != nil {
		return nil, fmt.Errorf("target %s: %w", t.Name, err)
	}
	return opened, nil
}

// statusCode reads the status in an operator's answer, which is always HTTP's.
func statusCode(status int) relay.Code { return http1.Protocol{}.Signal(status).HubCode() }

func policiesOf(cfg config.Config, backends map[relay.TargetName]relay.Backend) ([]relay.Policy, error) {
	var policies []relay.Policy
	for _, name := range slices.Sorted(maps.Keys(cfg.Relay.Targets)) {
		policy, err := policyOf(cfg.Relay.Targets[name], cfg.Relay)
		if err != nil {
			return nil, fmt.Errorf("relay.targets.%s: %w", name, err)
		}
		policy.Backend = backends[policy.Name]
		policies = append(policies, policy)
	}
	return policies, nil
}
