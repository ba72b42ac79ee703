package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
)

var holderKinds = []string{auth.Partner, auth.App, auth.Operator}

// holderFlags adds --partner, --app and --operator, of which exactly one is needed.
func holderFlags(command *cobra.Command) (holder func() (kind, name string)) {
	flags := command.Flags()
	flags.String(auth.Partner, "", "a business partner, by its `id`")
	flags.String(auth.App, "", "an internal application, by its `name`")
	flags.String(auth.Operator, "", "an operator, by `name`")
	command.MarkFlagsOneRequired(holderKinds...)
	command.MarkFlagsMutuallyExclusive(holderKinds...)
	return func() (kind, name string) {
		for _, kind := range holderKinds {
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
	sources, holder := hubFlags(command), holderFlags(command)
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
		grant.Kind, grant.Name = holder()
		token, err := auth.Mint(cfg, grant)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), token)
		return err
	}
	choices(command, "only", "relay", "exchange")
	command.AddCommand(revokeCommand())
	return command
}

func revokeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "revoke (--partner ID | --app NAME | --operator NAME)", Short: "Void a holder's tokens so far, of any issuer, on every node", Args: cobra.NoArgs,
		Example: `  waybill token revoke --partner acme --reason "key leaked"`,
	}
	holder, why := holderFlags(command), reasonFlag(command)
	return remote(command, func(s *session, _ []string) error {
		kind, name := holder()
		revocation, err := s.admin.Revoke(s.ctx, admin.Holder{Kind: kind, Name: name, Why: *why})
		if revocation.Note != "" {
			s.note("Note: %s.", revocation.Note)
		}
		return show(s, revocation, err, func() {
			s.say("The tokens issued to the %s %s until %s are void.", revocation.Kind, revocation.Name, moment(revocation.At))
		})
	})
}
