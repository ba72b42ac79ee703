package testenv

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Nginx is a reverse proxy, as sites run in front of the hub or a backend.
type Nginx struct {
	*server

	// URL is "http://127.0.0.1:PORT".
	URL string
}

// NginxOption is a directive for the proxy's location, without its semicolon.
type NginxOption string

// NoRequestBuffering passes a request's body on as it arrives. By default
// nginx reads all of it first.
const NoRequestBuffering NginxOption = "proxy_request_buffering off"

// StartNginx starts a proxy for upstream, which is "HOST:PORT" or a URL
// without a path.
func StartNginx(t TB, upstream string, options ...NginxOption) *Nginx {
	t.Helper()
	if !strings.Contains(upstream, "://") {
		upstream = "http://" + upstream
	}
	var location strings.Builder
	for _, option := range slices.Concat(options, []NginxOption{NginxOption("proxy_pass " + upstream)}) {
		fmt.Fprintf(&location, "%s; ", option)
	}
	return StartNginxWith(t, func(address string) string {
		return fmt.Sprintf("server { listen %s; client_max_body_size 0; proxy_http_version 1.1; location / { %s} }", address, &location)
	})
}

// StartNginxWith starts nginx on directives for its http block, which must listen on the address.
func StartNginxWith(t TB, directives func(address string) string) *Nginx {
	t.Helper()
	program, address, dir := Program(t, "nginx"), FreeAddress(t), tempDir(t, "nginx")
	// One process, so that no worker outlives a kill.
	config := writeFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(`daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  %s
}
`, directives(address)))
	n := &Nginx{URL: "http://" + address, server: &server{
		t: t, dir: dir,
		argv:  []string{program, "-p", dir, "-c", config, "-e", "stderr"},
		ready: func() error { return accepts(address) },
	}}
	n.launch()
	return n
}
