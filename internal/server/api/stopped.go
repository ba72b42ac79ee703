package api

import (
	"net/http"
	"strings"

	"github.com/waybill/waybill/internal/store/identity"
)

// checkStores refuses a request whose work the evidence against the hub's stores
// bars. Evidence that bars all work has failed the request's sign-in already, and
// the ledger asks for itself before it sends.
func (s *Server) checkStores(c *call, route *route) error {
	reads := c.request.Method == http.MethodGet || c.request.Method == http.MethodHead
	var work identity.Work
	switch pattern := route.pattern; {
	case strings.HasPrefix(pattern, "/api/partner/"), strings.HasPrefix(pattern, "/api/internal/"):
		// The feed counts as a change: a reader would move its cursor past events that are yet to come.
		if work = identity.ChangeMessages; reads && !strings.HasSuffix(pattern, "/events") {
			work = identity.ReadMessages
		}
	case !strings.HasPrefix(pattern, "/api/admin/"), reads:
		return nil
	case strings.HasSuffix(pattern, "/pause"), strings.HasSuffix(pattern, "/revoke"):
		return nil // they only stop things
	default:
		work = identity.Act
	}
	return s.Hub.Control.Guard.Allows(c.context(), work)
}
