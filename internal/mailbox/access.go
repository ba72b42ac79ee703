package mailbox

import (
	"context"
	"slices"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/store/identity"
)

// Right names the callers of a group of methods: partners or applications, with one
// role. A door can use it to state who an entrance is for. Nobody has the zero Right.
type Right struct {
	app  bool
	role auth.Permission
	// relay lets the role @relay do in place of role.
	relay bool
	// work is what evidence against the hub's stores must not bar.
	work identity.Work
}

// The rights.
var (
	PartnerSends         = Right{role: auth.InboundWrite, work: identity.ChangeMessages}
	PartnerReadsReceipts = Right{role: auth.InboundWrite, work: identity.ReadMessages}
	PartnerFetches       = Right{role: auth.OutboundRead, work: identity.ReadMessages}
	PartnerConfirms      = Right{role: auth.OutboundRead, work: identity.ChangeMessages}
	AppPublishes         = Right{app: true, role: auth.OutboundWrite, work: identity.ChangeMessages}
	AppCollects          = Right{app: true, role: auth.InboundRead, work: identity.ReadMessages}
	// AppReadsFeed is for those who have one of the two below. It counts as a change:
	// a reader would move its cursor past events that are yet to come.
	AppReadsFeed = Right{app: true, role: auth.InboundRead, relay: true, work: identity.ChangeMessages}

	appReadsMessageEvents     = Right{app: true, role: auth.InboundRead, work: identity.ChangeMessages}
	appReadsTransactionEvents = Right{app: true, relay: true, work: identity.ChangeMessages}
)

// Check refuses a principal that lacks the right's role. For a
// partner's right that may be for any partner: only a mailbox knows whose it is.
func (r Right) Check(principal *auth.Principal) error {
	switch {
	case principal.Account() == auth.Partner && r.app:
		return refuse(wire.ProblemForbidden, "this is for applications, and the credential is a partner's")
	case principal.Account() == auth.App && !r.app:
		return refuse(wire.ProblemForbidden, "this is for partners, and the credential is an application's")
	case r.relay && principal.CanRelay():
	case r == appReadsTransactionEvents:
		return refuse(wire.ProblemForbidden, "the token lacks the role @relay, or a subject")
	case r.app && !principal.CanInternal(r.role):
		return refuse(wire.ProblemForbidden, "the token lacks the role %s in userroles, or in its issuer's roles_claim", r.role)
	case !principal.HasRole(r.role):
		return refuse(wire.ProblemForbidden, "the token lacks the role %s", r.role)
	}
	return nil
}

// Precheck refuses what the hub would take from nobody: work that its stores bar,
// and an upload whose declared size is above the limit. Every method begins with
// it. A door needs it only to put these refusals before one of its own.
func (s *Service) Precheck(ctx context.Context, right Right, size int64) error {
	if err := s.parts.Guard.Allows(ctx, right.work); err != nil {
		return err
	}
	if limit := s.parts.Config.MaxBody.Bytes(); size > limit && (right == PartnerSends || right == AppPublishes) {
		return TooLarge(limit)
	}
	return nil
}

// admit is the first step of every method. Upload is nil for those that store
// nothing. The order is MES's, which clients rely on: the stores, the size, the
// role, the media type, and only then whose mailbox it is. The records come last.
func (v *view) admit(ctx context.Context, right Right, upload *Upload) error {
	var size int64
	if upload != nil {
		size = upload.Size
	}
	if err := v.service.Precheck(ctx, right, size); err != nil {
		return err
	}
	if err := right.Check(v.principal); err != nil {
		return err
	}
	if upload != nil && !upload.XML && !upload.isForm() {
		if err := v.checkType(upload.Message.ContentType); err != nil {
			return err
		}
	}
	if !right.app && !v.principal.CanPartner(right.role, string(v.partner)) {
		if v.principal.Account() != "" {
			return errOtherAccount
		}
		return errOtherPartner
	}
	v.right = right
	return v.bind(ctx)
}

func (v view) checkType(mediaType string) error {
	if accepted := v.limits.MediaTypes; len(accepted) > 0 && !slices.Contains(accepted, mediaType) {
		return refuse(wire.ProblemNotAcceptable, "the media type %.100s is not accepted; these are: %s", mediaType, strings.Join(accepted, ", "))
	}
	return nil
}
