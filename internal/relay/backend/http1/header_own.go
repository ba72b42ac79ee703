package http1

import (
	"fmt"
	"maps"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/relay/template"
)

// ownHeader is one that the hub sets, in place of a caller's of the same name.
type ownHeader struct {
	name  string // as configured, for backends that mind its case
	value *template.Template
	// withheld is not sent from here, though it still replaces a caller's header.
	withheld bool
}

// ownHeaders are keyed by [headerkind.AsBackendsRead].
type ownHeaders map[string]ownHeader

// newOwnHeaders also keeps the name of the signature's header for the signer, if there is one.
func newOwnHeaders(configured map[string]config.Secret, sign *config.Sign) (ownHeaders, error) {
	own := make(ownHeaders, len(configured))
	if sign != nil {
		own[headerkind.AsBackendsRead(sign.Header)] = ownHeader{name: sign.Header, value: new(template.Template), withheld: true}
	}
	for name, value := range configured {
		key := headerkind.AsBackendsRead(name)
		if _, repeated := own[key]; repeated || ofConnection(key) {
			return nil, fmt.Errorf("header %q is set twice, or belongs to the connection", name)
		}
		parsed, err := template.Parse(value.Reveal(), template.InHeader)
		if err != nil {
			return nil, fmt.Errorf("header %q: %w", name, err)
		}
		own[key] = ownHeader{name: name, value: &parsed}
	}
	return own, nil
}

// withoutGUID returns the headers that do not name the GUID. A backend might take
// a lookup or a reversal that has such a header for the request itself.
func (own ownHeaders) withoutGUID() ownHeaders {
	others := maps.Clone(own)
	maps.DeleteFunc(others, func(_ string, header ownHeader) bool { return header.value.Uses(template.GUID) })
	return others
}

func (own ownHeaders) templates() (all templates) {
	for _, header := range own {
		all = append(all, header.value)
	}
	return all
}
