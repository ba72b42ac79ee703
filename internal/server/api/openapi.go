package api

import (
	"bytes"
	"cmp"
	_ "embed" // for the document
	"net/http"

	"github.com/waybill/waybill/internal/lib/buildinfo"
)

//go:embed openapi.json
var openAPIDocument []byte

// openAPI serves the document with this hub's version and base path.
func (s *Server) openAPI(c *call) error {
	document := withMember(openAPIDocument, `"version": `, `"dev"`, buildinfo.Version())
	return c.send(http.StatusOK, typeJSON, withMember(document, `"url": `, `"/"`, cmp.Or(s.Config.BasePath, "/")))
}

// withMember changes the text, since decoding would lose the order that readers are shown.
func withMember(document []byte, name, placeholder, value string) []byte {
	quoted, _ := marshal(value) // a string always encodes
	return bytes.Replace(document, []byte(name+placeholder), append([]byte(name), quoted...), 1)
}
