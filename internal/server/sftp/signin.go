package sftp

import (
	"cmp"
	"errors"
	"net/netip"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/lib/quota"
)

// networkOf is whose share of the strangers' places a client takes. An IPv6 client's
// whole /64 counts as one address, since it can choose any in it.
func networkOf(from string) quota.User {
	addressAndPort, _ := netip.ParseAddrPort(from) // those that cannot be read share one
	address := addressAndPort.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return quota.User(network.String())
}

// handshake is one connection's attempts to sign in.
type handshake struct {
	*connection
	// refusal is why the latest credential was not taken.
	refusal error
	// unoffered is what the library has refused by itself, such as a signature with SHA-1. It
	// explains more than the empty password that a client tries next.
	unoffered error
}

func (h *handshake) config() *ssh.ServerConfig {
	config := h.server.ssh
	config.PasswordCallback = func(client ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		return nil, h.signIn(signin.Key(strings.TrimSpace(string(password))).Named(client.User()))
	}
	// This one is called before the client has shown that it holds the private key, and the next one after.
	config.PublicKeyCallback = func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, h.refuse(h.server.SignIn.Query(h.ctx, signin.SSHKey(key.Marshal()).Named(client.User())))
	}
	config.VerifiedPublicKeyCallback = func(client ssh.ConnMetadata, key ssh.PublicKey, _ *ssh.Permissions, _ string) (*ssh.Permissions, error) {
		return nil, h.signIn(signin.SSHKey(key.Marshal()).Named(client.User()))
	}
	config.AuthLogCallback = func(_ ssh.ConnMetadata, _ string, err error) {
		if err != nil && !errors.Is(err, h.refusal) && !errors.Is(err, ssh.ErrNoAuth) {
			h.unoffered = notOffered(err)
		}
	}
	return &config
}

// signIn is the last step of an attempt: if it succeeds, so does the handshake.
func (h *handshake) signIn(proof signin.Proof) error {
	session, err := h.server.SignIn.SignIn(h.ctx, proof, h.from)
	if err != nil {
		return h.refuse(err)
	}
	if who := session.Principal; who.Account() != auth.Partner {
		return h.refuse(account.Deny(who.Subject, "SFTP is for partners, and the credential is an application's"))
	}
	h.signedIn, h.partner = session, session.Principal.Subject
	return nil
}

// refuse notes why an attempt has failed. If the credential is not to blame, the client is
// told so in a banner, since SSH itself knows only "permission denied".
func (h *handshake) refuse(err error) error {
	if err == nil {
		return nil
	}
	h.refusal = err
	if _, denied := errors.AsType[*account.DeniedError](err); denied {
		return err
	}
	return &ssh.BannerError{Err: err, Message: spoken("the hub cannot check credentials just now; try again shortly")}
}

// explain returns what to report of a handshake that has failed, or nil for a
// visitor that offered nothing, such as a load balancer's probe.
func (h *handshake) explain(err error) error {
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return notOffered(mismatch)
	}
	return cmp.Or(h.unoffered, h.refusal)
}

func notOffered(cause error) error {
	return account.Deny("", "the client needs what is not offered (see sftp.legacy_algorithms): %v", cause)
}
