package http1

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"net/textproto"
	"strings"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/template"
)

// signer signs requests with HMAC-SHA256.
type signer struct {
	header      string
	secret      config.Secret
	text        template.Template
	encode      func([]byte) string
	maxUnpacked int64
}

func newSigner(cfg config.Sign, maxUnpacked int64) (s *signer, err error) {
	s = &signer{header: cfg.Header, secret: cfg.Secret, encode: hex.EncodeToString, maxUnpacked: maxUnpacked}
	if cfg.Encoding == "base64" {
		s.encode = base64.StdEncoding.EncodeToString
	}
	s.text, err = template.Parse(cfg.Text, template.InText)
	return s, err
}

// sign returns the signature of what is sent. It reads the headers back from their
// lines on the wire, so that it signs what the backend will see.
func (s *signer) sign(sent relay.Request, headerLines []byte, transaction template.Values) (string, error) {
	if s.text.Uses(template.Header, template.Request) {
		sent.Header = relay.Header{}
		for line := range strings.Lines(string(headerLines)) {
			name, value, _ := strings.Cut(line, ":")
			name = http.CanonicalHeaderKey(name)
			sent.Header[name] = append(sent.Header[name], textproto.TrimString(value))
		}
	}
	text, err := s.text.Fill(&signedValues{
		sent:        relay.Values{Subject: relay.Subject{Request: sent}, Wrapping: Protocol{}, Limit: s.maxUnpacked},
		transaction: transaction,
	})
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, []byte(s.secret.Reveal()))
	mac.Write([]byte(text))
	return s.encode(mac.Sum(nil)), nil
}

// signedValues are those of the request that is signed, which may be a lookup or a reversal.
type signedValues struct {
	sent        relay.Values
	transaction template.Values
}

func (v *signedValues) Value(name template.Name) (template.Value, error) {
	switch name.Source {
	case template.Body: // Values would parse it first
		return template.Value{Text: string(v.sent.Request.Body)}, nil
	case template.Method, template.Path, template.Header:
		return v.sent.Value(name)
	case template.Request: // a lookup or a reversal may not repeat the field
		if value, err := v.sent.Value(name); err == nil {
			return value, nil
		}
	}
	return v.transaction.Value(name)
}
