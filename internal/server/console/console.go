package console

import (
	"context"
	"embed"
	"html/template"
	"log/slog"
	"net/http"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/web"
)

//go:embed templates static
var files embed.FS

// The bounds of a form, as sent. maxForm has room for an answer's body, and
// maxBulkForm also for admin.MaxJobRows of the longest GUIDs.
const (
	maxBulkForm   = 16 << 20
	maxForm       = 256 << 10
	maxSignInForm = 2 * auth.MaxTokenSize
)

// Options are the parts of the console.
type Options struct {
	Hub *admin.Service
	// Authenticate returns the principal of a token that is valid and not revoked.
	Authenticate func(ctx context.Context, token string) (*auth.Principal, error)
	// Provider, if set, signs people in, and AuthenticateSession is Authenticate for them.
	Provider            *auth.Provider
	AuthenticateSession func(ctx context.Context, session auth.ConsoleSession) (*auth.Principal, error)
	// BasePath is the hub's. Requests arrive with it still on.
	BasePath string
	Log      *slog.Logger
}

type console struct {
	Options
	root      string // BasePath + "/console"
	templates map[string]*template.Template
	origins   http.CrossOriginProtection
	mux       http.ServeMux
}

// New returns the handler of BasePath + "/console" and all below it.
func New(options Options) http.Handler {
	c := &console{Options: options, root: options.BasePath + "/console"}
	c.templates = parseTemplates(c.functions())
	c.handle("GET /signin", (*call).signInPage)
	c.handle("POST /signin", (*call).signIn)
	c.handle("POST /signout", (*call).signOut)
	if c.Provider != nil {
		c.handle("GET "+startPath, (*call).startAtProvider)
		c.handle("GET "+config.CallbackPath, (*call).returnFromProvider)
	}
	c.handle("GET /static/{name}", (*call).static)
	for _, group := range []pages{generalPages, accountPages, approvalPages} {
		for pattern, serve := range group {
			c.handle(pattern, signedIn(serve))
		}
	}
	return c
}

// pages are handlers by their pattern. Each is served only to someone who has signed in.
type pages map[string]func(*call) error

var generalPages = pages{
	"GET /{$}":            (*call).overview,
	"GET /transactions":   (*call).transactions,
	"GET /messages":       (*call).messages,
	"GET /targets":        (*call).targets,
	"GET /sinks":          (*call).sinks,
	"GET /audit":          (*call).audit,
	"GET /search":         (*call).search,
	"GET /item":           (*call).item,
	"POST /item":          (*call).askForBodies,
	"GET /bulk/{action}":  (*call).bulk,
	"POST /bulk/{action}": (*call).bulk,
	"GET /job":            (*call).job,
	"GET /do/{action}":    (*call).act,
	"POST /do/{action}":   (*call).act,
	"/":                   func(*call) error { return errNoPage },
}

var errNoPage = problem.New(problem.NotFound, "the console has no such page")

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.Confine(w, web.Policy)
	if inner := web.Below(c.root, r); inner != nil {
		c.mux.ServeHTTP(w, inner)
	} else {
		http.Redirect(w, r, c.root+"/", http.StatusSeeOther)
	}
}

func (c *console) handle(pattern string, serve func(*call) error) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := &call{ResponseWriter: w, console: c, request: r, session: sessionOf(r)}
		var err error
		if c.origins.Check(r) != nil {
			err = problem.New(problem.Forbidden, "the form was sent from another site, so nothing was changed")
		} else {
			err = serve(v)
		}
		if err != nil {
			v.refuse(err)
		}
	})
}

func (v *call) static() error {
	if !web.ServeStatic(v, files, v.request.PathValue("name")) {
		return errNoPage
	}
	return nil
}
