package portal

import (
	"cmp"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/auth/websession"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/web"
)

//go:embed templates static
var files embed.FS

// policy lets the script talk to the portal, and keeps it from making markup of any text.
const policy = web.Policy + "; connect-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"

// Options are the parts of the portal.
type Options struct {
	Mailboxes *mailbox.Service
	SignIn    signin.Service
	Sessions  *websession.Service
	// BasePath is the hub's. Requests arrive with it still on.
	BasePath string
	// MediaTypes are those that the hub accepts, or empty for any, and Retention
	// is how long it keeps a message. Both are only told to the user.
	MediaTypes []string
	Retention  time.Duration
	Log        *slog.Logger
}

// Portal serves BasePath + "/portal" and all below it.
type Portal struct {
	Options
	root      string
	templates map[string]*template.Template
	origins   http.CrossOriginProtection
	mux       http.ServeMux
}

// New returns a portal.
func New(options Options) *Portal {
	p := &Portal{Options: options, root: options.BasePath + "/portal"}
	p.templates = p.parseTemplates()
	for pattern, serve := range map[string]func(*call) error{
		"GET /signin":                     (*call).signInPage,
		"POST /signin":                    (*call).signIn,
		"POST /signout":                   (*call).signOut,
		"GET /static/{name}":              (*call).static,
		"GET /{$}":                        signedIn((*call).sendPage),
		"POST /{$}":                       signedIn((*call).uploadForm),
		"POST /upload":                    signedIn((*call).uploadFile),
		"GET /files":                      signedIn((*call).receivePage),
		"GET /files/{messageId}":          signedIn((*call).download),
		"POST /files/{messageId}/confirm": signedIn((*call).confirm),
		"/":                               func(*call) error { return errNoPage },
	} {
		p.handle(pattern, serve)
	}
	return p
}

// Route returns the pattern of a request's page, for the log and the metrics.
func (p *Portal) Route(r *http.Request) string {
	var pattern string
	if inner := web.Below(p.root, r); inner != nil {
		_, pattern = p.mux.Handler(inner)
	}
	_, path, _ := strings.Cut(pattern, " ")
	return cmp.Or(strings.TrimSuffix(path, "{$}"), "/")
}

// Serve answers a request.
func (p *Portal) Serve(carrier web.Carrier, r *http.Request) {
	web.Confine(carrier, policy)
	if inner := web.Below(p.root, r); inner != nil {
		p.mux.ServeHTTP(carrier, inner)
	} else {
		http.Redirect(carrier, r, p.root+"/", http.StatusSeeOther)
	}
}

func (p *Portal) handle(pattern string, serve func(*call) error) {
	p.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Carrier: w.(web.Carrier), portal: p, request: r}
		err := errOtherSite
		if p.origins.Check(r) == nil {
			err = serve(c)
		}
		if err != nil {
			c.refuse(err)
		}
	})
}

func (c *call) static() error {
	if !web.ServeStatic(c, files, c.request.PathValue("name")) {
		return errNoPage
	}
	return nil
}
