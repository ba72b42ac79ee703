package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/server/api"
)

// Each address has its own bound, so that a flood of clients cannot keep operators out.
const (
	maxConnections      = 20_000
	maxAdminConnections = 1000
)

// address is one port of a node, with its server.
type address struct {
	url      string
	listener net.Listener
	server   server
}

// server is an *http.Server, or the SFTP door.
type server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
	Close() error
}

// listen opens the node's addresses: listen, and then admin_listen if that is set.
// Secure is nil for plain HTTP. OnShutdown is called once the first takes no more requests.
func listen(cfg config.Config, secure *tls.Config, door *api.Server, onShutdown func()) ([]address, error) {
	forClients := secure
	if cfg.TLS.ClientCerts {
		// An account's certificate is pinned, so no authority is asked. The handshake still proves that the client has its key.
		forClients = secure.Clone()
		forClients.ClientAuth = tls.RequestClientCert
	}
	main, err := openAddress(cfg.Listen, cfg.BasePath, maxConnections, forClients)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	serveMain := func(server *http.Server) {
		server.RegisterOnShutdown(onShutdown)
		main.server = server
	}
	if cfg.AdminListen == "" {
		serveMain(door.HTTPServer(api.Everyone))
		return []address{main}, nil
	}
	staff, err := openAddress(cfg.AdminListen, cfg.BasePath, maxAdminConnections, secure)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("admin_listen: %w", err), main.listener.Close())
	}
	serveMain(door.HTTPServer(api.Clients))
	staff.server = door.HTTPServer(api.Staff)
	return []address{main, staff}, nil
}

func openAddress(hostPort, basePath string, connections int, secure *tls.Config) (address, error) {
	port, err := net.Listen("tcp", hostPort)
	if err != nil {
		return address{}, err
	}
	listener, url := limit(port.(*net.TCPListener), connections), "://"+port.Addr().String()+basePath
	if secure != nil {
		return address{url: "https" + url, listener: tls.NewListener(listener, secure)}, nil
	}
	return address{url: "http" + url, listener: listener}, nil
}
