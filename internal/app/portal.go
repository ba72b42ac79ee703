package app

import (
	"github.com/waybill/waybill/internal/auth/websession"
	"github.com/waybill/waybill/internal/server/api"
	"github.com/waybill/waybill/internal/server/portal"
)

// newPortal returns nil unless the config asks for a portal.
func newPortal(door *api.Server, sessions websession.Store) api.Portal {
	if !door.Config.Portal {
		return nil
	}
	return portal.New(portal.Options{
		Mailboxes: door.Mailboxes, SignIn: door.SignIn, Sessions: websession.New(sessions, websession.DefaultLimits),
		BasePath: door.Config.BasePath, MediaTypes: door.Config.Exchange.MediaTypes, Retention: door.Config.Exchange.Retention.Std(), Log: door.Log,
	})
}
