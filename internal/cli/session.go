package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/config"
)

const (
	defaultURL     = "http://127.0.0.1:8080"
	defaultRetries = 4
)

// session is one run of a command. It has a hub if it goes through the HTTP API.
type session struct {
	ctx    context.Context
	hub    *client.Client
	admin  *adminclient.Client
	json   bool
	in     io.Reader
	out    *output
	errOut io.Writer

	progress progressLine
}

func newSession(command *cobra.Command, asJSON bool) *session {
	return &session{ctx: command.Context(), json: asJSON, in: command.InOrStdin(), out: &output{writer: command.OutOrStdout()}, errOut: command.ErrOrStderr()}
}

// remote adds the flags that reach a hub, and makes run the command's work.
func remote(command *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	flags := command.Flags()
	flags.String("url", "", "the hub's `URL` (WAYBILL_URL; default "+defaultURL+")")
	flags.String("token", "", "the bearer `token`; prefer WAYBILL_TOKEN, which other users cannot see")
	flags.String("ca-file", "", "trust the authorities in this PEM `file` (WAYBILL_CA_FILE)")
	retries := flags.Uint16("retries", defaultRetries, "repeat a read or an upload up to `N` times after a passing fault")
	timeout := config.Duration(client.DefaultTimeout)
	flags.Var(&timeout, "timeout", "give an attempt up when the hub is silent for this long")
	asJSON := flags.Bool("json", false, "print JSON")
	// A flag that is given but blank, as by an unset shell variable, does not
	// fall back: that could reach another hub, or act as another holder.
	setting := func(flag, variable, otherwise string) string {
		if given := flags.Lookup(flag); given.Changed {
			return given.Value.String()
		}
		return cmp.Or(strings.TrimSpace(os.Getenv(variable)), otherwise)
	}
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		s := newSession(command, *asJSON)
		if isTerminal(s.errOut) {
			s.progress.terminal = s.errOut
		}
		options := client.Options{
			URL: setting("url", "WAYBILL_URL", defaultURL), Token: setting("token", "WAYBILL_TOKEN", ""), CAFile: setting("ca-file", "WAYBILL_CA_FILE", ""),
			Retries: int(*retries), Timeout: timeout.Std(),
			OnRetry: func(fault error, pause time.Duration) {
				s.note("%v; trying again in %s", fault, pause.Round(100*time.Millisecond))
			},
		}
		if options.Token == "" {
			return &exitError{exitDenied, errors.New("there is no token: set WAYBILL_TOKEN or give --token; `waybill token` makes one on the hub's machine")}
		}
		if s.hub, err = client.New(options); err != nil {
			return usage("%w", err)
		}
		defer s.hub.Close()
		s.admin = &adminclient.Client{Client: s.hub}
		err = run(s, args)
		return cmp.Or(err, s.out.fault)
	}
	return command
}

// onMachine is remote for a command that works on the hub's own files, with no client.
func onMachine(command *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		return run(newSession(command, *asJSON), args)
	}
	return command
}
