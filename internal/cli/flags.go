package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/config"
)

const defaultLimit = 1000

// hubFlags adds --config and --data, for the commands that work on the hub's own machine.
func hubFlags(command *cobra.Command) *config.Sources {
	sources := &config.Sources{Env: os.Environ()}
	command.Flags().StringVar(&sources.File, "config", "", "the configuration `file` (WAYBILL_CONFIG)")
	command.Flags().StringVar(&sources.Data, "data", "", "the data `folder` (default ./waybill-data)")
	return sources
}

func serveTargetsFlag(command *cobra.Command, sources *config.Sources) {
	command.Flags().StringArrayVar(&sources.Targets, "target", nil, "a backend as serve is given it, as `NAME=URL`; may be repeated")
}

func reasonFlag(command *cobra.Command) *admin.WithReason {
	var why admin.WithReason
	command.Flags().StringVar(&why.Reason, "reason", "", "why, as `text` for the audit trail")
	return &why
}

// decisionFlag is reasonFlag for an action that needs a reason.
func decisionFlag(command *cobra.Command) *admin.WithReason {
	why := reasonFlag(command)
	cobra.CheckErr(command.MarkFlagRequired("reason"))
	return why
}

// pageFlags adds the flags that bound a list.
func pageFlags(command *cobra.Command) (page func() admin.Page) {
	var since config.Duration
	command.Flags().Var(&since, "since", "only what is younger than this, such as 2h or 7d")
	limit := command.Flags().Uint32("limit", defaultLimit, "show the newest `N`, or all with 0")
	return func() admin.Page { return admin.Page{Since: since.Std(), Size: int(*limit)} }
}

// noteCut says so if a list goes on.
func (s *session) noteCut(shown int, next int64) {
	if next != 0 {
		s.note("These are the newest %d, and there are more: raise --limit, or give --limit 0 for all.", shown)
	}
}

// partnerFlag adds --partner, which a token that names exactly one makes needless.
func partnerFlag(command *cobra.Command) (partner func(*session) (string, error)) {
	given := command.Flags().String("partner", "", "the partner's `id` (default: the one that the token names)")
	return func(s *session) (string, error) {
		if id := strings.TrimSpace(*given); id != "" {
			return id, nil
		}
		switch named := partnersIn(s.token); len(named) {
		case 0:
			return "", usage("the token names no partner: use a partner's token, or give --partner")
		case 1:
			return named[0], nil
		default:
			return "", usage("the token names several partners: choose one of %.200s with --partner", strings.Join(named, ", "))
		}
	}
}
