package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/config"
)

var principalKinds = []string{auth.Partner, auth.App, auth.Operator}

// principalFlags adds --partner, --app and --operator, of which exactly one is needed.
func principalFlags(command *cobra.Command) (principal func() (kind, name string)) {
	flags := command.Flags()
	flags.String(auth.Partner, "", "a business partner, by its `id`")
	flags.String(auth.App, "", "an internal application, by its `name`")
	flags.String(auth.Operator, "", "an operator, by `name`")
	command.MarkFlagsOneRequired(principalKinds...)
	command.MarkFlagsMutuallyExclusive(principalKinds...)
	return func() (kind, name string) {
		for _, kind := range principalKinds {
			if flag := flags.Lookup(kind); flag.Changed {
				return kind, flag.Value.String()
			}
		}
		return "", ""
	}
}

func tokenCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "token (--partner ID | --app NAME | --operator NAME)", Short: "Print a token signed with the hub's own key", Args: cobra.NoArgs,
		Example: `  waybill token --partner acme
  waybill token --app mobile --only relay --ttl 30d
  export WAYBILL_TOKEN=$(waybill token --operator on-call)`,
	}
	sources, principal := hubFlags(command), principalFlags(command)
	only := command.Flags().String("only", "", "limit an app to the `part` relay or exchange")
	ttl := config.Duration(auth.DefaultTTL)
	command.Flags().Var(&ttl, "ttl", "how long the token lasts")
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := config.Load(*sources)
		if err != nil {
			return err
		}
		if ttl == 0 {
			return usage("--ttl must be above zero")
		}
		grant := auth.Grant{Only: *only, TTL: ttl.Std()}
		grant.Kind, grant.Name = principal()
		token, err := auth.Mint(cfg, grant)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), token)
		return err
	}
	choices(command, "only", "relay", "exchange")
	command.AddCommand(actionCommands("token")...)
	return command
}

func revokeCommand(command *cobra.Command, reason *admin.WithReason) work {
	command.Args = cobra.NoArgs
	principal := principalFlags(command)
	return func(s *session, _ []string) error {
		kind, name := principal()
		revocation, err := adminclient.Do(s.ctx, s.admin, admin.Revoke, &admin.RevokeRequest{Kind: kind, Name: name, WithReason: *reason})
		if revocation.Note != "" {
			s.note("Note: %s.", revocation.Note)
		}
		return show(s, revocation, err, func() {
			s.say("The tokens issued to the %s %s until %s are void.", revocation.Kind, revocation.Name, moment(revocation.At))
		})
	}
}
