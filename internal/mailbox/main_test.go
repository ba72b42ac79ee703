package mailbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/mes"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/route"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	mib     = 1 << 20
	maxBody = 2 * mib

	inRead, inWrite   = "waybill_@b2bmessagein_#read", "waybill_@b2bmessagein_#write"
	outRead, outWrite = "waybill_@b2bmessageout_#read", "waybill_@b2bmessageout_#write"
)

var errStopped = errors.New("the stores are stopped")

// hub is a service on real stores. It takes XML and plain text.
type hub struct {
	*Service
	t      *testing.T
	config config.Config
	// barred is the work that evidence against the stores bars.
	barred identity.Work
	acme   Partner
	erp    App
}

func newHub(t *testing.T) *hub {
	h, dir, log := &hub{t: t, config: config.Default()}, t.TempDir(), slog.New(slog.DiscardHandler)
	h.config.Data = dir
	limits := h.config.Exchange
	limits.MediaTypes, limits.MaxBody, limits.SpoolQuota = []string{TypeXML, "text/plain"}, maxBody, 4*mib
	db, blobs := must(sqlite.Open(t.Context(), filepath.Join(dir, "waybill.db"))), must(disk.Open(filepath.Join(dir, "payloads")))
	bodies, watcher := must(spool.New(filepath.Join(dir, "spool"), limits.SpoolQuota.Bytes())), outbox.NewWatcher(db)
	h.Service = New(Options{Config: limits, Store: db, Routes: route.Routes{}, Watcher: watcher, Spool: bodies, Guard: h, Exchange: exchange.New(exchange.Options{
		Store: db, Audit: db, Blobs: blobs, Legacy: mes.Legacy{Blobs: blobs, Log: log}, Retention: 24 * time.Hour,
		Announced: watcher.Trigger, Observer: h, Log: log,
	})})
	t.Cleanup(func() {
		for _, q := range []*quota.Quota{h.uploads, h.spooled, h.downloads, h.lists, h.waits} {
			if q.Used() != 0 {
				t.Errorf("%d of a quota were not given back", q.Used())
			}
		}
		bodies.Close()
		db.Close()
	})
	h.acme, h.erp = h.Partner(h.partner("acme", inWrite, outRead), "acme"), h.App(h.user(inRead, outWrite))
	return h
}

func (h *hub) Allows(_ context.Context, work identity.Work) error {
	if h.barred&work != 0 {
		return errStopped
	}
	return nil
}

func (*hub) Duplicate(exchange.PartnerID)             {}
func (*hub) Stored(exchange.Direction, exchange.Door) {}
func (*hub) Judged(string, time.Duration)             {}

func (h *hub) user(roles ...string) *auth.Principal { return h.principal("userroles", roles) }

func (h *hub) partner(id string, roles ...string) *auth.Principal {
	return h.principal("bproles", map[string][]string{id: roles})
}

func (h *hub) principal(claim string, roles any) *auth.Principal {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"iss": config.LocalIssuer, "aud": h.config.Auth.Audience, "ctx": "SYS", "sub": "acme", "exp": time.Now().Add(time.Hour).Unix(), claim: roles,
	})
	signed := must(token.SignedString(must(auth.LoadOrCreateKey(h.config.TokenKeyFile()))))
	return must(must(auth.NewVerifier(h.config, slog.New(slog.DiscardHandler))).Verify(h.t.Context(), signed))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func id(n int) exchange.MessageID {
	return exchange.MessageID(fmt.Sprintf("00000000-0000-0000-0000-%012d", n))
}

// text is an upload that can be sent by acme, or published to it.
func text(n int, body string) Upload {
	return Upload{
		Message: exchange.Message{ID: id(n), Partner: "acme", Type: "Order", ContentType: "text/plain", Topic: "orders"},
		Body:    strings.NewReader(body), Size: int64(len(body)),
	}
}

// into delivers a message to a string.
func (h *hub) into(body *string) Deliver {
	return func(d Download) error {
		*body = string(must(io.ReadAll(d)))
		return d.Delivered(h.t.Context())
	}
}

func codeOf(err error) wire.ProblemCode {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Code
	}
	return ""
}

// exceeded tells whose part of a quota was used up: "share", "total" or "".
func exceeded(err error) string {
	switch e, ok := errors.AsType[*quota.ExceededError](err); {
	case !ok:
		return ""
	case e.Share:
		return "share"
	}
	return "total"
}
