package mailbox

import (
	"context"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
)

var (
	errOnlyRelay    = refuse(wire.ProblemForbidden, "the application is limited to the relay")
	errOnlyExchange = refuse(wire.ProblemForbidden, "the application is limited to the exchange")
	// errHidden names neither the message's partner nor its type.
	errHidden = refuse(wire.ProblemForbidden, "the message's partner or type is outside the application's limits")
	// A partner's list and its cursor cannot leave types out.
	errTypedApp = refuse(wire.ProblemForbidden, "an application that is limited to types cannot fetch in a partner's place")
)

// records are the accounts that bind a request. Either may be nil. Both are set for an
// application whose token lets it act in a partner's place.
type records struct{ partner, app *account.Record }

// bind reads the records as they are now, and refuses what they bar. An upload's
// limits are left to screen and admitNew, since they do not apply to a repeat.
func (v *view) bind(ctx context.Context) error {
	now := time.Now()
	accounts, err := v.parts.Accounts.ViewAt(ctx, now)
	if err != nil {
		return err
	}
	if v.right.app || v.principal.CanInternal(v.right.role) {
		if v.records.app, err = accounts.Admit(auth.App, v.principal.Subject); err != nil {
			return err
		}
	}
	if !v.right.app {
		if v.records.partner, err = accounts.Admit(auth.Partner, string(v.partner)); err != nil {
			return err
		}
	}
	if v.records.partner != nil && v.principal.Account() == "" {
		v.records.partner.NoteSeen(now) // only here is it known for which partner a token has come
	}
	switch app := v.records.app; {
	case app == nil || v.right == PartnerSends || v.right == AppPublishes:
	case v.right == appReadsTransactionEvents: // they belong to the relay
	case app.Limits.Only == auth.OnlyRelay:
		return errOnlyRelay
	case v.right.app:
	case !app.Limits.AllowsPartner(string(v.partner)):
		return errPartnerNotListed(v.partner)
	case len(app.Limits.Types) > 0 && v.right != PartnerReadsReceipts:
		return errTypedApp
	}
	return nil
}

func errPartnerNotListed(partner exchange.PartnerID) error {
	return refuse(wire.ProblemForbidden, "the partner %.100q is not among the application's partners", partner)
}

func (r records) onlyExchange() bool { return r.app != nil && r.app.Limits.Only == auth.OnlyExchange }

// narrowMessages reports whether there are messages that the application may not read.
func (r records) narrowMessages() bool {
	return r.app != nil && len(r.app.Limits.Types)+len(r.app.Limits.Partners) > 0
}

// showsLabels is for records that narrowMessages.
func (r records) showsLabels(partner exchange.PartnerID, messageType string) bool {
	return r.app.Limits.AllowsPartner(string(partner)) && r.app.Limits.AllowsType(messageType)
}

// checkNew refuses a new message that is outside the limits, the rate aside.
func (r records) checkNew(m *exchange.Message, size int64) error {
	switch {
	case r.app == nil:
	case r.app.Limits.Only == auth.OnlyRelay:
		return errOnlyRelay
	case !r.app.Limits.AllowsPartner(string(m.Partner)):
		return errPartnerNotListed(m.Partner)
	case !r.app.Limits.AllowsType(m.Type):
		return refuse(wire.ProblemForbidden, "the type %.100q is not among the application's types", m.Type)
	}
	switch {
	case r.partner == nil:
	case !r.partner.Limits.AllowsType(m.Type):
		return refuse(wire.ProblemForbidden, "the type %.100q is not among the partner's types", m.Type)
	case r.partner.Limits.MaxBody > 0 && size > r.partner.Limits.MaxBody:
		return TooLarge(r.partner.Limits.MaxBody)
	}
	return nil
}

// maxBody is the size of the largest new message that the sender may store.
func (v view) maxBody() int64 {
	hubs := v.limits.MaxBody.Bytes()
	if sender := v.records.partner; sender != nil && sender.Limits.MaxBody > 0 {
		return min(hubs, sender.Limits.MaxBody)
	}
	return hubs
}

// screen refuses an upload by its limits before the body is read, and returns how long
// that may be. One whose id is in use passes: it may be the retry of what was stored under
// wider limits, and a refusal would tell its sender that nothing was.
func (v view) screen(ctx context.Context, upload *Upload) (maxBody int64, _ error) {
	m, hubs := &upload.Message, v.limits.MaxBody.Bytes()
	maxBody, askRate := v.maxBody(), false
	if sender := v.records.partner; sender != nil {
		// For a small body, asking first would cost more than it could spare.
		askRate = sender.Limits.Rate.Count > 0 && (upload.Size < 0 || upload.Size > spool.MemoryLimit)
	}
	refusal := v.records.checkNew(m, upload.Size)
	if refusal == nil && maxBody == hubs && !askRate {
		return hubs, nil
	}
	if held, err := v.parts.Exchange.Holds(ctx, m.Key(), m.Partner); held || err != nil {
		return hubs, err
	}
	if refusal == nil && askRate {
		refusal = v.countSend(ctx, m, true)
	}
	return maxBody, refusal
}

// admitNew has the last word on a message that is known to be new. It reads the records
// again: had they been narrowed while the body came, its retry on another node might
// have been refused already, and that refusal must stay true.
func (v view) admitNew(ctx context.Context, m *exchange.Message, size int64) error {
	if err := v.bind(ctx); err != nil {
		return err
	}
	if err := v.records.checkNew(m, size); err != nil {
		return err
	}
	return v.countSend(ctx, m, false)
}

func (v view) countSend(ctx context.Context, m *exchange.Message, askOnly bool) error {
	sender := v.records.partner
	if sender == nil || sender.Limits.Rate.Count == 0 {
		return nil
	}
	return v.parts.Accounts.CountSend(ctx, account.Send{Partner: sender.Name, MessageID: string(m.ID), Rate: sender.Limits.Rate, AskOnly: askOnly})
}
