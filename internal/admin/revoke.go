package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/relay"
)

// Holder names whose tokens to revoke.
type Holder struct {
	// Kind is "partner", "app" or "operator".
	Kind string `json:"kind"`
	Name string `json:"name"`
	Why
}

// Revoked answers a revocation.
type Revoked struct {
	control.Revocation
	// Note is set if the name may be a mistake, which would leave the tokens that were meant valid.
	Note string `json:"note,omitempty"`
}

// Revoke voids the holder's tokens so far, on every node. The hub has no list of
// holders, so it takes any name.
func (s *Service) Revoke(ctx context.Context, actor string, holder Holder) (Revoked, error) {
	kind, badKind := oneOf("kind", holder.Kind, auth.Partner, auth.App, auth.Operator)
	intent, err := holder.intent(actor)
	name := strings.TrimSpace(holder.Name)
	if err = cmp.Or(badKind, err, checkText("name", name)); err != nil {
		return Revoked{}, err
	}
	if kind == "" || name == "" {
		return Revoked{}, invalid("kind and name say whose tokens to revoke, and both are needed")
	}
	revocation, err := s.Control.Revoke(ctx, kind, name, intent)
	if err != nil {
		return Revoked{}, err
	}
	return Revoked{revocation, s.questionName(ctx, kind, name)}, nil
}

// traces says what each kind of holder leaves behind.
var traces = map[string]string{auth.Partner: "message", auth.App: "recent transaction", auth.Operator: "recent audit entry"}

// questionName returns "" for a name that the hub has seen.
func (s *Service) questionName(ctx context.Context, kind, name string) string {
	seen, err := s.namesSeen(ctx, kind, name)
	if err != nil {
		return "the name could not be checked"
	}
	if slices.Contains(seen, name) {
		return ""
	}
	note := fmt.Sprintf("the %s %q was never seen in any %s", kind, name, traces[kind])
	if i := slices.IndexFunc(seen, func(other string) bool { return strings.EqualFold(Visible(other), Visible(name)) }); i >= 0 {
		return fmt.Sprintf("%s, but %q was, and its tokens are still valid: a name must match exactly", note, seen[i])
	}
	return note + ": check its spelling, since a name must match exactly"
}

// namesSeen returns holders of a kind, among them the given one if it can be found.
func (s *Service) namesSeen(ctx context.Context, kind, name string) (names []string, err error) {
	recent := search.Page{Limit: MaxPage, Read: readStep}
	switch kind {
	case auth.Partner:
		for _, direction := range directions {
			partners, err := s.Store.PartnersList(ctx, direction, maxPartners)
			if err != nil {
				return nil, err
			}
			for _, partner := range partners {
				names = append(names, string(partner))
			}
		}
	case auth.App:
		for _, filter := range []search.Entries{{Caller: relay.Caller(name)}, {}} {
			found, err := s.Store.EntriesFind(ctx, filter, recent)
			if err != nil {
				return nil, err
			}
			names = append(names, mapped(found.Rows, func(e *relay.Entry) string { return string(e.Caller) })...)
		}
	default:
		found, err := s.Store.AuditFind(ctx, "", recent)
		return mapped(found.Rows, func(e *audit.Entry) string { return e.Actor }), err
	}
	return names, nil
}
