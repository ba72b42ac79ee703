package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/buildinfo"
)

const (
	defaultURL = "http://127.0.0.1:8080"
	// maxTokenFile is far above any header that a hub takes.
	maxTokenFile = 1 << 20
)

// hubAccess is the flags that reach a hub.
type hubAccess struct {
	command *cobra.Command
	retries uint16
	timeout *config.Duration
}

func addHubAccess(command *cobra.Command) *hubAccess {
	access, flags := &hubAccess{command: command}, command.Flags()
	flags.String("url", "", "the hub's `URL` (WAYBILL_URL; default "+defaultURL+")")
	flags.String("token", "", "the bearer `token` or API key; prefer WAYBILL_TOKEN, which other users cannot see")
	flags.String("token-file", "", "read the token or API key from this `file` (WAYBILL_TOKEN_FILE)")
	flags.String("ca-file", "", "trust the authorities in this PEM `file` (WAYBILL_CA_FILE)")
	flags.String("cert-file", "", "sign in with the client certificate in this PEM `file` (WAYBILL_CERT_FILE)")
	flags.String("key-file", "", "the certificate's private key, unless its `file` holds that too (WAYBILL_KEY_FILE)")
	flags.Uint16Var(&access.retries, "retries", client.DefaultRetries, "repeat a read or an upload up to `N` times after a passing fault")
	access.timeout = durationFlag(command, "timeout", client.DefaultTimeout, "give an attempt up when the hub is silent for this long")
	command.MarkFlagsMutuallyExclusive("token", "token-file")
	return access
}

func (a *hubAccess) given(flag string) bool { return a.command.Flags().Changed(flag) }

// setting does not fall back from a flag that is given but blank, as by an unset
// shell variable: that could reach another hub, or act as another principal.
func (a *hubAccess) setting(flag, variable, otherwise string) string {
	if a.given(flag) {
		return a.command.Flags().Lookup(flag).Value.String()
	}
	return cmp.Or(strings.TrimSpace(os.Getenv(variable)), otherwise)
}

// options reads the files that the flags name.
func (a *hubAccess) options() (client.Options, error) {
	pasted, err := a.pastedToken()
	if err != nil {
		return client.Options{}, err
	}
	certFile, keyFile := a.setting("cert-file", "WAYBILL_CERT_FILE", ""), a.setting("key-file", "WAYBILL_KEY_FILE", "")
	if pasted == "" && (certFile == "" || a.given("token")) {
		return client.Options{}, exitWith(exitDenied, "there is no token: set WAYBILL_TOKEN or give --token; `waybill token` makes one on the hub's machine")
	}
	token, address := bareToken(pasted), a.setting("url", "WAYBILL_URL", defaultURL)
	trust, err := trusting(a.setting("ca-file", "WAYBILL_CA_FILE", ""))
	if err == nil && certFile+keyFile != "" {
		trust, err = withCertificate(trust, certFile, keyFile)
	}
	switch {
	case err != nil:
		return client.Options{}, usage("%w", err)
	case pasted == "" && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(address)), "https://"):
		return client.Options{}, usage("only HTTPS carries a certificate: give the hub's https:// URL")
	case pasted != "" && token == "":
		return client.Options{}, usage("the token is blank")
	}
	return client.Options{
		URL: address, Token: token, TLSConfig: trust, UserAgent: "waybill/" + buildinfo.Version(),
		Timeout: a.timeout.Std(), Retries: cmp.Or(int(a.retries), -1), // to the client, zero means its default
	}, nil
}

// pastedToken prefers a flag to a variable, and of the two variables the token itself.
func (a *hubAccess) pastedToken() (string, error) {
	pasted, file := a.setting("token", "WAYBILL_TOKEN", ""), a.setting("token-file", "WAYBILL_TOKEN_FILE", "")
	switch {
	case a.given("token"):
		return pasted, nil
	case a.given("token-file"):
	case a.given("cert-file"):
		return "", nil // the hub would take the variable's token, and not the certificate that is asked for
	case pasted != "" || file == "":
		return pasted, nil
	}
	content, err := readTokenFile(file)
	if err != nil {
		// Its name is left out, since a token may have been given in its place.
		return "", usage("the token's file cannot be read: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if bareToken(content) == "" {
		return "", usage("the token's file is empty")
	}
	return content, nil
}

func readTokenFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxTokenFile+1))
	if len(content) > maxTokenFile {
		err = errors.New("it is too large for a token")
	}
	return string(content), err
}
