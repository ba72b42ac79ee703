package mailbox

import (
	"context"
	"sync"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/route"
	"github.com/waybill/waybill/internal/store/identity"
)

// The limits of one node that have no config key. No user gets more than half of one.
const (
	maxWaiting   = 12_000
	maxDownloads = 1024
	// listMemory bounds the lists and the pages of the feed that clients are still reading.
	listMemory = 64 << 20
)

// Options are the parts of a Service.
type Options struct {
	Config   config.Exchange
	Exchange *exchange.Exchange
	// Store has the feed, and with Routes tells a receipt how far a message has come.
	Store   route.Store
	Routes  Routes
	Watcher *outbox.Watcher
	Spool   *spool.Spool
	Guard   Guard
	// Accounts has the records that bind partners and applications.
	Accounts *account.Service
}

// Routes are the routes in force, as a route.Table holds them.
type Routes interface {
	Progress(context.Context, route.Store, exchange.Record) (*wire.RouteProgress, error)
	Alike(messageType string, partner exchange.PartnerID) string
	TypesFor(partner exchange.PartnerID) []string
	OfClosedFile(messageType string, partner exchange.PartnerID) exchange.Wholeness
}

// Guard knows whether the hub's stores are its own, as an identity.Guard does.
type Guard interface {
	// Allows returns why the work must not be done now, or nil. It is called for every request.
	Allows(context.Context, identity.Work) error
}

// Service hands out mailboxes. A node has one for all its doors, so that they
// share its quotas. It is safe for concurrent use.
type Service struct {
	// parts is not embedded, or a door could reach the exchange without a principal.
	parts Options

	uploads, spooled, downloads, lists, waits *quota.Quota

	hidden hiddenEvents

	draining chan struct{}
	drain    sync.Once
}

// New returns a service.
func New(options Options) *Service {
	limits := options.Config
	return &Service{
		parts:     options,
		uploads:   quota.New("uploads", int64(limits.MaxUploads), int64(limits.MaxUploadsPerPartner)),
		spooled:   quota.New("large uploads", limits.SpoolQuota.Bytes(), max(limits.SpoolQuota.Bytes()/4*3, limits.MaxBody.Bytes())),
		lists:     quota.New("lists", listMemory, listMemory/2),
		downloads: quota.New("downloads", maxDownloads, maxDownloads/2),
		waits:     quota.New("waiting requests", maxWaiting, maxWaiting/2),
		draining:  make(chan struct{}),
	}
}

// Drain ends every wait for news, later ones too, so that a node can shut down.
func (s *Service) Drain() { s.drain.Do(func() { close(s.draining) }) }

// Partner is one partner's mailbox, as one principal may use it.
type Partner struct{ view }

// App is the applications' side of all mailboxes, as one principal may use it.
type App struct{ view }

// view is who asks, on whose account and within which limits.
type view struct {
	service *Service
	parts   *Options
	// limits has the hub's media types and size.
	limits    *config.Exchange
	principal *auth.Principal
	// partner is empty for an application.
	partner exchange.PartnerID
	// user is whose share of each quota is spent.
	user quota.User

	// right and records are set by admit, on the copy that each method has.
	right   Right
	records records
}

func (s *Service) viewOf(principal *auth.Principal, partner exchange.PartnerID, user quota.User) view {
	return view{service: s, parts: &s.parts, limits: &s.parts.Config, principal: principal, partner: partner, user: user}
}

// Partner returns the mailbox of a partner. It grants nothing: each of its methods
// refuses a principal that may not act as that partner. It is for one request,
// since it does not notice that the principal's token has expired or was revoked.
func (s *Service) Partner(principal *auth.Principal, partner exchange.PartnerID) Partner {
	return Partner{s.viewOf(principal, partner, quota.User(partner))}
}

// App is Partner for an application.
func (s *Service) App(principal *auth.Principal) App {
	// No partner's id holds a line end, so the two never share a quota.
	return App{s.viewOf(principal, "", quota.User("\n"+principal.Subject))}
}
