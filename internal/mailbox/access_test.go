package mailbox

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/store/identity"
)

// method is a call that succeeds for whoever may make it, on acme's mailbox.
type method struct {
	role string
	app  bool
	work identity.Work
	call func(*auth.Principal) error
}

func (h *hub) methods() map[string]method {
	ctx, deliver := h.t.Context(), h.into(new(string))
	must(h.acme.Send(ctx, text(1, "in")))
	must(h.erp.Publish(ctx, text(2, "out")))
	must(h.erp.Publish(ctx, text(3, "out")))
	acme := func(p *auth.Principal) Partner { return h.Partner(p, "acme") }
	must(h.erp.Publish(ctx, text(4, "out")))
	if err := h.acme.Download(ctx, id(4), nil, deliver); err != nil {
		h.t.Fatal(err)
	}
	// No method but the one that is tried may look at the stores or the account.
	draft := func() Path {
		h.t.Helper()
		must(h.parts.Exchange.Stage(ctx, exchange.Staged{StagedKey: h.acme.stagedKey(at("a.part")), Kind: exchange.StagedDraft, Type: "Order",
			Size: 2, Digest: spool.FromBytes([]byte("in")).SHA256()}, spool.FromBytes([]byte("in")), time.Hour))
		return at("a.part")
	}
	const read, change = identity.ReadMessages, identity.ChangeMessages
	return map[string]method{
		"Send":    {inWrite, false, change, func(p *auth.Principal) error { return second(acme(p).Send(ctx, text(1, "in"))) }},
		"Receipt": {inWrite, false, read, func(p *auth.Principal) error { return second(acme(p).Receipt(ctx, id(1))) }},
		"List": {outRead, false, read, func(p *auth.Principal) error {
			return acme(p).List(ctx, exchange.Poll{Limit: 1}, Wait{}, func([]exchange.Message) error { return nil })
		}},
		"Next":      {outRead, false, read, func(p *auth.Principal) error { return acme(p).Next(ctx, exchange.Poll{After: id(2)}, Wait{}, deliver) }},
		"Download":  {outRead, false, read, func(p *auth.Principal) error { return acme(p).Download(ctx, id(2), nil, deliver) }},
		"Confirm":   {outRead, false, change, func(p *auth.Principal) error { return acme(p).Confirm(ctx, id(2)) }},
		"Uploads":   {inWrite, false, read, func(p *auth.Principal) error { return second(acme(p).Uploads(ctx, 0, 1)) }},
		"SendFile":  {inWrite, false, change, func(p *auth.Principal) error { return second(acme(p).SendFile(ctx, portalFile("a.txt", "in"))) }},
		"SendTypes": {inWrite, false, change, func(p *auth.Principal) error { _, _, err := acme(p).SendTypes(ctx); return err }},
		"CheckType": {inWrite, false, change, func(p *auth.Principal) error { return acme(p).CheckType(ctx, "Order") }},
		"MaxBody":   {inWrite, false, change, func(p *auth.Principal) error { return second(acme(p).MaxBody(ctx)) }},
		"Begin":     {inWrite, false, change, func(p *auth.Principal) error { return second(put(h.t, acme(p), "a.txt", "in")) }},
		"Rename":    {inWrite, false, change, func(p *auth.Principal) error { return second(acme(p).Rename(ctx, draft(), at("a.txt"))) }},
		"Stat":      {inWrite, false, change, func(p *auth.Principal) error { return second(acme(p).Stat(ctx, draft())) }},
		"Staged":    {inWrite, false, change, func(p *auth.Principal) error { return second(acme(p).Staged(ctx, "Order")) }},
		"Discard":   {inWrite, false, change, func(p *auth.Principal) error { return acme(p).Discard(ctx, draft()) }},
		"Files":     {outRead, false, read, func(p *auth.Principal) error { return second(acme(p).Files(ctx, 0, 1)) }},
		"FileNamed": {outRead, false, read, func(p *auth.Principal) error { return second(acme(p).FileNamed(ctx, string(id(3))+".txt")) }},
		"Open": {outRead, false, read, func(p *auth.Principal) error {
			download, err := acme(p).Open(ctx, id(2))
			if err != nil {
				return err
			}
			return download.Close()
		}},
		"ConfirmCollected": {outRead, false, change, func(p *auth.Principal) error { return acme(p).ConfirmCollected(ctx, id(4)) }},
		"Publish":          {outWrite, true, change, func(p *auth.Principal) error { return second(h.App(p).Publish(ctx, text(2, "out"))) }},
		"Collect":          {inRead, true, read, func(p *auth.Principal) error { return h.App(p).Collect(ctx, id(1), nil, deliver) }},
		"Feed": {inRead, true, change, func(p *auth.Principal) error {
			return h.App(p).Feed(ctx, FeedQuery{Size: 1}, Wait{}, func(wire.Feed) ([]byte, error) { return nil, nil }, func([]byte) error { return nil })
		}},
	}
}

func second[T any](_ T, err error) error { return err }

func TestNoMethodIsMissingFromTheseTests(t *testing.T) {
	methods := newHub(t).methods()
	for _, mailbox := range []reflect.Type{reflect.TypeFor[Partner](), reflect.TypeFor[App]()} {
		for m := range mailbox.Methods() {
			if _, tested := methods[m.Name]; !tested {
				t.Errorf("%s.%s is not tested for its checks", mailbox.Name(), m.Name)
			}
		}
	}
}

func TestEveryMethodNeedsItsRoleForThatPartner(t *testing.T) {
	h := newHub(t)
	for name, m := range h.methods() {
		for _, role := range []string{inRead, inWrite, outRead, outWrite, "waybill_@admin", "waybill_@relay"} {
			const noRole, otherPartner = "the token lacks the role", "the token is not for the partner"
			asUser, asOwner, asOther := noRole, noRole, noRole
			if role == m.role {
				asUser = ""
			}
			if role == m.role && !m.app {
				asOwner, asOther = "", otherPartner
			}
			for principal, want := range map[*auth.Principal]string{h.user(role): asUser, h.partner("acme", role): asOwner, h.partner("other", role): asOther} {
				err := m.call(principal)
				if want == "" && err != nil || want != "" && (codeOf(err) != wire.ProblemForbidden || !strings.HasPrefix(err.Error(), want)) {
					t.Errorf("%s with %s: got %v, want %q", name, role, err, want)
				}
			}
		}
	}
}

func TestEveryMethodStopsWithItsStores(t *testing.T) {
	h := newHub(t)
	for name, m := range h.methods() {
		for _, h.barred = range []identity.Work{identity.ReadMessages, identity.ChangeMessages, identity.Act} {
			if err := m.call(h.user("waybill")); errors.Is(err, errStopped) != (h.barred == m.work) {
				t.Errorf("%s while %d is barred: got %v", name, h.barred, err)
			}
		}
	}
}

func TestNobodyHasTheZeroRight(t *testing.T) {
	if err := new(Right).Check(newHub(t).user("waybill")); codeOf(err) != wire.ProblemForbidden {
		t.Errorf("got %v", err)
	}
}

func TestARequestCannotNameAnotherMailbox(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	other := h.Partner(h.partner("other", inWrite, outRead), "other")
	if stored := must(other.Send(ctx, text(1, "in"))); stored.Message.Partner != "other" {
		t.Errorf("the upload belongs to %s", stored.Message.Partner)
	}
	must(h.erp.Publish(ctx, text(2, "secret")))
	must(h.erp.Publish(ctx, text(3, "secret")))
	must(put(t, h.acme, "a.part", "secret"))
	if files := must(other.Files(ctx, 0, 10)); len(files) > 0 || len(must(other.Staged(ctx, "Order"))) > 0 {
		t.Errorf("got %v", files)
	}
	err := other.List(ctx, exchange.Poll{Partner: "acme", Limit: 10}, Wait{}, func(messages []exchange.Message) error {
		if len(messages) > 0 {
			t.Errorf("got %v", messages)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	for name, err := range map[string]error{
		"Receipt":          second(h.acme.Receipt(ctx, id(1))),
		"Next":             other.Next(ctx, exchange.Poll{Partner: "acme", After: id(2)}, Wait{}, h.into(new(string))),
		"Download":         other.Download(ctx, id(2), nil, h.into(new(string))),
		"Confirm":          other.Confirm(ctx, id(2)),
		"Open":             second(other.Open(ctx, id(2))),
		"FileNamed":        second(other.FileNamed(ctx, string(id(2))+".txt")),
		"ConfirmCollected": other.ConfirmCollected(ctx, id(2)),
		"Stat":             second(other.Stat(ctx, at("a.part"))),
		"Rename":           second(other.Rename(ctx, at("a.part"), at("a.txt"))),
		"Discard":          other.Discard(ctx, at("a.part")),
	} {
		if !errors.Is(err, exchange.ErrNotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
