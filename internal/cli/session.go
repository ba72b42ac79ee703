package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/cli/adminclient"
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

	// token is the one that hub sends, and empty if a certificate signs in.
	token    string
	access   *hubAccess
	onRetry  func(fault error, pause time.Duration)
	progress progressLine
}

// remote adds the flags that reach a hub, and makes run the command's work.
func remote(command *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	flags := addHubAccess(command)
	return onMachine(command, func(s *session, args []string) error {
		s.access = flags
		s.onRetry = func(fault error, pause time.Duration) {
			s.note("%v; trying again in %s", fault, pause.Round(100*time.Millisecond))
		}
		if err := s.connect(); err != nil {
			return err
		}
		defer func() { s.hub.Close() }()
		err := run(s, args)
		return cmp.Or(withTrustAdvice(err), s.out.fault)
	})
}

// connect gives the session a client with the credential as its files now have it. After an error the earlier one stays.
func (s *session) connect() error {
	options, err := s.access.options()
	if err != nil {
		return err
	}
	options.OnRetry = s.onRetry
	hub, err := client.New(options)
	if err != nil {
		return usage("%w", err)
	}
	if s.hub != nil {
		s.hub.Close()
	}
	s.hub, s.admin, s.token = hub, &adminclient.Client{Client: hub}, options.Token
	return nil
}

// onMachine adds --json, and makes run the command's work. Its session has no
// hub, which suits a command that works on the hub's own files.
func onMachine(command *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		s := &session{ctx: command.Context(), json: *asJSON, in: command.InOrStdin(), out: &output{writer: command.OutOrStdout()}, errOut: command.ErrOrStderr()}
		if isTerminal(s.errOut) {
			s.progress.terminal = s.errOut
		}
		return run(s, args)
	}
	return command
}
